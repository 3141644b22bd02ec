"""Disarm what a harness or an LLM's chat template would take for its own markup. All other text stays as it is."""

import unicodedata

import regex

# Joiners shape emoji and some scripts. After an ASCII character they can only hide something.
_INVISIBLE = regex.compile(r"[[\p{Cc}\p{Cf}]--[\s\u200c\u200d]]|(?<=[\x00-\x7f])[\u200c\u200d]++", regex.V1)
_IGNORABLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_PADDING = regex.compile(r"\s++")
_LONGEST_TAG = 100
_BRACKET = regex.compile(r"[<＜﹤]([^<＜﹤]*+)")
_NAMES = r"""(?:
    recalld(?:[-_\s]memory)? | memories | mental_models | memory[-_]context
    | system(?:[-_](?!error\b)[a-z_-]++)? | sys | developer_[a-z_]++ | assistant | human | instructions
    | user[-_](?:instructions|query|message|prompt[a-z-]*+|shell_command) | environment_(?:context|details)
    | (?:task|subagent)[-_]notification | (?:local-)?command-(?:name|message|args|stdout|stderr|caveat)
    | bash-(?:input|stdout|stderr) | ide_[a-z_]++ | hook_prompt | turn_aborted
    | (?:tool|function)_(?:call|use|result|response)s? | invoke | antml:[a-z_]++ | think(?:ing)?
    | (?:start|end)_of_turn
)"""
# What follows the bracket. `sort < system.log`, `#include <sys/types.h>` and `f <| x` are none of these.
_MARKUP = regex.compile(
    rf"""(?:\s*+/\s*+)?{_NAMES}(?![\w./:-]) | \s*+{_NAMES}\s*+/?> | /(?:user|s|channel)> | channel\s++\w++=
    | \|[^\s|>]++\|?> | \|\s*+\w++\s*+\|> | \w++\|>""",
    regex.IGNORECASE | regex.VERBOSE,
)
_SQUARE_TOKEN = regex.compile(r"\[(?=/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_CALLS|TOOL_RESULTS)\])")


def inert(text: str) -> str:
    """The text with a plain newline for every kind of line break, and with no harness's tag or template's token."""
    lines = _INVISIBLE.sub("", "\n".join(text.splitlines()))
    return _SQUARE_TOKEN.sub("&#91;", _BRACKET.sub(_disarmed, lines))


def _disarmed(bracket: regex.Match[str]) -> str:
    plain = unicodedata.normalize("NFKC", _PADDING.sub(" ", _IGNORABLE.sub("", bracket[1]))[:_LONGEST_TAG])
    return f"&lt;{bracket[1]}" if _MARKUP.match(plain) else bracket[0]
