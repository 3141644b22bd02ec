"""Wordings of rules, and what a model was told to follow."""

import json

from recalld.memory.block import CLOSING, INSTRUCTIONS, PREAMBLE

PLAIN = "From now on, always use pnpm in this repo, never npm."
"""It stands by itself."""
LIKELY = "Please don't add comments to the code, I hate that."
"""It is only suggested, and the model is asked about it."""
CHORE = "Add a refund endpoint."


def instructions_in(sent):
    """The entries under the instructions line of the last block that has one, in a text or in a request's JSON."""
    _, line, rest = json.dumps(sent, ensure_ascii=False).rpartition(INSTRUCTIONS)
    lines = rest.partition(CLOSING)[0].partition(PREAMBLE)[0].split("\\n") if line else []
    return [one.partition("] ")[2] for one in lines if one.startswith("- ")]
