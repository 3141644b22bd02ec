"""Markdown notes that people can edit."""
