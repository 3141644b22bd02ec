"""The real omp, in a daemon's temporary home, with a mock model and recalld as its only network."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

PEER = Path(__file__).parents[3] / ".peers" / "omp"
COMMAND = [PEER / "bun/bin/bun", "--no-install", PEER / "node_modules/@oh-my-pi/pi-coding-agent/dist/cli.js"]


def built_in_providers():
    """omp would ask each for its models, on well-known local ports too."""
    source = PEER / "catalog/src"
    with_rules = [file.stem for file in (source / "compat/rules/providers").glob("*.kdl")]
    return sorted({*json.loads((source / "models.json").read_bytes()), *with_rules})


class Program:
    def __init__(self, daemon, model):
        self.daemon = daemon
        folder = Path(daemon.env["HOME"], ".omp/agent")
        self.env = {"HOME": daemon.env["HOME"], "PATH": os.environ["PATH"], "TZ": "Asia/Shanghai"}
        self.env |= {"HTTP_PROXY": model.url, "HTTPS_PROXY": model.url, "NO_PROXY": "127.0.0.1"}
        self.env |= {"AWS_EC2_METADATA_DISABLED": "true"}
        mock = {"baseUrl": f"{model.url}/v1", "api": "openai-completions", "apiKey": "mock", "models": [{"id": "m"}]}
        (folder / "models.yml").write_text(json.dumps({"providers": {"mock": mock}}))
        quiet = {
            "disabledProviders": built_in_providers(),
            "startup": {"checkUpdate": False},
            "marketplace": {"autoUpdate": "off"},
            "dev": {"autoqa": False},
            "tools": {"xdev": False},
        }
        self.overlay = folder / "quiet.yml"
        self.overlay.write_text(json.dumps(quiet))

    @contextmanager
    def session(self, project, *options, **variables):
        """Gives a function that says one prompt, and returns when the agent has answered.

        With `command`, it sends that instead, and gives the reply's data.
        """
        (folder := self.daemon.root / project).mkdir(exist_ok=True)
        command = [*COMMAND, "--mode", "rpc", "--model", "mock/m", "--config", self.overlay, "--no-title", "--no-lsp"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([*command, *options], env=self.env | variables, cwd=folder, **pipes) as process:

            def say(prompt=None, command=None, **fields):
                if command:
                    print(json.dumps({"type": command} | fields), file=process.stdin, flush=True)
                    return next(one for one in map(json.loads, process.stdout) if one.get("command") == command)["data"]
                print(json.dumps({"type": "prompt", "message": prompt}), file=process.stdin, flush=True)
                assert any(json.loads(line)["type"] == "agent_end" for line in process.stdout), "omp has ended"
                return None

            try:
                yield say
            finally:
                process.kill()
