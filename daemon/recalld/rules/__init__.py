"""Rules: hearing them in what the person says, and working out which stand."""
