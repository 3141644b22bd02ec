"""The plugin's JavaScript treats text as the Python client does."""

import json
import subprocess
from pathlib import Path

import recalld
from recalld.client import limits, prepared
from tests.support.secrets import CASES

MODULE = Path(recalld.__file__).parent / "harnesses" / "dsh" / "text.mjs"


def in_javascript(function, texts):
    script = (
        f"import {{ {function} as f }} from {json.dumps(MODULE.as_uri())};"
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
