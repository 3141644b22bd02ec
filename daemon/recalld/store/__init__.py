"""The SQLite database and its migrations."""
