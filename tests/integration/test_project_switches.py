"""A project's switch holds, or status names its line."""

import pytest

from tests.support.erasure import SECRET, traces
from tests.support.shared import shared_daemon


@pytest.fixture(scope="module")
def daemon():
    with shared_daemon() as daemon:
        for folder in ("shop", "my-site", "one/api", "two/api", "clients/acme", "old-name", "商店"):
            (daemon.root / folder).mkdir(parents=True)
            daemon.tell("Hello.", cwd=str(daemon.root / folder))
        daemon.call("projects/rename", project="old-name", label="ledger")
        yield daemon


def problems(daemon, config):
    daemon.configure(config).call("settings/reload")
    return [f"{found['message']} {found['remedy']}" for found in daemon.status()["findings"] if found["problem"]]


def off(*keys):
    return "# Mine\nprojects:\n" + "".join(f"  '{key}':\n    enabled: false\n" for key in keys)


DOUBTFUL = {
    "/code/shop": "path",
    "~/code/Shop": "path",
    "https://git.example.com/team/shop.git": "address",
    "git@git.example.com:team/shop": "address",
    "sh*": "pattern",
    "shpo": "`shop`",
    "shop.git": "`shop`",
    "My Site": "`my-site`",
    "商场": "`商店`",
    "old-name": "`ledger`",
    "clients": "`acme`",
    "api": "`api-",
}


@pytest.mark.parametrize("key", DOUBTFUL)
def test_a_switch_that_misses_its_project_is_named(daemon, key):
    (problem,) = problems(daemon, off(key))
    assert f"config.yaml, line 3: `{key}`" in problem and DOUBTFUL[key] in problem


def test_a_switch_that_holds_or_is_set_ahead_is_no_problem(daemon):
    assert problems(daemon, off(" SHOP ", "shop2", "not-seen-yet", "old-name", "ledger")) == []
    daemon.tell(SECRET, cwd=str(daemon.root / "shop"))
    daemon.tell(SECRET, project="not-seen-yet")
    assert traces(daemon) == []
    ((twin,),) = daemon.sql("SELECT label FROM projects WHERE label LIKE 'api-%'")
    assert problems(daemon, off("api") + f"  {twin}: {{}}\n") == []
    assert problems(daemon, off("shop2") + "labels:\n  /nowhere/yet: shop2\n") == []
    assert "no folder" in problems(daemon, off("secret") + f"labels:\n  {daemon.root}/shpo: secret\n")[0]


def test_a_switch_that_is_saved_but_not_loaded_is_named(daemon):
    assert problems(daemon, "") == []
    for config, code, words in [
        (off("shop"), "reload_needed", "line 3: `shop`"),
        ("auto_retain: false", "reload_needed", "a switch"),
        (off("shop").replace("enabled", "enable"), "invalid_settings", "line 4: projects.shop.enable"),
    ]:
        status = daemon.configure(config).status()
        assert not status["healthy"] and words in next(f["message"] for f in status["findings"] if f["code"] == code)
    assert daemon.configure("# Only this\nlog_level: error").status()["healthy"]


def test_doctor_names_the_lines_with_the_daemon_down_and_the_daemon_still_starts(make_daemon):
    daemon = make_daemon().configure(off("https://me:hunter2@git.example.com/shop"))
    (daemon.home / "ignore").write_text("\nclients/acme\n")
    reports = [daemon.cli("doctor", "--json").stdout, daemon.start().cli("doctor", "--json").stdout]
    for report in reports:
        assert report.count("config.yaml, line 3") == report.count("ignore, line 2") == 1 and "hunter2" not in report
