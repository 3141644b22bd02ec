"""The indexes of the embedded store, and the search through them."""
