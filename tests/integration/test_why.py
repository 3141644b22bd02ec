"""The log of what prompts were told."""

from recalld.context.injections import KEPT_PER_SESSION

FACT = "The staging database listens on port 5433."
PROMPT = "Which port does the staging database listen on?"


def log(daemon, **fields):
    return daemon.call("why", fields)["injections"]


def test_the_log_tells_what_was_given_and_held_back_and_outlives_a_restart(daemon):
    daemon.tell(FACT)
    daemon.context(PROMPT, "s")
    daemon.context(PROMPT, "s")
    daemon.context("ok", "other", project="q")
    daemon.call("explain", prompt=PROMPT, project="p")
    assert [entry["outcome"] for entry in log(daemon)] == ["trivial_prompt", "nothing_relevant", "injected"]
    daemon.restart()
    second, first = log(daemon, project="p")
    assert (first["prompt"], first["session"], first["project"]) == (PROMPT, "s", "p")
    assert [(c["memory"]["text"], c["verdict"]) for c in first["candidates"]] == [(FACT, "injected")]
    assert [c["verdict"] for c in second["candidates"]] == ["already_given"]
    shown = daemon.cli("why", "--session", "s").stdout
    assert shown.index(f"given: {FACT}") < shown.index(f"held back, already given: {FACT}")
    assert "No prompt" in daemon.cli("why", "--project", "elsewhere").stdout


def test_the_log_is_bounded_redacted_and_keeps_no_prompt_where_capture_is_off(make_daemon):
    daemon = make_daemon().configure("projects:\n  private: {auto_retain: false}\n").start()
    for number in range(KEPT_PER_SESSION + 5):
        daemon.context(f"question {number}", "long")
    secret = "ghp_" + "a1B2" * 9
    daemon.context(f"{'word ' * 76}{secret} {'word ' * 9000}", "secret")
    daemon.context("zanzibar plans", "quiet", project="private")
    kept = log(daemon, session="long", limit=1000)
    assert (len(kept), kept[-1]["prompt"]) == (KEPT_PER_SESSION, "question 5")
    assert len(log(daemon, session="secret")[0]["prompt"]) <= 400
    assert log(daemon, session="quiet")[0]["prompt"] is None
    assert daemon.files_holding(secret[:12]) == daemon.files_holding("zanzibar") == []
    (daemon.home / "ignore").write_text(f"{daemon.root}\n")
    daemon.context("madagascar plans", "ignored", cwd=str(daemon.root))
    assert log(daemon, session="ignored")[0]["prompt"] is None
