"""Adapters for harnesses, their installers, and readers of their history."""
