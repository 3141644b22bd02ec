"""Tell what a shell command is for, from the programs that it runs."""

import re
from collections.abc import Iterator
from typing import Literal

Purpose = Literal["looks", "writes_text", "housekeeping", "acts"]

_QUOTED = re.compile(r"""\\.|'[^']*+'|"(?:[^"\\]++|\\.)*+"|(?<!\S)#[^\n]*+""", re.DOTALL)
_HARMLESS_REDIRECTION = re.compile(r"[\d&]?>>?\s*(?:&[\d-]|/dev/\w+)")
_OPERATOR = re.compile(r"(&&|\|[|&]?|\$\(|[;&\n()`])")
_BEFORE_A_PROGRAM = re.compile(
    r"\w+=.*|\d+[smh]?|-.*|[{}!]|sudo|time|timeout|env|exec|nice|nohup|xargs|rtk|if|then|else|elif|do|while|until"
)
_SETS_A_VARIABLE = re.compile(r"[A-Z_][A-Z\d_]*=")
_LOOKING = frozenset(
    """ls ll cat bat head tail less more nl grep egrep rg ag ack find fd tree wc pwd which whereis type command stat
    file du df ps pgrep top lsof ss netstat diff cmp comm sort uniq cut tr column awk sed jq yq xxd od hexdump strings
    echo printf cd pushd popd export set unset source . test [ [[ true false : sleep wait date whoami id uname hostname
    printenv basename dirname realpath readlink md5sum sha256sum shasum man for done fi read exit tee""".split()
)
_LOOKING_VERBS = {
    "git": frozenset(
        """status diff log show blame grep ls-files ls-tree ls-remote rev-parse rev-list describe shortlog reflog
        cat-file branch remote merge-base check-ignore for-each-ref show-ref list""".split()
    ),
    "gh": frozenset("view list status diff checks search api watch".split()),
    "docker": frozenset("ps images logs inspect".split()),
    "kubectl": frozenset("get describe logs".split()),
    "go": frozenset("doc list version env".split()),
    **dict.fromkeys(("npm", "pnpm", "yarn", "pip", "pip3", "brew"), frozenset("ls list view show info whoami".split())),
}
_HELP = frozenset({"--help", "--version"})
_HOUSEKEEPING = frozenset("git gh mkdir rmdir rm mv cp ln touch chmod chown kill pkill killall open".split())
_PRINTERS = frozenset({"echo", "printf"})
_INLINE_SCRIPT = re.compile(
    r"(?:python[\d.]*|node|ruby|perl|php|bun|lua)(?: -\S+)*? -\w*[ce]\b|sed(?: \S+)*? (?:-\w*i|--in-)"
)


def purpose_of(command: str) -> Purpose:
    """`writes_text` is for a command that holds what it puts into a file, or a program's source."""
    steps = [words for words, _ in _steps(command) if words]
    prints = any(words[0] in _PRINTERS for words in steps)
    for words in steps:
        into_a_file = words[0] == "tee" or (words[0] in _LOOKING and any(">" in word for word in words))
        if (prints and into_a_file) or words[0] == "apply_patch" or _INLINE_SCRIPT.match(" ".join(words)):
            return "writes_text"
    programs = {words[0] for words in steps if not _looks(words)}
    return "looks" if not programs else "housekeeping" if programs <= _HOUSEKEEPING else "acts"


def acting_words(command: str) -> tuple[str, ...]:
    """The programs and arguments of the steps that do more than look around, and the variables that it sets."""
    settings = [word for word in command.split() if _SETS_A_VARIABLE.match(word)]
    return *(word for words, _ in _steps(command) if words and not _looks(words) for word in words), *settings


def hides_failure(command: str) -> bool:
    """True of `pytest | tail` and `make || true`, which succeed whatever their first program does."""
    steps = [step for step in _steps(command.rstrip("; \n")) if step[0]]
    last = max((at for at, (words, _) in enumerate(steps) if not _looks(words)), default=len(steps))
    passing = ("&&", ")", "", *(("|",) if "pipefail" in command else ()))
    return any(operator not in passing for _, operator in steps[last:])


def _steps(command: str) -> Iterator[tuple[list[str], str]]:
    """Each program with its arguments, and the operator that follows it."""
    bare = _QUOTED.sub(lambda quoted: "" if quoted[0].startswith(("#", "\\\n")) else "_", command)
    parts = _OPERATOR.split(_HARMLESS_REDIRECTION.sub("", bare))
    for step, operator in zip(parts[::2], [*parts[1::2], ""], strict=True):
        words = step.split()
        start = next((at for at, word in enumerate(words) if not _BEFORE_A_PROGRAM.fullmatch(word)), len(words))
        yield [*(word.rpartition("/")[2] for word in words[start : start + 1]), *words[start + 1 :]], operator


def _looks(words: list[str]) -> bool:
    program, *arguments = words
    if program in _LOOKING or not _HELP.isdisjoint(arguments):
        return True
    pairs = zip(["", *arguments], arguments, strict=False)
    verbs = [word for before, word in pairs if not word.startswith("-") and before not in ("-C", "-c")]
    return not _LOOKING_VERBS.get(program, frozenset()).isdisjoint(verbs[:2])
