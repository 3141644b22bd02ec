import pytest

from recalld.client.limits import PASTE_MARK
from recalld.serve.omp.prompts import typed_and_pasted

REVIEW = "## Code Review Request\n\n"
PASTE = "<attachment>\nlog\n</attachment>"


@pytest.mark.parametrize(
    ("text", "typed", "pasted"),
    [
        (f"{REVIEW}Mode: custom instructions.\n\n## Custom Instructions\n\nthe locks", "/review the locks", []),
        (f"{REVIEW}### Mode\n<diff>\nFocus: x\n</diff>\n\n### Additional Instructions\n\n看锁", "/review 看锁", []),
        (f"{REVIEW}### Mode\n<diff>\nFocus: x\n</diff>", "/review", []),
        ("<critical>\nMUST continue until current branch CI green; and so on", "/green", []),
        ('<file name="/a">\nport = 80\n</file>\n<file name="/b"></file>\nExplain.', "Explain.", []),
        (f"Why {PASTE}?", f"Why {PASTE_MARK}?", ["log"]),
        (PASTE, "", ["log"]),
        (f"See <private>{PASTE}</private>", "See [redacted]", []),
    ],
)
def test_omps_own_text_is_taken_off(text, typed, pasted):
    assert typed_and_pasted(text) == (typed, pasted)


@pytest.mark.parametrize(
    "text",
    [f"{REVIEW}Please look at mine.", f"```\n{PASTE}\n```", "<attachment>\nis never closed", '<file name="/a"> is odd'],
)
def test_a_persons_text_that_looks_like_omps_stays_whole(text):
    assert typed_and_pasted(text) == (text, [])
