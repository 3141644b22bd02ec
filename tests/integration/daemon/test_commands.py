import json

import pytest

from tests.support.daemon import turn

pytestmark = pytest.mark.true_start


def test_publish_flush_retain_and_recall_meet_in_the_folders_project(shared, root, own):
    (cwd := root / own).mkdir()
    lines = [json.dumps(event, ensure_ascii=False) for event in turn(own, 1, "a zebra 斑马", cwd=str(cwd))]
    (root / "events.jsonl").write_bytes(("\ufeff" + "\r\n\r\n".join(lines)).encode())
    assert shared.cli_json("publish", root / "events.jsonl")["accepted"] == 3
    assert shared.cli("retain", "-", input="[bold]zebra[/bold] \x1b[2J", cwd=cwd).stdout.startswith("Kept.")
    assert shared.cli_json("flush") == {"ok": True}
    shown = shared.cli("recall", "zebra", cwd=cwd).stdout
    assert "a zebra 斑马" in shown and "[bold]zebra[/bold]" in shown and "\x1b" not in shown
    assert len(shared.cli_json("recall", "zebra", "--project", own)["memories"]) == 2


def test_status_fails_until_a_refusal_is_dismissed(daemon):
    daemon.refusal("events", {"type": "nonsense"})
    unhealthy = daemon.cli("status")
    assert unhealthy.returncode == 1 and "recalld refusals" in unhealthy.stdout
    assert "nonsense" in daemon.cli("refusals").stdout
    assert daemon.cli("refusals", "--dismiss").stdout == "Dismissed 1.\n"
    healthy = daemon.cli("status", "--json")
    assert healthy.returncode == 0 and json.loads(healthy.stdout)["healthy"]


@pytest.mark.parametrize("command", ["status", "recall a", "retain a", "flush"])
def test_with_the_daemon_down_a_command_says_how_to_start_it(make_daemon, command):
    done = make_daemon().cli(*command.split(), "--json")
    assert done.returncode == 1 and "recalld start" in done.stderr and json.loads(done.stdout)["error"] == "daemon_down"


def test_publish_spools_good_input_and_none_of_bad_input(make_daemon):
    daemon, good = make_daemon(), json.dumps(turn("s", 1, "a zebra"))
    for bad, cause in (("{nope", "line 2"), ('{"type": "message"}', "Event 4")):
        done = daemon.cli("publish", input=f"{good}\n{bad}")
        assert done.returncode == 1 and cause in done.stderr and not daemon.home.exists()
    assert "3 spooled" in daemon.cli("publish", input=good).stdout


def test_config_shows_each_origin_and_no_secret(make_daemon):
    daemon = make_daemon(retain__every_n_turns=7).configure("broker:\n  password: opensesame")
    shown = daemon.cli_json("config")
    origins = [shown["origins"][key] for key in ("retain.every_n_turns", "broker.password", "retain.idle_seconds")]
    assert origins == ["environment", "file", "default"] and shown["settings"]["retain"]["every_n_turns"] == 7
    table = daemon.cli("config").stdout
    assert "broker.password" in table and "opensesame" not in table + json.dumps(shown)


def test_in_a_removed_folder_a_command_asks_for_the_project(make_daemon, root):
    (gone := root / "gone").mkdir()
    done = make_daemon().cli("recall", "a", cwd=gone, preexec_fn=gone.rmdir)
    assert done.returncode == 1 and "--project" in done.stderr and "Traceback" not in done.stderr


def test_a_bad_setting_stops_the_start_with_one_line(make_daemon):
    daemon = make_daemon().configure("\nretian: {}")
    done = daemon.cli("run")
    assert (done.returncode, done.stderr) == (
        1,
        f"recalld: {daemon.home}/config.yaml, line 2: retian: no such setting; did you mean `retain`?\n",
    )
