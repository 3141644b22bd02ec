"""Search over the files of a workspace."""
