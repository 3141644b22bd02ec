"""The dashboard: a page in `static`, and the port that serves it."""
