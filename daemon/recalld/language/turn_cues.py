"""What the wording of a prompt or an answer says about its place in a thread."""

import re

from recalld.language import word_lists
from recalld.language.terms import query_terms

PROMPT_CUES = ("says_it_persists", "says_it_fails", "objects", "assents", "confirms", "opens_a_subject", "refers_back")

_ANSWER_CUES = ("narrates", "offers", "gives_a_result", "takes_back", "investigates")
_OTHER_CUES = ("names_version_control", "states_a_fact", "tells_a_procedure", "limits_an_order", "sets_a_condition")
_WORK_CUES = (
    "takes_leave",
    "only_talks",
    "only_notes",
    "asks_how_to_run",
    "reports_a_change",
    "admits_failure",
    "offers_any_help",
)
_CUES = {
    name: re.compile(word_lists.pattern(name)) for name in (*PROMPT_CUES, *_ANSWER_CUES, *_OTHER_CUES, *_WORK_CUES)
}
_ORDERS_SHIPPING = re.compile(word_lists.pattern("orders_shipping"), re.MULTILINE)
_SHIPPING = re.compile(word_lists.pattern("shipping"))
_OPENS_AS_AN_ORDER = re.compile(word_lists.pattern("opens_as_an_order"))
_ANY_CODE = re.compile(word_lists.pattern("any_code"))
_LITERAL = re.compile(r"`([^`\n]{2,80}+)`|(?<![\w./-])([A-Za-z][\w-]*+(?:[./_][\w-]++)++)", re.ASCII)
_FIGURE = re.compile(r"(?!\d++[.)] )(?<!\d)\d")
_DOES_AWAY = re.compile(rf"{word_lists.pattern('does_away')} ?(?:the |our )?(?:old |unused )?", re.IGNORECASE)
_PART_OF_IT = re.compile(word_lists.pattern("from_a_place"))
_OPENING_CHARS = 200  # What follows is mostly a paste or a specification.


def has_cue(name: str, text: str) -> bool:
    return bool(_CUES[name].search(plain(text)))


def prompt_cues(prompt: str) -> dict[str, bool]:
    opening = plain(prompt[:_OPENING_CHARS])
    return {name: bool(_CUES[name].search(opening)) for name in PROMPT_CUES}


def orders_shipping(text: str) -> bool:
    """True of "commit this and open a PR", and false of "a commit must be signed"."""
    return bool(_ORDERS_SHIPPING.search(plain(text)))


def split_before_shipping(order: str) -> list[str]:
    """The task of "add a test, then commit and merge it", and the order to ship it. A condition keeps its order."""
    found = _ORDERS_SHIPPING.search(lowered := plain(order), 1)
    if found and has_cue("sets_a_condition", lowered[: found.start()]):
        return [order]
    return [order[: found.start()], order[found.start() :]] if found and len(lowered) == len(order) else [order]


def words_of_shipping(text: str) -> tuple[int, float]:
    """How many of its words are about commits, branches and reviews, and how many are not."""
    others, count = _SHIPPING.subn(" ", plain(text))
    return count, sum(query_terms(others).values())


def subject_of_a_code_order(text: str) -> str | None:
    """What is left of an order about code without its verb and its words for code. None for any other text."""
    rest, is_an_order = _OPENS_AS_AN_ORDER.subn(" ", plain(text))
    rest, about_code = _ANY_CODE.subn(" ", rest)
    return rest if is_an_order and about_code else None


def literals_in(text: str) -> set[str]:
    """What it puts in backticks, and its paths and dotted or underscored names."""
    return {quoted or bare for quoted, bare in _LITERAL.findall(text)}


def has_value(text: str) -> bool:
    """Whether it holds a literal or a figure. The number of a list's item is none."""
    return bool(_LITERAL.search(text) or _FIGURE.search(text))


def done_away_with(text: str) -> set[str]:
    """The literals that it says are gone: that of "I removed `a.py`", and none of "removed `x` from `a.py`"."""
    done = (verb for verb in _DOES_AWAY.finditer(text) if not has_cue("sets_a_condition", text[: verb.start()]))
    named = (_LITERAL.match(text, verb.end()) for verb in done)
    return {name[1] or name[2] for name in named if name and not _PART_OF_IT.match(text, name.end())}


def plain(text: str) -> str:
    """As the patterns of cues expect it."""
    return text.lower().replace("’", "'")
