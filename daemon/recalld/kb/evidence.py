"""Decide whether a search has found anything.

No score means the same in two workspaces, so each sign is a share of the query or a contrast within the
workspace. The weights were fitted on Chinese prose, English prose, source and chat, at many sizes.
"""

from dataclasses import dataclass

_LEAD, _COVER, _CLOSENESS = 4.3, 3.6, 4.0
_ENOUGH = 4.9
_NEARLY_ALL = 0.9
_TRANSLATED = 2.7


@dataclass(frozen=True)
class SearchSigns:
    lead: float
    """How far the best passage scores above the best of other files."""
    cover: float
    """The share of the query's words in a top passage or close to it."""
    closeness: float
    """How near a top passage is in meaning: 0 for the workspace's average, 1 for the query itself."""
    exactness: float
    """The share of the query, by rarity, that one passage holds."""
    translated: bool
    """The query and the best passage are in different scripts, so shared words cannot be expected."""

    @property
    def strength(self) -> float:
        cover = max(self.cover, _TRANSLATED * self.closeness) if self.translated else self.cover
        return _LEAD * self.lead + _COVER * cover + _CLOSENESS * self.closeness

    @property
    def suffices(self) -> bool:
        """What many files say has no lead, so holding the whole query is enough by itself."""
        return self.exactness >= _NEARLY_ALL or self.strength >= _ENOUGH
