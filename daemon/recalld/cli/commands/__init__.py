"""Each module here has a Typer named `app`. All are imported for every command, so heavy imports stay in functions."""
