"""omp puts what it is given between tags in its system prompt, and escapes nothing."""

import re

_OWN_TAG = re.compile(r"<(?=[\s/]{0,20}(?:memories|mental_models)\b)", re.IGNORECASE)


def contained(text: str) -> str:
    """Unable to close or open one of those blocks."""
    return _OWN_TAG.sub("&lt;", text)
