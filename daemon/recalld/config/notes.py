"""The settings of notes."""

from pydantic import PositiveInt

from recalld.config.section import Section


class NotesSettings(Section):
    enabled: bool = True
    """Off: notes are neither read nor written."""
    max_entries: PositiveInt = 40
    """The most notes in one prompt's block."""
    max_chars: PositiveInt = 3000
    """The most characters that those notes take."""
