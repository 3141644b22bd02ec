"""The real Gemini CLI, headless and in a terminal."""

import fcntl
import json
import os
import pty
import re
import struct
import termios
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.peers.harnesses.programs import PEERS, Program
from tests.support.daemon import eventually

SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "model": {"name": "gemini-2.5-pro"},  # Else it first asks the model which model to use.
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "tools": {"useRipgrep": False},
}
PROGRAM = PEERS / "npm/node_modules/.bin/gemini"


class Gemini(Program):
    name = "gemini"

    def configure(self):
        self.env |= {"GEMINI_API_KEY": "mock", "GOOGLE_GEMINI_BASE_URL": self.model.url, "TERM": "xterm-256color"}
        self.env |= {"GEMINI_CLI_NO_RELAUNCH": "1", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        self.write(".gemini/settings.json", f"// Gemini CLI allows comments.\n{json.dumps(SETTINGS, indent=2)}")

    def command(self, prompt, *options):
        return [PROGRAM, "--yolo", *options, "--prompt", prompt]

    @contextmanager
    def terminal(self):
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, 150, 0, 0))
        with self.running([PROGRAM, "--yolo"], stdin=theirs, stdout=theirs, stderr=theirs) as process:
            os.close(theirs)
            terminal = Terminal(ours, process.pid)
            terminal.wait_for("Type your message")
            yield terminal
            terminal.enter("/quit", offered="Exit the cli")
            process.wait(60)


class Terminal:
    """The person's side of a pseudo-terminal."""

    def __init__(self, descriptor, pid):
        self._stat = Path(f"/proc/{pid}/stat")
        self._descriptor, self._printed, self._seen = descriptor, bytearray(), 0
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with suppress(OSError):
            while chunk := os.read(self._descriptor, 65536):
                self._printed += chunk
        os.close(self._descriptor)

    def shown(self):
        """Since the last keys."""
        return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]", "", self._printed[self._seen :].decode(errors="replace"))

    def wait_for(self, text):
        try:
            eventually(lambda: text in self.shown())
        except AssertionError as error:
            raise AssertionError(f"{text!r} is not in: {self.shown()[-3000:]}") from error

    def press(self, keys, until=""):
        """Gemini CLI drops a key that comes just after a frame, so this first waits for its main thread to sleep."""
        eventually(lambda: self._stat.read_text().rpartition(")")[2].split()[0] == "S")
        self._seen = len(self._printed)
        os.write(self._descriptor, keys.encode())
        self.wait_for(until)

    def enter(self, text, until="", offered=None):
        """A return picks the command that is `offered`, and that list lags behind the keys."""
        self.wait_until_idle()
        self.press(text, offered or text)
        self.press("\x1b[F\r", until)  # Without the End key between, a quick return is taken for part of a paste.

    def erase(self, text):
        """A prompt that has been put back for editing."""
        self.wait_for(f"* {text}")
        self.press("\x15", "Type your message")

    def wait_until_idle(self):
        """The window's title tells."""
        eventually(lambda: b"Ready" in self._printed.rpartition(b"\x1b]0;")[2].partition(b"\x07")[0])
