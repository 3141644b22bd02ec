"""What 0.1.0 took for the person's words. A backfill needs it to find what that release stored, so it never changes."""

import re

_HARNESS_MADE = """
    system-reminder task-notification local-command-stdout local-command-stderr local-command-caveat command-message
    bash-input bash-stdout bash-stderr ide_opened_file ide_selection user-prompt-submit-hook
    hook_prompt environment_context user_instructions user_shell_command turn_aborted subagent_notification
    memory-context
""".split()
# What these hold is the person's: a chat message, or a slash command as the history spells it.
_WRAPPERS = {"channel": "", "command-name": " ", "command-args": ""}
_OPENING = re.compile(rf"<({'|'.join([*_HARNESS_MADE, *_WRAPPERS])})(?: [^<>]{{0,2000}})?>")
_NOT_TYPED = ("# AGENTS.md instructions", "[Request interrupted by user")


def earlier_text(text: str) -> str:
    """Of a user message. Empty if 0.1.0 kept none of it."""
    kept: list[str] = []
    unclosed: set[str] = set()
    position = 0
    for opening in _OPENING.finditer(text):
        tag = opening[1]
        if opening.start() < position or tag in unclosed:
            continue
        if (end := text.find(f"</{tag}>", opening.end())) < 0:
            unclosed.add(tag)
            continue
        if (before := text[position : opening.start()]).strip() or tag != "command-args":
            kept.append(before)
        if tag in _WRAPPERS:
            kept.append(text[opening.end() : end].strip() + _WRAPPERS[tag])
        position = end + len(f"</{tag}>")
    words = "".join([*kept, text[position:]]).strip()
    return "" if words.startswith(_NOT_TYPED) else words
