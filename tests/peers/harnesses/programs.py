"""The real harnesses, in a temporary home, with a clean environment, and with the mock as their only network."""

import itertools
import json
import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

PEERS = Path(__file__).parents[3] / ".peers" / "harnesses"


class Program:
    def __init__(self, daemon, model):
        self.daemon, self.model = daemon, model
        self.user = Path(daemon.env["HOME"])
        # No RECALLD_HOME, and no recalld on the PATH: what `install` recorded must be enough.
        path = [folder for folder in os.environ["PATH"].split(os.pathsep) if not Path(folder, "recalld").exists()]
        self.env = {"HOME": str(self.user), "PATH": os.pathsep.join(path), "LANG": "C.UTF-8"}
        self.env |= {"HTTP_PROXY": model.url, "HTTPS_PROXY": model.url, "NO_PROXY": "127.0.0.1"}
        self.configure()
        installed = daemon.cli("install", self.name)
        assert installed.returncode == 0, installed.stderr

    def folder(self, project):
        (folder := self.daemon.root / project).mkdir(exist_ok=True)
        return folder

    def write(self, name, text):
        (self.user / name).parent.mkdir(exist_ok=True)
        (self.user / name).write_text(text)

    @contextmanager
    def running(self, command, project="shop", **popen):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True} | popen
        with subprocess.Popen(command, env=self.env, cwd=self.folder(project), process_group=0, **pipes) as process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def ask(self, prompt, project="shop", *options):
        """One headless run. Gives what it printed."""
        with self.running(self.command(prompt, *options), project, stderr=subprocess.STDOUT) as process:
            printed, _ = process.communicate(timeout=120)
        assert process.returncode == 0, printed
        return printed


class ClaudeCode(Program):
    name = "claude-code"

    def configure(self):
        self.env |= {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": "mock"}
        switches = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
        self.env |= dict.fromkeys(switches, "1")
        self.env["CLAUDE_CODE_MCP_STARTUP_WAIT_MS"] = "60000"  # Else a prompt goes without a slow server's tools.
        self.write(".claude/settings.json", json.dumps({"permissions": {"allow": ["mcp__recalld"]}}))

    def command(self, prompt, *options):
        claude = PEERS / "npm/node_modules/.bin/claude"
        return [claude, "--print", prompt, "--output-format", "stream-json", "--verbose", *options]

    def compact_and_ask(self, prompt):
        self.ask("/compact", "shop", "--continue")
        self.model.heard()
        self.ask(prompt, "shop", "--continue")

    @contextmanager
    def conversation(self, *options):
        """One process, driven as an editor drives it. Gives functions that send a message, and await one of a type."""
        command = self.command("--input-format=stream-json", "--permission-prompt-tool", "stdio", *options)
        with self.running(command) as process:

            def send(kind, **fields):
                print(json.dumps({"type": kind} | fields), file=process.stdin, flush=True)

            def until(kind):
                for message in map(json.loads, process.stdout):
                    if message["type"] == kind:
                        return message
                    assert message["type"] != "result", message
                raise AssertionError(f"Claude Code left before a {kind}")

            yield send, until
            process.communicate(timeout=120)


class Codex(Program):
    name = "codex"
    program = PEERS / "npm/node_modules/.bin/codex"

    def configure(self):
        self.write(
            ".codex/config.toml",
            'model = "mock"\nmodel_provider = "mock"\ncheck_for_update_on_startup = false\n'
            "[analytics]\nenabled = false\n[feedback]\nenabled = false\n"
            "[features]\napps = false\nplugins = false\ndaemon_auto_start = false\ndaemon_updates = false\n"
            f'[model_providers.mock]\nname = "mock"\nbase_url = "{self.model.url}/v1"\nwire_api = "responses"\n',
        )

    def command(self, prompt, *options):
        return [self.program, "exec", "--skip-git-repo-check", *options, prompt]

    @contextmanager
    def app_server(self, replies=None):
        """What Codex's own front ends talk to. Gives a function that makes one request, and may await an event.

        `replies` has, by method, a function that gives the person's reply to what Codex asks.
        """
        numbers = itertools.count()
        with self.running([self.program, "app-server"]) as process:

            def send(**message):
                print(json.dumps(message), file=process.stdin, flush=True)

            def request(method, until=None, **parameters):
                number, result, has_happened = next(numbers), None, until is None
                send(id=number, method=method, params=parameters)
                for message in map(json.loads, process.stdout):
                    event, status = message.get("method"), message.get("params", {}).get("status")
                    if message.get("id") == number and "method" not in message:
                        assert "result" in message, message
                        result = message["result"]
                    elif event in (replies or {}):
                        send(id=message["id"], result=replies[event](message["params"]))
                    has_happened = has_happened or (event and until in (event, f"{event}:{status}"))
                    if result is not None and has_happened:
                        return result
                raise AssertionError(f"Codex left during {method}")

            request("initialize", clientInfo={"name": "test", "version": "0"}, capabilities={"experimentalApi": True})
            yield request

    def trust(self):
        """Record what /hooks does when the user trusts them."""
        with self.app_server() as request:
            (listed,) = request("hooks/list", cwds=[str(self.folder("shop"))])["data"]
        assert not listed["warnings"] and not listed["errors"]
        with (self.user / ".codex/config.toml").open("a") as config:
            for hook in listed["hooks"]:
                config.write(f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')
        return self


class Hermes(Program):
    name = "hermes"

    def configure(self):
        self.env |= {"HERMES_DISABLE_LAZY_INSTALLS": "1", "TIRITH_ENABLED": "false"}
        self.write(
            ".hermes/config.yaml",
            f"model:\n  provider: custom\n  default: mock\n  base_url: {self.model.url}/v1\n  api_key: mock\n"
            "  context_length: 200000\n"
            "display:\n  busy_input_mode: queue\n",  # Else a prompt that closely follows an answer interrupts.
        )

    def command(self, prompt, *options):
        return [PEERS / "hermes/bin/hermes", *options, "--oneshot", prompt]

    @contextmanager
    def tui(self):
        """What Hermes's TUI talks to, in one session. Gives a function that makes a request, and may await an event."""
        numbers, session = itertools.count(), {}
        with self.running([PEERS / "hermes/bin/python", "-m", "tui_gateway.entry"]) as process:

            def request(method, until=None, **parameters):
                number, replied, awaited = next(numbers), None, None
                line = {"jsonrpc": "2.0", "id": number, "method": method, "params": session | parameters}
                print(json.dumps(line), file=process.stdin, flush=True)
                for message in map(json.loads, process.stdout):
                    if message.get("id") == number:
                        replied = message
                    elif until and message.get("params", {}).get("type") == until:
                        awaited = message["params"].get("payload", {})
                    if replied and (awaited is not None or not until or "error" in replied):
                        return replied.get("result") if awaited is None else awaited
                raise AssertionError(f"Hermes left during {method}")

            session["session_id"] = request("session.create", cwd=str(self.folder("shop")))["session_id"]
            yield request
