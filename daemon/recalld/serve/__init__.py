"""Protocols that expose the actions."""
