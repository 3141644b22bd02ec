"""Each module here adds commands to `app`. All are imported for every command, so heavy imports stay in functions."""
