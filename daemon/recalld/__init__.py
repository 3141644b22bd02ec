"""Long-term memory for coding agents.

Hooks import this package on every prompt, so it imports nothing.
"""

__version__ = "0.1.0"
