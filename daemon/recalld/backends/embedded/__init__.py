"""The default back end: memories in SQLite, with derived indexes beside it."""
