"""Install or uninstall a target, and say what was done."""

import difflib
import re
from collections.abc import Iterator

from recalld.client.redaction import MASK, redact
from recalld.harnesses.install import edits
from recalld.harnesses.install.edits import FileChange
from recalld.harnesses.install.target import InstallTarget

_WORD = re.compile(r"""[^\s"',{}[\]\\]+""")
_LEADING_KEY = re.compile(r"""[\s-]*(?:"?[\w.-]+"?(?::| =)(?!\S))?""")


def install(target: InstallTarget, *, dry_run: bool = False) -> Iterator[str]:
    yield from target.prepare(dry_run=dry_run)
    changes = edits.adding(target.edits(installing=True))
    if other := target.displaces():
        yield f"recalld takes the place of {other}, until it is uninstalled."
    yield from _change(changes, dry_run)
    if not dry_run:
        target.finish()
    if not changes:
        yield f"{target.name} is installed already."
    yield from target.activate(changed=bool(changes), dry_run=dry_run)
    if changes and target.afterwards and not dry_run:
        yield target.afterwards
    for concern in target.concerns():
        yield f"{concern.message} {concern.remedy}"


def uninstall(target: InstallTarget, *, dry_run: bool = False) -> Iterator[str]:
    if not (changes := edits.removing(target.edits())):
        yield f"{target.name} is not installed."
        return
    yield from target.deactivate(dry_run=dry_run)
    yield from _change(changes, dry_run)
    if not dry_run:
        target.tidy()
        yield "Your memories are untouched."


def is_installed(target: InstallTarget) -> bool:
    return bool(edits.removing(target.edits()))


def _change(changes: list[FileChange], dry_run: bool) -> Iterator[str]:
    for change in changes:
        if dry_run:
            yield f"Would {'remove' if change.new is None else 'write'} {change.edit.path}"
            yield from _difference(change)
        else:
            backup = edits.apply(change)
            done = "Removed" if change.new is None else "Wrote"
            yield f"{done} {change.edit.path}" + (f" (backup: {backup.name})" if backup else "")


def _difference(change: FileChange) -> Iterator[str]:
    """Any of the user's words may be a secret, so a line shows only its key and what recalld itself writes."""
    written = _WORD.findall(redact(change.edit.add("")))
    own = {word for word in written if not re.search("://.*@", word)} - set(_WORD.findall(change.edit.secret()))
    old, new = ((content or b"").decode("utf-8-sig").splitlines() for content in (change.old, change.new))
    for line in list(difflib.unified_diff(old, new, n=0))[2:]:
        if not line.startswith("@@") and (key := _LEADING_KEY.match(line, 1)):
            rest = _WORD.sub(lambda word: word[0] if word[0] in own else MASK, line[key.end() :])
            yield f"  {line[: key.end()]}{rest}"
