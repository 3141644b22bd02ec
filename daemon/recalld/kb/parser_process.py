"""Run the parser in a process of its own. On some broken source it takes minutes or gigabytes, or crashes."""

import pickle
import resource
import signal
import subprocess
import sys
from contextlib import suppress

from recalld.kb.parsing import Parsed, has_grammar, parse

_MOST_BYTES = 2**29
_LEAST_SECONDS, _SECONDS_A_CHARACTER = 0.5, 5e-6


class ParserProcess:
    """A child process that is started when it is needed, and again after a file has ended it."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None

    def parse(self, path: str, text: str) -> Parsed | None:
        """None if the file was too much for the parser."""
        if not has_grammar(path):
            return Parsed()
        if not self._child or self._child.poll() is not None:
            self.close()
            command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
            self._child = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
        assert self._child.stdin and self._child.stdout
        try:
            pickle.dump((path, text), self._child.stdin)
            self._child.stdin.flush()
            parsed: Parsed = pickle.load(self._child.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            self.close()
            return None
        return parsed

    def close(self) -> None:
        child, self._child = self._child, None
        if child:
            with suppress(BrokenPipeError), child:
                child.kill()


def _serve() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS has no such limit, and the timer must do.
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    with suppress(EOFError, BrokenPipeError, MemoryError):
        while True:
            path, text = pickle.load(sys.stdin.buffer)
            signal.setitimer(signal.ITIMER_PROF, _LEAST_SECONDS + _SECONDS_A_CHARACTER * len(text))  # It kills.
            pickle.dump(parse(path, text), sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
