"""What 0.1.0 made of a Codex turn. Its ids count the messages that it kept, so they depend on its reading."""

from recalld.harnesses.adapters.codex.rollout import Step
from recalld.harnesses.history.earlier_reading import earlier_text

_ATTACHED = ("<image", "</image>", "<skill>")


class EarlierTurn:
    """The numbering of one turn's messages in 0.1.0. In a turn without an id, no message has one."""

    def __init__(self, turn: str | None) -> None:
        self._turn = turn
        self._kept = 0
        self._has_answer = False

    def answer(self, text: str) -> str | None:
        """Gives its id. A tool call counts as an empty answer."""
        self._has_answer = bool(text.strip())
        return self._turn and f"{self._turn}.{self._kept}"

    def prompt(self) -> str | None:
        """Gives the id of a message for which `earlier_prompt` is not empty."""
        number = self._kept + self._has_answer
        self._kept, self._has_answer = number + 1, False
        return self._turn and f"{self._turn}.{number}"


def earlier_prompt(step: Step) -> str:
    texts = (
        earlier_text(text)
        for text, origin in step.blocks
        if (origin in (None, "unknown") or str(origin).startswith("user.")) and not text.startswith(_ATTACHED)
    )
    return "\n".join(filter(None, texts))
