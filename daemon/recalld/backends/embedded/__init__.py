"""The default back end: SQLite as the record, with derived indexes beside it."""
