"""Carry a whole store out to JSON Lines, and in again."""
