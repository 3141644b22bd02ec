"""Installing into OpenCode, and the installed plugin under Node, with the real hook and no daemon."""

import json
import subprocess
import time

import pytest

from recalld.harnesses.adapters.opencode import HARNESS
from recalld.harnesses.install import steps
from tests.support.opencode_rows import Rows
from tests.support.spool import age_the_spool

HOST = """
const [file, session, settings] = process.argv.slice(1);
const seen = { config: JSON.parse(settings), toasts: [], logs: [], parts: [{ id: "prt_1", type: "text", text: "hi" }] };
const client = {
  tui: { showToast: ({ body }) => seen.toasts.push(body.message) },
  app: { log: ({ body }) => seen.logs.push(body.message) },
};
const hooks = await (await import(file)).Recalld({ client, directory: "/srv/shop" });
await hooks.config(seen.config);
const message = { id: `msg_${Date.now()}`, time: { created: Date.now() } };
await hooks["chat.message"]({ sessionID: session }, { message, parts: seen.parts });
await hooks["chat.message"]({}, {});
await hooks.dispose();
console.log(JSON.stringify(seen));
"""


@pytest.fixture(autouse=True)
def loader(root, monkeypatch):
    for name in ("OPENCODE_DB", "OPENCODE_PURE"):
        monkeypatch.delenv(name, raising=False)
    for name, folder in (("HOME", ""), ("RECALLD_HOME", 'my "home"'), ("XDG_CONFIG_HOME", "c"), ("XDG_DATA_HOME", "d")):
        monkeypatch.setenv(name, str(root / folder))
    return root / "c/opencode/plugins/recalld.js"


@pytest.fixture
def host(root, loader):
    """Gives a function that starts the plugin, sends one prompt and a broken one, and leaves."""
    list(steps.install(HARNESS.installer()))
    (loader.parent / "package.json").write_text('{"type": "module"}')
    session = Rows(root / "d/opencode/opencode.db", start=int(time.time() * 1000)).id

    def run(**config):
        command = ["node", "--input-type=module", "-e", HOST, loader, session, json.dumps(config)]
        return json.loads(subprocess.run(command, capture_output=True, check=True, timeout=60).stdout)

    return run


def test_install_writes_one_file_and_uninstall_removes_it(root, loader):
    list(steps.install(HARNESS.installer()))
    assert [file for file in (root / "c").rglob("*") if file.is_file()] == [loader]
    assert "opencode is installed already." in steps.install(HARNESS.installer())
    list(steps.uninstall(HARNESS.installer()))
    assert not list(loader.parent.iterdir()) and not steps.is_installed(HARNESS.installer())


@pytest.mark.parametrize(("name", "value"), [("OPENCODE_PURE", "1"), ("OPENCODE_DB", ":memory:")])
def test_a_variable_that_keeps_memory_from_working_is_named(monkeypatch, name, value):
    assert not HARNESS.installer().concerns()
    monkeypatch.setenv(name, value)
    assert [concern.remedy for concern in HARNESS.installer().concerns()] == [f"Unset {name}."]


def test_the_persons_own_server_stays_and_a_long_outage_is_shown_once(host, root):
    first = host(mcp={"recalld": {"enabled": False}, "other": {}})
    servers = first["config"]["mcp"]
    assert (servers["recalld"]["enabled"], servers["recalld"]["command"][1:], servers["other"]) == (False, ["mcp"], {})
    age_the_spool(root / 'my "home"')
    own = {"recalld": {"type": "local", "command": ["mine"]}}
    second = host(mcp=own)
    assert second["config"]["mcp"] == own
    assert [len(run["toasts"]) for run in (first, second, host())] == [0, 1, 0]
    assert "recalld doctor" in second["toasts"][0] and len(second["parts"]) == 1


def test_a_prompt_goes_ahead_when_the_hook_is_gone(host, loader):
    loader.write_text(loader.read_text().replace("recalld-hook", "gone"))
    seen = host()
    assert len(seen["parts"]) == 1 and "ENOENT" in seen["logs"][0]
