"""Text that makes careless scanning take quadratic time."""

from recalld.memory.block import OPENING, PREAMBLE

UNITS = [
    *("a", "aA", "a.", "a-", "a'", "1", " ", "\n", ". ", "。", "字", "a字", "\u0301", "# a\n", "```\n", "< "),
    *("password=", "token is ", "curl -u ", "://a:", "-----BEGIN PRIVATE KEY-----", "eyJaaaaaaaaa."),
    OPENING,
    f"{OPENING}\n{PREAMBLE}\n- <",
]


def text_of(unit, characters):
    return unit * (characters // len(unit))
