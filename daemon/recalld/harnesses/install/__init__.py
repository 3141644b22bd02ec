"""Connect recalld to a service manager or a harness. Each module of `targets` describes one."""
