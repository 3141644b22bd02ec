"""Tell a prompt that asks for nothing from one that memory could help with."""

import re
import unicodedata

from recalld.language import word_lists

_ACKNOWLEDGEMENTS = frozenset(word_lists.words("acknowledgements"))
_UNSPACED = sorted((word for word in _ACKNOWLEDGEMENTS if not word.isascii()), key=len, reverse=True)
_WORD = re.compile("|".join(_UNSPACED) + r"|[a-z']+|[^\W_]")
_LONGEST_ACKNOWLEDGEMENT = 60
_COMMAND = re.compile(r"/([A-Za-z][A-Za-z0-9_:-]*)(?:\s|$)")
_ROOT_FOLDERS = """
    app bin boot data dev etc home lib media mnt opt proc root sbin srv sys tmp usr var workspace Users Volumes
""".split()


def is_acknowledgement(text: str) -> bool:
    """True of "ok, thanks!", "好的，继续" and text with no word in it."""
    if len(text) > _LONGEST_ACKNOWLEDGEMENT:
        return not any(map(str.isalnum, text))
    words = _WORD.findall(unicodedata.normalize("NFKC", text).casefold().replace("’", "'"))
    return all(word in _ACKNOWLEDGEMENTS for word in words)


def is_trivial(prompt: str) -> bool:
    prompt = prompt.strip()
    if command := _COMMAND.match(prompt):
        return command[1] not in _ROOT_FOLDERS
    return is_acknowledgement(prompt)
