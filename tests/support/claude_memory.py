"""Claude Code's memory files, as it lays them out in a user's home."""

import re
import uuid
from pathlib import Path

from tests.support import history


def topic(fact, session=None):
    origin = f"  originSessionId: {session}\n" if session else ""
    return f"---\nname: a-slug\ndescription: A summary\nmetadata:\n  type: feedback\n{origin}---\n\n{fact}\n"


class ClaudeFolder:
    def __init__(self, daemon, path=None):
        self.daemon, self.path = daemon, path or Path(daemon.env["HOME"], ".claude")

    def records_of(self, folder):
        return self.path / "projects" / re.sub("[^a-zA-Z0-9]", "-", str(folder))

    def session_in(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        session = str(uuid.uuid4())
        history.save(self.records_of(folder) / f"{session}.jsonl", [{"type": "mode"}, {"cwd": str(folder)}])
        return session

    def remember(self, folder, name, content):
        return self.write(self.records_of(folder) / "memory" / name, content)

    def write(self, name, content):
        (file := self.path / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def run(self, *words):
        return self.daemon.cli(*words, env=self.daemon.env | {"CLAUDE_CONFIG_DIR": str(self.path)})

    def files(self):
        return {file: file.read_bytes() for file in self.path.rglob("*") if file.is_file()}
