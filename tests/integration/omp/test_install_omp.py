import stat
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from recalld.app.targets import named
from recalld.errors import SetupError
from recalld.harnesses.install import edits, steps
from tests.support.daemon import eventually
from tests.support.omp import Omp
from tests.support.ports import reserved_port

THEIRS = """# mine
theme:   dark   # at night
memory:
    backend: hindsight
hindsight:
    apiUrl: http://127.0.0.1:9
    apiToken: "their-key"
    bankIdPrefix: team
    retainEveryNTurns: 5
"""


@pytest.fixture
def file(root, monkeypatch):
    """omp's settings, for a user whose daemon is down."""
    for name in ("PI_CODING_AGENT_DIR", "HINDSIGHT_API_URL", "HINDSIGHT_API_TOKEN", "HINDSIGHT_BANK_ID"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(root))
    monkeypatch.setenv("RECALLD_HOME", str(root / "home"))
    (root / ".omp/agent").mkdir(parents=True)
    return root / ".omp/agent/config.yml"


def run(step, **options):
    return "\n".join(step(named("omp"), **options))


def loaded(file):
    return YAML(typ="safe").load(file.read_text("utf-8-sig"))


def is_open(port):
    try:
        return bool(Omp(port).send("PUT"))
    except ConnectionError:
        return False


def test_a_running_daemon_opens_the_port_and_closes_it_again(make_daemon):
    daemon = make_daemon().start()
    file = Path(daemon.env["HOME"], ".omp/agent/config.yml")
    printed = daemon.cli("install", "omp").stdout
    written = loaded(file)
    port, token = int(written["hindsight"].pop("apiUrl").rpartition(":")[2]), written["hindsight"].pop("apiToken")
    assert written == {"memory": {"backend": "hindsight"}, "hindsight": {"retainEveryNTurns": 1}}
    assert token not in printed
    eventually(lambda: is_open(port))
    Omp(port, "shop", token=token).retain("The kiln is hot.")

    assert daemon.cli("uninstall", "omp").returncode == 0
    eventually(lambda: not is_open(port))
    assert not file.exists() and token not in (daemon.home / "config.yaml").read_text()
    assert daemon.texts("kiln", project="shop") == ["The kiln is hot."]


@pytest.mark.parametrize("saved", [THEIRS, "\ufeff" + THEIRS.replace("\n", "\r\n"), THEIRS.rstrip()])
def test_the_users_own_server_is_displaced_and_comes_back(file, root, saved):
    file.write_bytes(saved.encode())
    file.chmod(0o644)
    assert "takes the place of omp's Hindsight server" in run(steps.install)
    compat = loaded(root / "home/config.yaml")["compat"]
    ours = {"apiUrl": f"http://127.0.0.1:{compat['port']}", "apiToken": compat["token"]}
    assert loaded(file)["hindsight"] == ours | {"bankIdPrefix": "team", "retainEveryNTurns": 5}
    assert compat["bank_id"] == "team-omp" and "theme:   dark   # at night" in file.read_text()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "installed already" in run(steps.install)
    run(steps.uninstall)
    assert file.read_bytes() == saved.encode()
    assert "not installed" in run(steps.uninstall)


def test_uninstall_keeps_what_the_user_changed_meanwhile(file):
    file.write_text("memory.backend: local\n")
    assert "memory back end local" in run(steps.install)
    assert loaded(file)["memory.backend"] == "hindsight"
    file.write_text(f"{file.read_text()}theme: light\n")
    run(steps.uninstall)
    assert loaded(file) == {"memory.backend": "local", "theme": "light"}


def test_a_port_and_token_of_the_users_own_are_used_and_stay(file, root):
    own = f"compat:\n  port: {(port := reserved_port())}\n  token: my-own-secret\n"
    (root / "home").mkdir()
    (root / "home/config.yaml").write_text(own)
    assert "my-own-secret" not in run(steps.install, dry_run=True)
    run(steps.install)
    assert loaded(file)["hindsight"]["apiUrl"].endswith(f":{port}")
    run(steps.uninstall)
    assert not file.exists() and (root / "home/config.yaml").read_text() == own


def test_a_dry_run_changes_nothing_and_shows_no_key(file, root):
    file.write_text(THEIRS)
    shown = run(steps.install, dry_run=True)
    assert "Would set compat.port, compat.token" in shown and "their-key" not in shown
    assert file.read_text() == THEIRS and not (root / "home/config.yaml").exists()
    run(steps.install)
    assert loaded(file)["hindsight"]["apiToken"] not in run(steps.uninstall, dry_run=True)


def test_a_broken_file_is_named_and_no_port_is_opened(file, root):
    file.write_text("memory:\n\tbackend: off\n")
    with pytest.raises(SetupError, match=r"config\.yml was left alone: line 2"):
        run(steps.install)
    assert not (root / "home/config.yaml").exists()


def test_a_variable_that_overrides_the_file_is_pointed_out(file, monkeypatch):
    monkeypatch.setenv("HINDSIGHT_API_URL", "http://127.0.0.1:9")
    assert "This shell has HINDSIGHT_API_URL" in run(steps.install)


def test_the_extension_comes_and_goes_with_the_settings(file, root):
    extension = file.parent / "extensions/recalld.js"
    assert f"Would write {extension}" in run(steps.install, dry_run=True)
    assert "lacks" not in run(steps.install)
    assert str(root / "home") in extension.read_text()
    run(steps.uninstall)
    assert not extension.exists() and not named("omp").concerns()


def test_an_installation_without_the_extension_is_whole_and_is_told_the_remedy(file):
    run(steps.install)
    (file.parent / "extensions/recalld.js").unlink()
    omp = named("omp")
    assert steps.is_installed(omp) and not edits.adding(omp.edits())
    assert [(each.problem, each.remedy) for each in omp.concerns()] == [(False, "Run `recalld install omp`.")]
