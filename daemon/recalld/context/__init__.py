"""What a session and a prompt are told, within a budget."""
