"""Distil facts into observations."""
