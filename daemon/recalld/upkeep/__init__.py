"""Scheduled work that keeps the store in order."""
