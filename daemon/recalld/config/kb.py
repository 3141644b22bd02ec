"""The settings of workspace search."""

from pydantic import Field

from recalld.config.section import Section


class KbSettings(Section):
    enabled: bool = True
    """Off: no workspace is indexed or searched."""
    auto_reindex: bool = True
    """Off: a search warns of changed files, and leaves them to `recalld kb index`."""
    passages: int = Field(6, ge=1, le=50)
    """How many passages a search gives, unless it asks for another number."""
