"""Terms, encoders, indexes and ranking."""
