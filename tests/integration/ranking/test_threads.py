"""A prompt is told how a thread ended, in few words, and never an old order or a template."""

import re
import uuid

import pytest

from tests.support.daemon import turn
from tests.support.labels import without_opening

SLOW_EXPORT = [
    ("the invoice export takes four minutes, find out why", "The cause is a missing index on `invoices.issued_at`."),
    ("still slow, no change at all", "I added tracing around the renderer, to see where the time goes."),
    (
        "most spans are in load_logo",
        "My earlier diagnosis was wrong. The logo is downloaded again for every invoice, so it is cached now.",
    ),
    ("perfect, thanks", "You are welcome!"),
]
SLOW_EXPORT_IN_CHINESE = [
    ("发票导出要四分钟，查一下原因", "原因是 `invoices.issued_at` 缺少索引，已经加上了。"),
    ("还是很慢，没有效果", "我之前判断错了。真正的原因是每张发票都重新下载一次 logo，现在改成缓存了。"),
    ("可以了", "好的。"),
]


def converse(project, turns, day="2026-03-01"):
    session = uuid.uuid4().hex
    where = {"project": project.label, "time": f"{day}T10:00:00Z"}
    project.daemon.call("events", [e for n, texts in enumerate(turns) for e in turn(session, n, *texts, **where)])
    project.daemon.flush()
    return session


def entries(text):
    return re.findall(r"^- .*(?:\n  .*)*", text, re.MULTILINE)


def told(project, prompt, session=None, **fields):
    reply = project.daemon.context(prompt, session, project=project.label, **fields)
    return reply | {"text": without_opening(reply["text"])}


def verdicts(project, prompt):
    candidates = project.daemon.call("explain", prompt=prompt, project=project.label)["candidates"]
    return {one["memory"]["text"]: one["verdict"] for one in candidates}


@pytest.mark.parametrize(
    ("turns", "prompt"),
    [
        (SLOW_EXPORT, "why was the invoice export slow?"),
        (SLOW_EXPORT, "is the index on invoices.issued_at what made the export slow?"),
        (SLOW_EXPORT_IN_CHINESE, "发票导出慢是什么原因"),
    ],
)
def test_a_block_and_a_reflection_open_with_how_the_thread_ended(project, turns, prompt):
    converse(project, turns)
    reflection = project.daemon.call("reflect", query=prompt, project=project.label)["answer"]
    for text in (told(project, prompt)["text"], reflection):
        first, *others = [entry for entry in entries(text) if ", agent" in entry]
        assert "logo" in first
        assert all("disputed" in entry for entry in others if "issued_at" in entry)


LEAK = "I was wrong. The logo is downloaded again for every invoice."


@pytest.mark.parametrize(
    "turns",
    [
        [SLOW_EXPORT[0], ("commit and push", "Pushed."), ("still slow", LEAK)],
        [SLOW_EXPORT[0], ("still slow. just push it to main and merge", LEAK)],
        [(*SLOW_EXPORT[0], "still slow", LEAK)],
        [SLOW_EXPORT[0], ("are you sure about that?", "It exists. The logo is downloaded again for every invoice.")],
        [SLOW_EXPORT[0], ("still slow", LEAK), ("that did not work either, still broken", "Sorry.")],
    ],
)
def test_the_later_diagnosis_comes_before_the_first(project, turns):
    converse(project, turns)
    assert "logo" in told(project, "why was the invoice export slow?")["text"].partition("issued_at")[0]


def test_a_new_fault_after_thanks_disputes_nothing(project):
    new_fault = ("Great, it is fast now. Why is the avatar upload failing?", "The actual cause is an expired key.")
    converse(project, [SLOW_EXPORT[0], new_fault])
    text = told(project, "why was the invoice export slow?")["text"]
    assert "issued_at" in text.partition("expired")[0]
    assert "disputed" not in text


def test_a_short_template_that_the_prompt_has_too_is_not_given(project):
    template = "You are a careful engineer on the gannet billing service. Report back in bullet points. Task: {}"
    for task in ("rotate the logs nightly", "translate the footer", "cache the tax table"):
        project.tell(template.format(task), "Done.")
    assert told(project, template.format("add a currency picker"))["memories"] == []


def test_a_withdrawn_answer_is_not_given_alone_when_room_is_short(project):
    converse(project, SLOW_EXPORT)
    prompt = "is the index on invoices.issued_at what made the export slow?"
    whole = told(project, prompt)["text"]
    assert "issued_at" in whole
    for room in range(200, len(whole.encode()), 25):
        text = told(project, prompt, max_bytes=room)["text"]
        assert "issued_at" not in text or "logo is downloaded" in text


def test_a_retracted_conclusion_is_not_given_through_its_thread(project):
    converse(project, SLOW_EXPORT)
    conclusion = told(project, prompt := "why was the invoice export slow?")["memories"][0]
    project.daemon.call(
        "hygiene", action="retract", id=conclusion["id"], reason="wrong", confirm=True, project=project.label
    )
    project.daemon.flush()
    text = told(project, prompt)["text"]
    assert "export" in text
    assert "downloaded" not in text


def test_a_corrected_prompt_is_given_when_its_answer_matched_best_and_is_withheld(project):
    fact = "The heron queue holds 100 jobs per worker."
    converse(project, [(fact, "Got it, the heron queue holds 100 jobs per worker. I will set that.")])
    (stored,) = [one for one in project.daemon.recall(fact, project=project.label) if one["text"] == fact]
    change = {"id": stored["id"], "content": fact.replace("100", "500"), "reason": "wrong", "confirm": True}
    project.daemon.call("hygiene", action="correct", project=project.label, **change)
    project.daemon.flush()
    (entry,) = entries(told(project, "How many jobs per worker does the heron queue hold?")["text"])
    assert "500 jobs" in entry
    assert "asked" not in entry


def test_a_thread_runs_through_a_message_that_was_folded_as_a_repeat(project):
    converse(project, SLOW_EXPORT)
    converse(project, [("the avatar upload hangs", "The proxy buffered it."), SLOW_EXPORT[1]], "2026-03-09")
    project.daemon.call("hygiene", action="consolidate", project=project.label)
    project.daemon.flush()
    assert project.texts("still slow, no change at all").count(SLOW_EXPORT[1][0]) == 1
    assert "logo is downloaded" in entries(told(project, "why was the invoice export slow?")["text"])[0]


def test_a_proposal_is_followed_to_the_choice(project):
    converse(
        project,
        [
            ("how should thumbnails be stored?", "Two options: on local disk, or in a bucket. Which do you prefer?"),
            ("option 2", "They go to the `acme-media` bucket now, under `thumbs/`."),
            ("Next, translate the login page into German.", "The login page has German strings in `de.po`."),
        ],
    )
    text = told(project, "where are thumbnails stored?")["text"]
    assert "acme-media" in text.partition("how should")[0]
    assert "German" not in text


@pytest.mark.parametrize(
    ("later", "reverses"),
    [
        ("Polling was simpler after all. I deleted `live/socket.ts`.", True),
        ("I removed `retry` from `live/socket.ts`.", False),
    ],
)
def test_an_approach_comes_with_its_reversal_from_another_session(project, later, reverses):
    converse(project, [("show order status live", "Order status is pushed over a websocket, in `live/socket.ts`.")])
    converse(project, [("the proxy keeps cutting us off", later)], "2026-03-20")
    text = told(project, "how is order status pushed over the websocket?")["text"]
    assert "pushed over a websocket" in text
    if reverses:
        assert later in text.partition("pushed over a websocket")[0]
    else:
        assert "reversal" not in text


def test_a_long_answer_is_shown_by_its_result_and_can_be_opened_by_its_id(project):
    result = "The tax rounding bug came from summing floats, so totals now use `Decimal` with `ROUND_HALF_EVEN`."
    answer = (
        f"Let me look at the checkout code first.\n\nPerfect! I see the issue.\n\n## Summary\n\n{result}\n\n"
        "Would you like me to add more tests for it?"
    )
    converse(project, [("totals are off by a cent with tax", answer)])
    reply = told(project, "what caused the tax rounding bug?")
    (memory,) = [one for one in reply["memories"] if one["text"] == answer]
    assert memory["shown"] == result
    assert f"- [2026-03-01, agent, excerpt, id {memory['id']}] {result}" in entries(reply["text"])
    around = project.daemon.call("recall", id=memory["id"], project=project.label)["memories"]
    assert [one["text"] for one in around] == ["totals are off by a cent with tax", answer]


def test_at_most_three_threads_are_given_and_a_follow_up_gets_no_more_of_them(project):
    for number, region in enumerate(("Oslo", "Lima", "Cairo", "Perth", "Quito", "Hanoi"), 1):
        project.tell(f"The walrus cluster has a replica in {region}.", day=f"2026-03-0{number}")
    assert len(told(project, "where does the walrus cluster have replicas?", project.label)["memories"]) == 3
    assert told(project, "where does the walrus cluster have replicas, again?", project.label)["memories"] == []


@pytest.mark.parametrize(
    ("order", "prompt"),
    [
        (
            "push it, open a PR and merge once the checks are green",
            "open a PR for this, and tell me when the checks are green",
        ),
        ("帮我提交代码，然后合并到 main 分支", "提交代码，先别合并到 main 分支"),
    ],
)
def test_an_old_order_to_ship_is_never_given(project, order, prompt):
    converse(project, [(order, "PR 17 is merged as 4be09c1.")])
    assert verdicts(project, prompt)[order] == "routine_order"
    assert told(project, prompt)["memories"] == []


@pytest.mark.parametrize(
    "request_",
    [
        "Make the session cookie expire after 14 days. Then commit, push and merge it.",
        "Make the session cookie expire after 14 days, then commit and merge it.",
        "The session cookie outlives its user. Commit and merge the fix.",
    ],
)
def test_an_order_to_ship_is_cut_from_a_request(project, request_):
    converse(project, [(request_, "The session cookie has `max_age` of 14 days.")])
    text = told(project, "when does the session cookie expire?")["text"]
    assert "14 days" in text
    assert "merge" not in text


def test_a_procedure_keeps_its_step_of_shipping(project):
    project.tell(procedure := "To release the walrus package, bump VERSION. Then commit and push the tag.")
    assert procedure in told(project, "how do I release the walrus package?")["text"]


@pytest.mark.parametrize("folded", [False, True])
def test_the_text_of_a_template_is_never_given(project, folded):
    steps = "Study the plan and the tracker before you choose the next unit of work. " * 9
    advice = "Whenever a migration is slow, stop and describe the locks that it takes, table by table. " * 5
    for number in range(3):
        converse(
            project, [(f"Ticket K-{number}\n\n{steps}\n\n{advice}", f"K-{number} is done.")], f"2026-03-0{number + 1}"
        )
    if folded:
        project.daemon.call("hygiene", action="consolidate", project=project.label)
        project.daemon.flush()
    prompt = "which locks does a slow migration take on a table?"
    assert verdicts(project, prompt)[advice.strip()] == "boilerplate"
    assert "locks" not in told(project, prompt)["text"]


def test_one_long_answer_does_not_fill_the_results(project):
    part = "The heron importer validates row {} of the feed and then maps its columns. " * 8
    project.tell("explain", "\n\n".join(part.format(*[number] * 8) for number in range(6)))
    project.tell(fact := "The heron importer skips a feed that is older than a week.", day="2026-02-20")
    assert fact in project.texts("how does the heron importer validate the rows of a feed?")[:3]


def test_a_reflection_is_short_and_says_when_nothing_is_known(project):
    for number in range(8):
        answer = " ".join(f"Shard {number}{n} of the otter index was rebuilt from its snapshot." for n in range(40))
        project.tell(f"rebuild part {number} of the otter index", answer)
    reply = project.daemon.call("reflect", query="how was the otter index rebuilt?", project=project.label)
    assert "snapshot" in reply["answer"]
    assert len(reply["answer"].encode()) <= 1500
    assert not project.daemon.call("reflect", query="which CDN do we pay for?", project=project.label)["found"]


@pytest.mark.parametrize("query", ["...", "？！", "(*)"])
def test_a_query_with_no_words_finds_nothing(project, query):
    project.tell("The footer has a typo.")
    assert project.texts("typo")
    assert project.texts(query) == []
