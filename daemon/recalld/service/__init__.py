"""Start and stop the daemon, through a service manager or without one."""
