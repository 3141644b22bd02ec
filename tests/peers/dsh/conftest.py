import json
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.peers.dsh.model import Model

PEER = Path(__file__).parents[3] / ".peers" / "dsh" / "bin"
# These would send more than the conversation, or make model calls of their own.
UNWANTED = ("session-log-deepseek", "plugin-package-inventory-deepseek", "session-title-llm", "tool-web")
SDK_SESSION = """
import os, sys
from deepseek_harness import DeepSeekHarness
profile, patch, *prompts = sys.argv[1:]
home = os.environ["DSH_HOME"]
with DeepSeekHarness(dsh_home=home, profile=profile, patches=(patch,), initialize_timeout_seconds=120) as dsh:
    session = dsh.start_session()
    for prompt in prompts:
        if prompt == "/new":
            session = dsh.start_session()
        else:
            assert session.run(prompt).finish_reason == "completed"
"""


class Dsh:
    """Real dsh in a home of its own, connected to a daemon that may or may not be running."""

    def __init__(self, daemon, model, scratch):
        self.daemon = daemon
        self.home = daemon.root / "dsh"
        self.patch = daemon.root / "patch.json"
        self.rows = [{"id": name, "disabled": True} for name in UNWANTED]
        self.env = {
            "PATH": daemon.env["PATH"],
            "HOME": str(scratch),
            "DSH_HOME": str(self.home),
            "TMPDIR": str(scratch),
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_API_KEY": "unused",
            "DEEPSEEK_BASE_URL": model.url,
        }
        self.home.mkdir()
        installed = daemon.cli("install", "dsh", env=daemon.env | {"DSH_HOME": str(self.home)})
        assert installed.returncode == 0, installed.stderr

    def configure(self, **options):
        self.rows.append({"id": "recalld", "config": {"home": str(self.daemon.home)} | options})

    def add_bystander(self, **config):
        plugin = str(Path(__file__).with_name("bystander.mjs"))
        self.rows.append({"insert": [{"id": "bystander", "name": plugin, "config": config}]})

    def command(self, profile, *words):
        self.patch.write_text(json.dumps(self.rows))
        return [PEER / "dsh", "--profile", profile, "--patch", self.patch, *words]

    def ask(self, *words, project="atlas", status=0):
        """One headless run."""
        return self._run(self.command("headless", *words), project, status)

    def converse(self, *prompts, profile="sdk"):
        """Several turns in one process. "/new" starts another session."""
        self.patch.write_text(json.dumps(self.rows))
        return self._run([PEER / "python", "-c", SDK_SESSION, profile, self.patch, *prompts], "atlas", 0)

    @contextmanager
    def serving(self, profile, *words):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(self.command(profile, *words), env=self.env, cwd=self.daemon.root, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    def _run(self, command, project, status):
        (folder := self.daemon.root / project).mkdir(exist_ok=True)
        options = {"env": self.env, "cwd": folder, "stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        done = subprocess.run(command, timeout=200, **options)
        assert done.returncode == status, done.stderr
        return done


@pytest.fixture
def model():
    with Model() as server:
        yield server
        server.shutdown()


@pytest.fixture
def dsh(daemon, model, scratch):
    return Dsh(daemon, model, scratch)


@pytest.fixture(scope="session")
def scratch():
    """dsh unpacks thousands of files into its user's cache, which need not be done for every test."""
    with tempfile.TemporaryDirectory(prefix="rd", dir="/tmp") as folder:
        yield folder
