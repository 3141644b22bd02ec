"""Recognise a command in history that the plugin did not mark. OpenCode stores its expansion as typed text."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from recalld.harnesses.install import commented_json
from recalld.harnesses.words.json_values import parsed
from recalld.harnesses.words.templates import Template

_BUILT_IN = {
    "init": r"Create or update `AGENTS\.md` for this repository\..*?\(honor these\):\n(.*?)\n\n## How to investigate",
    "review": r"You are a code reviewer\. Your job is [^\n]+\n\n---\n\nInput: (.*?)\n\n---\n\n## Determining",
    "customize-opencode": r"<!--\n  Built-in skill\. ()",
}
_SKILL = r"\n\nBase directory for this skill: ([^\n]+)\nRelative paths in this skill [^\n]+"
_SHELL_OUTPUT = r"!`[^`]+`"
_PLACEHOLDER = r"\$(?:ARGUMENTS|\d)"


class Commands:
    """Those that a session in `folder` can run, as their files are now. `settings` is OpenCode's own folder."""

    def __init__(self, settings: Path, folder: str) -> None:
        above = [Path(folder), *Path(folder).parents] if folder.startswith("/") else []
        folders = [settings, *(parent / ".opencode" for parent in (*above, Path.home()))]
        folders += [Path(added)] if (added := os.environ.get("OPENCODE_CONFIG_DIR")) else []
        found = [command for one in folders for command in _in_files(one)]
        found += [command for one in (*folders, *above) for command in _in_settings(one)]
        self._templates = [(_template(name, text), bool(re.search(_SHELL_OUTPUT, text))) for name, text in found]
        self._templates.sort(key=lambda pair: -pair[0].fixed_bytes)

    def expanded_from(self, text: str) -> str | None:
        """What the person typed to get this text, if it is an expansion."""
        for template, runs_shell in self._templates:
            if command := template.command(text.replace("\r\n", "\n").strip()):
                return f"/{template.name}" if runs_shell else command  # Output could pass for an argument.
        for name, pattern in _BUILT_IN.items():
            if found := re.match(pattern, text, re.DOTALL):
                return f"/{name} {found[1]}"
        if skill := re.search(_SKILL, text):
            return f"/{Path(skill[1]).name} {text[skill.end() :].strip()}"
        return None


def _template(name: str, text: str) -> Template:
    """Arguments that have no place in the text are added to its end."""
    added = "" if re.search(_PLACEHOLDER, text) else "\n\n$ARGUMENTS"
    return Template(name, re.sub(_SHELL_OUTPUT, "$OUTPUT", text.strip()) + added)


def _in_files(folder: Path) -> Iterator[tuple[str, str]]:
    for commands in (folder / "command", folder / "commands"):
        with suppress(OSError, ValueError):
            for file in sorted(commands.rglob("*.md")):
                yield str(file.relative_to(commands).with_suffix("")), _text_of(file)


def _in_settings(folder: Path) -> Iterator[tuple[str, str]]:
    for file in (folder / "opencode.json", folder / "opencode.jsonc"):
        match parsed(commented_json.blanked(_text_of(file))):
            case {"command": {**commands}}:
                yield from (
                    (str(name), str(one.get("template"))) for name, one in commands.items() if type(one) is dict
                )


def _text_of(file: Path) -> str:
    with suppress(OSError, ValueError):
        return file.read_text("utf-8-sig") if file.is_file() else ""
    return ""
