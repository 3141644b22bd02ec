"""Find the markers that show a sentence to be lasting or passing."""

from collections.abc import Iterable

from recalld.language import word_lists

MARKERS = """for_the_future absolute preference obligation choice prohibition universal warning hazard expectation
    directive narrative pointing progress passing""".split()

_MARKERS = word_lists.Markers(MARKERS)


def markers_in(lowered: str, among: Iterable[str] = MARKERS) -> tuple[str, ...]:
    patterns = _MARKERS.patterns_for(lowered)
    return tuple(name for name in among if patterns[name].search(lowered))
