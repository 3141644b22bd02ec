"""The plugin's JavaScript treats text as the Python client does."""

import json
import subprocess
from pathlib import Path

import recalld
from recalld.client import _prepared, limits

MODULE = Path(recalld.__file__).parent / "harnesses" / "dsh" / "text.mjs"
CASES = json.loads((Path(__file__).parents[1] / "data" / "redaction-cases.json").read_bytes())


def in_javascript(function, texts):
    script = (
        f"import {{ {function} as f }} from {json.dumps(MODULE.as_uri())};"
        "import { json } from 'node:stream/consumers';"
        "console.log(JSON.stringify((await json(process.stdin)).map((text) => f(text))));"
    )
    command = ["node", "--input-type=module", "--eval", script]
    return json.loads(subprocess.check_output(command, input=json.dumps(texts).encode()))


def test_every_redaction_case_holds():
    expected = [case["expected"] for case in CASES]
    assert in_javascript("redact", [case["text"] for case in CASES]) == expected
    assert in_javascript("redact", expected) == expected


def test_secrets_are_masked_alike_whatever_surrounds_them():
    pairs = [f"{a['text']}{glue}{b['text']}" for a in CASES for b in CASES[::7] for glue in ("\n", "，", " $& ", "😀 ")]
    assert in_javascript("redact", pairs) == [_prepared({"text": text})["text"] for text in pairs]


def test_long_messages_are_shortened_alike():
    limit, secret = limits.MESSAGE_CHARS, CASES[0]["text"]
    texts = ["a" * limit, "ab" * limit, "😀" * limit, "x" + "😀" * limit, "好😀" * 3 * limit]
    texts.append("." * (limit // 2 - 30) + secret + "." * limit)
    expected = [_prepared({"text": text})["text"] for text in texts]
    assert [got == wanted for got, wanted in zip(in_javascript("publishable", texts), expected, strict=True)] == [
        True
    ] * 6
