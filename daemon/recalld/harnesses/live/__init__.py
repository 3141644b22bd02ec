"""The events that each harness's hook calls amount to. It runs before every prompt, so it imports little."""
