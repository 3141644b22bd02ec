"""Commands that take a sentence, in which a word such as `--force` is no option."""

from typing import Any

from typer.core import TyperCommand


class FreeTextCommand(TyperCommand):
    """A command whose last argument is text. Its own options count before and after the text, and never within it."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        parameters = self.get_params(ctx)
        widths = {
            name: 1 if getattr(parameter, "is_flag", False) else 2
            for parameter in parameters
            for name in parameter.opts
            if name.startswith("-")
        }
        before_text = sum(parameter.param_type_name == "argument" for parameter in parameters) - 1
        return super().parse_args(ctx, _options_first(args, widths, before_text))


def _options_first(words: list[str], widths: dict[str, int], before_text: int) -> list[str]:
    """`widths` has the number of words that each option takes up. All that follows a leading `--` is text."""
    options: list[str] = []
    arguments: list[str] = []
    while words and words[0] != "--":
        if width := _width(words[0], widths):
            if width > len(words):
                return [*options, *words]  # The parser reports the missing value.
            options, words = [*options, *words[:width]], words[width:]
        elif len(arguments) < before_text:
            arguments, words = [*arguments, words[0]], words[1:]
        else:
            break
    if words[:1] == ["--"]:
        return [*options, "--", *arguments, *words[1:]]
    while width := next((n for n in (2, 1) if len(words) > n and _width(words[-n], widths) == n), 0):
        options, words = [*options, *words[-width:]], words[:-width]
    return [*options, "--", *arguments, *words]


def _width(word: str, widths: dict[str, int]) -> int:
    name, has_value, _ = word.partition("=")
    return int(widths.get(name) == 2) if has_value else widths.get(name, 0)
