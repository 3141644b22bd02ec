"""Each user-facing operation, once: request model, reply model and handler."""
