"""Text that makes careless scanning take quadratic time."""

from recalld.memory.block import INSTRUCTIONS, OPENING, PREAMBLE, RULE_HINT

LEADS = (RULE_HINT, INSTRUCTIONS, PREAMBLE)
UNITS = [
    *("a", "aA", "a.", "a-", "a'", "1", " ", "\n", ". ", "。", "字", "a字", "\u0301", "# a\n", "```\n", "< "),
    *("password=", "token is ", "curl -u ", "://a:", "-----BEGIN PRIVATE KEY-----", "eyJaaaaaaaaa."),
    *(
        "<private>",
        "</private>",
        "a<private> b;",
        "pwd:",
        "key=",
        'token="',
        "密码是“",
        "mysql -p",
        "cookie: a=",
        "a:a@",
    ),
    *(
        "|pw|\n|---|\n",
        "kind: Secret\n",
        "data:\n ",
        "token:" * 30 + " ",
        "password is a.a.",
        "echo -stdin ",
        "://hook/",
    ),
    *("- value: a", "backup codes: 1. ", "net use /u:a ", "a1 is the password "),
    OPENING,
    *(f"{OPENING}\n{lead}\n- <" for lead in LEADS),
]


def text_of(unit, characters):
    return unit * (characters // len(unit))
