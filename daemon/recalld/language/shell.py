"""Tell what a shell command is for, from the programs that it runs."""

import re
from collections.abc import Iterator
from typing import Literal

Purpose = Literal["looks", "housekeeping", "acts"]

_IN_A_SHELL = re.compile(r"""(?:/\S*/)?(?:ba|z)?sh -l?c (['"])((?:(?!\1).)*+)\1""", re.DOTALL)
_QUOTED = re.compile(r"""\\.|'[^']*+'|"(?:[^"\\]++|\\.)*+"|(?<!\S)#[^\n]*+""", re.DOTALL)
_REDIRECTION = re.compile(r"[\d&]?>>?\s*(?:&[\d-]|[^\s;&|)]+)")
_OPERATOR = re.compile(r"(&&|\|[|&]?|\$\(|[;&\n()`])")
_BEFORE_A_PROGRAM = re.compile(
    r"\w+=.*|\d+[smh]?|-.*|[{}!]|sudo|time|timeout|env|exec|nice|nohup|xargs|rtk|if|then|else|elif|do|while|until"
)
_SYSTEM_FOLDER = re.compile(r"^(?:/usr(?:/local)?)?/s?bin/")
_SETS_A_VARIABLE = re.compile(r"[A-Z_][A-Z\d_]*=")
_LOOKING = frozenset(
    """ls ll cat bat head tail less more nl grep egrep rg ag ack find fd tree wc pwd which whereis type command stat
    file du df free ps pgrep top lsof ss netstat journalctl diff cmp comm sort uniq cut tr column awk sed jq yq xxd od
    hexdump strings echo printf cd pushd popd export set unset source . test [ [[ true false : sleep wait date whoami
    id uname hostname printenv basename dirname realpath readlink md5sum sha256sum shasum man for done fi read exit
    tee hash""".split()
)
_LOOKING_VERBS = frozenset("list ls status show view info tree version help logs ps images inspect describe".split())
_OWN_LOOKING_VERBS = {
    "git": frozenset(
        """diff log blame grep ls-files ls-tree ls-remote rev-parse rev-list shortlog reflog cat-file branch remote
        merge-base check-ignore for-each-ref show-ref""".split()
    ),
    "gh": frozenset("diff checks search api watch".split()),
    "kubectl": frozenset({"get"}),
    "go": frozenset({"doc", "env"}),
}
# What follows one of these names a script or a test, whatever the word.
_RUNNING_VERBS = frozenset({"run", "exec", "test"})
_LOOKING_OPTIONS = frozenset({"--help", "--version", "--dry-run", "--collect-only", "--list"})
_SENDS_OR_SAVES = re.compile(r"-[A-Za-z]*[XdFToO]|--(?:request|data|json|form|upload|output)")
_HOUSEKEEPING = frozenset("git gh mkdir rmdir rm mv cp ln touch chmod chown kill pkill killall open".split())
_LASTING = frozenset({"git", "gh", "dropdb"})


def purpose_of(command: str) -> Purpose:
    programs = {words[0] for words in _acting_steps(command)}
    return "looks" if not programs else "housekeeping" if programs <= _HOUSEKEEPING else "acts"


def changes_history_or_data(command: str) -> bool:
    """Whether a step of it commits, pushes, resets or drops, which nobody should repeat for having seen it."""
    return any(words[0] in _LASTING or "destroy" in words for words in _acting_steps(command))


def removes_files(command: str) -> bool:
    return any(words[0] == "rm" for words in _acting_steps(command))


def acting_words(command: str) -> tuple[str, ...]:
    """The programs and arguments of the steps that do more than look around, and the variables that it sets."""
    words = [word for step in _acting_steps(command) for word in step if word not in ("run", "exec")]
    return *words, *(word for word in command.split() if _SETS_A_VARIABLE.match(word))


def hides_failure(command: str) -> bool:
    """True of `pytest | tail` and `make || true`, which succeed whatever their first program does."""
    steps = [step for step in _steps(command.rstrip("; \n")) if step[0]]
    last = max((at for at, (words, _) in enumerate(steps) if not _looks(words)), default=len(steps))
    passing = ("&&", ")", "", *(("|",) if "pipefail" in command else ()))
    return any(operator not in passing for _, operator in steps[last:])


def _acting_steps(command: str) -> Iterator[list[str]]:
    return (words for words, _ in _steps(command) if words and not _looks(words))


def _steps(command: str) -> Iterator[tuple[list[str], str]]:
    """Each program with its arguments, and the operator that follows it."""
    unwrapped = inner[2] if (inner := _IN_A_SHELL.fullmatch(command)) else command
    bare = _QUOTED.sub(lambda quoted: "" if quoted[0].startswith(("#", "\\\n")) else "_", unwrapped)
    parts = _OPERATOR.split(_REDIRECTION.sub("", bare))
    for step, operator in zip(parts[::2], [*parts[1::2], ""], strict=True):
        words = step.split()
        start = next((at for at, word in enumerate(words) if not _BEFORE_A_PROGRAM.fullmatch(word)), len(words))
        yield [*(_SYSTEM_FOLDER.sub("", word) for word in words[start : start + 1]), *words[start + 1 :]], operator


def _looks(words: list[str]) -> bool:
    program, *arguments = words
    if program in _LOOKING or not _LOOKING_OPTIONS.isdisjoint(arguments):
        return True
    if program == "curl":
        return not any(map(_SENDS_OR_SAVES.match, arguments))
    if arguments == ["-V"] or (arguments == ["-v"] and program in ("node", "npm", "ruby", "php")):
        return True
    pairs = zip(["", *arguments], arguments, strict=False)
    verbs = [word for before, word in pairs if not word.startswith("-") and before not in ("-C", "-c", "-k", "-m")][:2]
    looking = _LOOKING_VERBS | _OWN_LOOKING_VERBS.get(program, frozenset())
    return not looking.isdisjoint(verbs[:1] if _RUNNING_VERBS.intersection(verbs[:1]) and program != "gh" else verbs)
