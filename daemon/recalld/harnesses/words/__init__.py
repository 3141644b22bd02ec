"""Whose words each harness's text holds. Hooks and history readers share it, so it imports little."""
