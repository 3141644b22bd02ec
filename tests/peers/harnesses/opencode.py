"""The real OpenCode, as `opencode run` and as the server that its front ends talk to."""

import json
import urllib.request
from contextlib import contextmanager
from functools import partial

from tests.peers.harnesses.programs import PEERS, Program
from tests.support.daemon import eventually

_SWITCHES = ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE")
_LIMIT = {"context": 100_000, "output": 1000}
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class OpenCode(Program):
    name = "opencode"
    program = PEERS / "npm/node_modules/.bin/opencode"

    def configure(self):
        self.env |= {f"OPENCODE_DISABLE_{switch}": "1" for switch in _SWITCHES}
        (self.user / ".config/opencode/node_modules").mkdir(parents=True)
        # With these it takes its plugin package for installed, and fetches nothing.
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        self.write(".config/opencode/package-lock.json", json.dumps(lock))
        options = {"baseURL": f"{self.model.url}/v1", "apiKey": "mock"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"mock": {"limit": _LIMIT}}}
        settings = {
            "model": "mock/mock",
            "provider": {"mock": provider},
            "enabled_providers": ["mock"],
            "snapshot": False,
            "permission": {"bash": {"rm *": "ask"}},
        }
        self.write(".config/opencode/opencode.json", json.dumps(settings))

    def command(self, prompt, *options):
        return [self.program, "run", *options, prompt]

    @contextmanager
    def server(self):
        """Gives a function that makes one request: a POST if it has a body."""
        with self.running([self.program, "serve", "--hostname", "127.0.0.1", "--port", "0"]) as process:
            url = next(line.split()[-1] for line in process.stdout if "listening" in line)

            def request(path, body=None, project="shop"):
                headers = {"Content-Type": "application/json", "x-opencode-directory": str(self.folder(project))}
                data = None if body is None else json.dumps(body).encode()
                with _DIRECT.open(urllib.request.Request(url + path, data, headers), timeout=120) as reply:
                    return json.loads(reply.read() or "null")

            yield request


class Chat:
    """One session of a server."""

    def __init__(self, request, project="shop", session=None):
        self.request = partial(request, project=project)
        self.id = session or self.request("/session", {})["id"]

    def post(self, action, **body):
        return self.request(f"/session/{self.id}/{action}", body)

    def ask(self, text, *parts):
        """Gives the id of the prompt."""
        return self.post("message", parts=[{"type": "text", "text": text}, *parts])["info"]["parentID"]

    def send(self, text):
        self.post("prompt_async", parts=[{"type": "text", "text": text}])

    def reply(self, kind, **body):
        """To the next question or permission that the agent asks for."""
        self.request(f"/{kind}/{eventually(lambda: self.request(f'/{kind}'))[0]['id']}/reply", body)

    def await_idle(self):
        eventually(lambda: self.id not in self.request("/session/status"))
