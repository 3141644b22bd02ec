"""From a published event to a retained turn: bus, journal, turns and outbox."""
