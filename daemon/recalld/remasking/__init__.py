"""Apply the present rules of redaction to what a home already holds."""
