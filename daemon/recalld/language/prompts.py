"""What a prompt's wording shows, whatever its subject."""

import re

_REFERS_BACK = re.compile(
    r"\b(?:it|its|that|those|them|there|same|again|too)\b|^\W*(?:and|also|what about|how about)\b"
    r"|它|这个|那个|同样|^那|呢\W*$",
    re.IGNORECASE,
)
_LOOKS_BACK = re.compile(
    r"\b(?:did|was|were|had|(?:have|has) (?:i|we|you)|[a-z]{2,}[^e\W]ed|went|said|came"
    r"|ago|last|yesterday|earlier|so far)\b"
    r"|[了过]|[昨前][天晚年]|去年|上个?(?:周|星期|礼拜|月)|[之以天周月年]前|的?那[次个天]",
    re.IGNORECASE,
)


def refers_back(prompt: str) -> bool:
    """Whether it leans on the turn before it, as "can I start it?" does."""
    return bool(_REFERS_BACK.search(prompt))


def looks_back(prompt: str) -> bool:
    """Whether it is worded in the past."""
    return bool(_LOOKS_BACK.search(prompt))


def is_cjk(text: str) -> bool:
    return len(text.encode()) > 1.2 * len(text)
