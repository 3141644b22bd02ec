"""A real Hindsight server on loopback, with its own PostgreSQL. Only its LLM and its embedder are stand-ins."""

import json
import os
import pwd
import shutil
import subprocess
import urllib.request
import uuid
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlencode

from tests.peers.hindsight.relay import DIMENSIONS, Relay
from tests.support.daemon import eventually
from tests.support.ports import reserved_port

PEER = Path(__file__).parents[3] / ".peers/hindsight/venv"
KEY = "key-of-the-test-server"
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def new_name(kind):
    return f"{kind}{uuid.uuid4().hex[:10]}"


class Postgres:
    def __init__(self, folder):
        self.port = reserved_port()
        self.url = f"postgresql://postgres:postgres@127.0.0.1:{self.port}/postgres"
        folder.mkdir()
        self._program = shutil.copy(next(PEER.glob("lib/*/site-packages/pg0/bin/pg0")), folder)
        self._run = {"env": {"HOME": str(folder), "PATH": os.environ["PATH"]}, "cwd": folder, "check": True}
        if os.geteuid() == 0:  # PostgreSQL does not run as root.
            nobody = pwd.getpwnam("nobody")
            folder.parent.chmod(0o711)
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            self._run |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def start(self):
        light = ("listen_addresses=127.0.0.1", "fsync=off", "shared_buffers=64MB", "jit=off")
        options = [word for setting in light for word in ("-c", setting)]
        subprocess.run([self._program, "start", "--port", str(self.port), *options], **self._run)

    def dump(self):
        program = next(self._run["cwd"].glob(".pg0/installation/*/bin/pg_dump"))
        return subprocess.run([program, "--data-only", self.url], capture_output=True, text=True, **self._run).stdout

    def stop(self):
        subprocess.run([self._program, "stop"], **self._run)


class Server:
    """`url` leads through the relay. The methods look behind the daemon's back, and go straight to the server."""

    def __init__(self, folder):
        assert PEER.exists(), "Run .ci/peers/hindsight, which installs the server."
        self._folder = folder
        self._postgres = Postgres(folder / "postgres")
        self._port = reserved_port()
        self._process = None
        self.relay = Relay(f"http://127.0.0.1:{self._port}", reserved_port())
        self.url = self.relay.url
        self.log = folder / "log"

    def __enter__(self):
        (self._folder / ".env").touch()  # One in a parent folder would override the environment.
        self._postgres.start()
        try:
            self.relay.start()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_error):
        self.kill()
        self.relay.stop()
        self._postgres.stop()

    def start(self):
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                [PEER / "bin/hindsight-api"], env=self._environment(), cwd=self._folder, stdout=log, stderr=log
            )

        def ready():
            assert self._process.poll() is None, self.log.read_text()[-3000:]
            with suppress(OSError):
                return self.request("GET", "/health")

        eventually(ready, 240)

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def settings(self, bank):
        return {
            "backend": "hindsight",
            "hindsight__url": self.url,
            "hindsight__api_key": KEY,
            "hindsight__bank_id": bank,
        }

    def request(self, method, route, body=None, **query):
        request = urllib.request.Request(
            f"{self.relay.upstream}{route}?{urlencode(query, doseq=True)}",
            None if body is None else json.dumps(body).encode(),
            {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"},
            method=method,
        )
        with _direct.open(request, timeout=120) as reply:
            assert "X-Ignored-Params" not in reply.headers
            return json.load(reply)

    def call(self, method, bank, route="", body=None, **query):
        return self.request(method, f"/v1/default/banks/{quote(bank, safe='')}{route}", body, **query)

    def banks(self, containing):
        return {bank["bank_id"] for bank in self.request("GET", "/v1/default/banks", q=containing)["banks"]}

    def facts(self, bank, **query):
        rows = self.call("GET", bank, "/memories/list", limit=10_000, **query)["items"]
        return [row for row in rows if row["fact_type"] != "observation"]

    def models(self, bank):
        listed = self.call("GET", bank, "/mental-models", detail="full", exclude_knowledge_pages="true")
        return {model["id"]: model for model in listed["items"]}

    def operations(self, bank, **query):
        return self.call("GET", bank, "/operations", limit=100, **query)["operations"]

    def tables_holding(self, text):
        """In all of its database, and in either case."""
        tables = self._postgres.dump().split("\nCOPY public.")[1:]
        return {table.split()[0] for table in tables if text.lower() in table.lower()}

    def configure(self, bank, **updates):
        self.call("PATCH", bank, "/config", {"updates": updates})

    def settle(self, bank):
        def idle():
            """One operation can queue the next and end between two looks, but then the newest ones differ."""
            newest = self.operations(bank)
            active = any(self.operations(bank, status=status) for status in ("pending", "processing"))
            return not active and self.operations(bank) == newest

        eventually(idle, 120)

    def _environment(self):
        settings = {
            "HOST": "127.0.0.1",
            "PORT": self._port,
            "DATABASE_URL": self._postgres.url,
            "DB_POOL_MIN_SIZE": 1,
            "DB_POOL_MAX_SIZE": 8,
            "DB_SESSION_SETUP_ON_ACQUIRE": "false",
            "TENANT_EXTENSION": "hindsight_api.extensions.builtin.tenant:ApiKeyTenantExtension",
            "TENANT_API_KEY": KEY,
            "LLM_PROVIDER": "mock",
            "RETAIN_EXTRACTION_MODE": "chunks",
            "RERANKER_PROVIDER": "rrf",
            "EMBEDDINGS_PROVIDER": "openai",
            "EMBEDDINGS_OPENAI_BASE_URL": f"{self.url}/embedder",
            "EMBEDDINGS_OPENAI_API_KEY": "any",
            "EMBEDDINGS_OPENAI_MODEL": "hashed-words",
            "EMBEDDINGS_OPENAI_DIMENSIONS": DIMENSIONS,
            "EMBEDDINGS_MAX_RETRIES": 0,
            "WORKER_ID": "test",
            "WORKER_POLL_INTERVAL_MS": 100,
            "WORKER_MAX_RETRIES": 0,
            "MCP_ENABLED": "false",
            "LOG_LEVEL": "error",
            "LLM_TRACE_ENABLED": "false",
            "SEMANTIC_LINK_MIN_SIMILARITY": 1,
            "VECTOR_INDEX_MIN_ROWS": 100_000,  # Else each bank gets three indexes, which slow every query plan.
        }
        return {f"HINDSIGHT_API_{name}": str(value) for name, value in settings.items()} | {
            "HOME": str(self._folder),
            "PATH": os.environ["PATH"],
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "HF_HUB_OFFLINE": "1",
        }
