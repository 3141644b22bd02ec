"""Read the files of the plugins that recalld takes over from."""
