"""Connect recalld to a service manager or a harness."""
