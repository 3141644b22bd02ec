"""The log of what prompts were told, and the reasons that are given for it."""

import math
import re
from datetime import UTC, datetime
from importlib.resources import files
from typing import get_args

import pytest

from recalld.cli import reasons
from recalld.context.choice import MatchVerdict
from recalld.context.explanation import Explained, RelevanceSource
from recalld.context.injections import KEPT_PER_SESSION
from recalld.memory.types import Match, Memory, Source, ThreadPart
from recalld.ranking.scorer import SCORER
from tests.support.daemon import turn

FACT = "The staging database listens on port 5433."
PROMPT = "Which port does the staging database listen on?"
DIAGNOSIS = "The cause is a missing index on `invoices.issued_at`."
CONCLUSION = "My earlier diagnosis was wrong. The logo is downloaded again for every invoice, so it is cached now."
THREAD = [
    ("the invoice export takes four minutes, find out why", DIAGNOSIS),
    ("still slow, no change at all", "I added tracing around the renderer, to see where the time goes."),
    ("most spans are in load_logo", CONCLUSION),
]
ABOUT_THE_THREAD = "is the index on invoices.issued_at what made the export slow?"


def log(daemon, **fields):
    return daemon.call("why", fields)["injections"]


def tell_thread(daemon):
    where = {"project": "p", "time": "2026-03-01T10:00:00Z"}
    daemon.call("events", [event for at, texts in enumerate(THREAD) for event in turn("thread", at, *texts, **where)])
    daemon.flush()


def explained(relevance, parts, **fields):
    source, time = Source(), datetime.now(UTC)
    memory = Memory(id="m", text=FACT, type="world", tier="project", time=time, score=1, source=source)
    return Explained.of(Match(memory, relevance, reasons=parts, **{"signals": {"keywords": 1}} | fields))


def below(shown, text):
    """The lines of one candidate of `recalld why`."""
    return re.search(rf"{re.escape(text)}\n((?:    .*\n)+)", shown)[1]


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


def test_why_and_explain_give_the_same_few_reasons_for_and_against(daemon):
    daemon.tell(FACT)
    daemon.context(PROMPT, "s")
    (candidate,) = log(daemon)[0]["candidates"]
    assert candidate["relevance"] == pytest.approx(1 / (1 + math.exp(-sum(candidate["reasons"].values()))), abs=0.005)
    outputs = daemon.cli("why", "--session", "s"), daemon.cli("recall", PROMPT, "--explain", "--project", "p")
    logged, tried = (re.findall(r"^ +((?:for|against): .*)", one.stdout, re.MULTILINE) for one in outputs)
    assert logged == tried
    assert re.match(r"for: .*words shared with the prompt \+\d", logged[0])
    assert re.match(r"against: .*the doubt that every match starts with -\d", logged[1])


def test_a_part_of_a_thread_has_the_threads_relevance_and_no_reasons_of_its_own(daemon):
    tell_thread(daemon)
    daemon.context(ABOUT_THE_THREAD, "s")
    shown = daemon.cli("why", "--session", "s").stdout
    conclusion, disputed = below(shown, CONCLUSION), below(shown, DIAGNOSIS)
    assert "It is the conclusion of its thread. It has the relevance of its thread's best match." in conclusion
    assert "for:" not in conclusion and "against:" not in conclusion
    assert "a step that its thread disputed" in disputed and "for:" in disputed
    tried = daemon.cli("recall", ABOUT_THE_THREAD, "--explain", "--limit", 1, "--project", "p").stdout
    assert "a correction in its thread" in tried.partition("Not among these results, but in the block:")[2]


def test_an_old_order_is_said_to_be_ruled_out_and_not_to_be_irrelevant(daemon):
    daemon.tell(order := "commit, push and merge when CI passes")
    daemon.context(prompt := "push this and merge it when CI passes", "s")
    shown = daemon.cli("why", "--session", "s").stdout
    assert f"held back, an old chore or order to ship, or its answer: {order}" in shown
    assert "ruled out" in below(shown, order) and "for:" not in shown
    assert "each that was found is held back" in daemon.cli("recall", prompt, "--explain", "--project", "p").stdout


def test_a_prompt_that_carries_on_or_names_a_file_is_explained(daemon):
    events = turn("earlier", 1, "Make the nightly export faster.", "It streams its rows now.", project="p")
    events[-2]["files"] = ["jobs/ledger.py"]
    daemon.call("events", events)
    daemon.flush()
    daemon.context("continue where we left off", "next")
    shown = daemon.cli("why", "--session", "next").stdout
    assert "asked to carry on" in shown and "where work stands: It streams its rows now." in shown
    assert "asks to carry on" in daemon.cli("recall", "continue", "--explain", "--project", "p").stdout
    daemon.context("tidy up jobs/ledger.py", "by-file")
    assert reasons.REASONS["named_file"] in daemon.cli("why", "--session", "by-file").stdout


def test_like_reasons_are_added_up_and_slight_ones_left_out():
    parts = {"lead": 0.5, "meaning": 0.4, "meaning_of_a_subject": 0.6, "states_a_fact": 0.3, "shared_words": 2.3}
    main = explained(0.5, parts | {"store_size": -0.1, "prior": -4}).main_reasons
    assert list(main.items()) == [("shared_words", 2.3), ("meaning", 1), ("lead", 0.5), ("prior", -4)]


@pytest.mark.parametrize(
    ("relevance", "parts", "fields", "source"),
    [
        (0.9, {"prior": -1}, {}, "other_record"),
        (0.9, {"prior": -1}, {"signals": {"conclusion": 1}}, "thread"),
        (0.9, {"prior": -1}, {"thread": 0, "part": "origin"}, "thread"),
        (0.9, {}, {"thread": 0, "signals": {}}, "thread"),
        (0, {"prior": -9}, {}, "ruled_out"),
    ],
)
def test_reasons_that_do_not_add_up_to_the_relevance_are_not_offered(relevance, parts, fields, source):
    one = explained(relevance, parts, **fields)
    assert (one.relevance_from, one.main_reasons) == (source, {})


def test_every_verdict_part_and_reason_has_its_words_in_the_terminal_and_on_the_page():
    features = {name.partition(".")[0] for name in SCORER["inject"].weights} | {"other_matches", "named_file"}
    named = {name for one in features for name in explained(0.731, {one: 1}).main_reasons}
    assert set(reasons.REASONS) == named
    assert set(reasons.VERDICTS) == set(get_args(MatchVerdict))
    assert {"match", *reasons.PARTS} == set(get_args(ThreadPart))
    assert {"reasons", *reasons.SOURCES} == set(get_args(RelevanceSource))
    page = (files("recalld.serve.dashboard") / "static/views/reasons.js").read_text(encoding="utf-8")
    parts = {name: f"It is {words}." for name, words in reasons.PARTS.items()}
    assert set((reasons.REASONS | reasons.SOURCES | parts).items()) <= set(re.findall(r'(\w+): t\("(.+)"\)', page))


@pytest.mark.parametrize(("again", "state"), [(CONCLUSION, "repeat"), (CONCLUSION.replace(".", "!"), "pruned")])
def test_every_id_in_a_block_opens_though_its_message_was_folded(daemon, again, state):
    tell_thread(daemon)
    daemon.tell("and the brochure?", again, time="2026-03-09T10:00:00Z")
    daemon.call("hygiene", action="consolidate", project="p")
    daemon.flush()
    daemon.call("hygiene", action="prune", dry_run=False, project="p")
    ((folded,),) = daemon.sql("SELECT uid FROM memories WHERE state = ?", state)
    ids = re.findall(r"^- \[.*?, id (\S+)\]", daemon.context(ABOUT_THE_THREAD)["text"], re.MULTILINE)
    assert folded in ids
    said = dict(daemon.sql("SELECT uid, text FROM memories WHERE session = 'thread'"))
    for memory in ids:
        around = daemon.texts("", id=memory)
        assert said[memory] in around and THREAD[1][1] in around
