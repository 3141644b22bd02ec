"""Edit other programs' files, to connect recalld to a harness or a service manager."""
