"""Forget for good: work out what goes, lay a tombstone, and clear every place where text rests."""
