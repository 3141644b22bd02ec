"""Read the history that each harness keeps, and arrive at the messages that live capture would have kept."""
