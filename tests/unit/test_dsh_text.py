"""The plugin's JavaScript treats text, files and commands as the Python client does."""

import json
import subprocess
from pathlib import Path

import recalld
from recalld.client import limits, masked_work, prepared
from tests.support.secrets import CASES
from tests.support.work import CARRYING_NO_TEXT, CARRYING_TEXT, ran

PLUGIN = Path(recalld.__file__).parent / "harnesses" / "dsh"


def in_javascript(function, texts, module="text.mjs"):
    script = (
        f"import {{ {function} as f }} from {json.dumps((PLUGIN / module).as_uri())};"
        "import { json } from 'node:stream/consumers';"
        "console.log(JSON.stringify((await json(process.stdin)).map((text) => f(text))));"
    )
    command = ["node", "--input-type=module", "--eval", script]
    return json.loads(subprocess.check_output(command, input=json.dumps(texts).encode()))


def test_every_redaction_case_holds():
    expected = list(CASES.values())
    assert in_javascript("redact", list(CASES)) == expected
    assert in_javascript("redact", expected) == expected


def test_secrets_are_masked_alike_whatever_surrounds_them():
    pairs = [a + glue + b for a in CASES for b in list(CASES)[::199] for glue in ("\n", "，", " $& ", "😀 İ\u2028", "")]
    assert in_javascript("redact", pairs) == [prepared({"text": text})["text"] for text in pairs]


def test_long_messages_are_shortened_alike():
    limit, secret = limits.MESSAGE_CHARS, next(iter(CASES))
    texts = ["a" * limit, "ab" * limit, "😀" * limit, "x" + "😀" * limit, "好😀" * 3 * limit]
    texts.append("." * (limit // 2 - 30) + secret + "." * limit)
    texts.append(f"{'a' * limit}<private>{'b' * limit}</private>c")
    expected = [prepared({"text": text})["text"] for text in texts]
    assert [got == wanted for got, wanted in zip(in_javascript("publishable", texts), expected, strict=True)] == [
        True
    ] * 7


def test_files_and_commands_are_masked_and_bounded_alike():
    sizes = [most + more for most in (limits.COMMAND_CHARS, limits.PATH_CHARS) for more in (0, 1)]
    texts = [*CASES, *(letter * size for letter in "a😀" for size in sizes), "", " ", None, 3, "cat <<E\nx\nE"]
    texts += [f"{odd}a{odd}b{odd}" for odd in " \n\t\0\x1f\x7f\x85\xa0\u200b\u2028\u3000\ufeff\ud800好"]
    texts.append("DB_PASSWORD=hunter2 ".ljust(limits.COMMAND_CHARS, "a"))  # The mask makes it too long.
    cases = [{"files": [text, text], "commands": [{"command": text, "ok": False, "output": "x"}]} for text in texts]
    many = [str(number) for number in range(max(limits.SENT_FILES, limits.SENT_COMMANDS) + 1)]
    cases.append({"files": many, "commands": [{"command": one, "ok": True} for one in many]})
    cases.append({"commands": ran(*CARRYING_TEXT, *CARRYING_NO_TEXT)})
    cases += [{}, {"commands": [{"command": "make", "ok": 1}]}]
    assert in_javascript("maskedWork", cases, "work.mjs") == [masked_work(case) for case in cases]
