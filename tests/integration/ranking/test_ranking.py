import pytest

from tests.support.daemon import turn


def test_meaning_finds_what_shares_no_word(project):
    project.tell("Backups of the database are kept in the Frankfurt data centre.")
    assert "Frankfurt" in project.texts("数据库备份存放在哪个机房")[0]
    assert "Frankfurt" in project.block("数据库备份存放在哪个机房")
    assert not any("Frankfurt" in text for text in project.texts("数据库备份存放在哪个机房", budget="low"))


@pytest.mark.parametrize("budget", ["low", "mid", "high"])
@pytest.mark.parametrize(
    ("old", "new", "question"),
    [
        (
            "The staging database listens on port 5432.",
            "moved the staging db to 6543",
            "which port is the staging database on?",
        ),
        ("会话超时时间是30分钟", "安全要求更严了，会话超时改成10分钟", "会话超时时间是多久"),
    ],
)
def test_the_current_value_comes_first(project, old, new, question, budget):
    project.tell(old, "Noted.", day="2026-03-01")
    project.tell(new, "Noted.", day="2026-04-01")
    assert project.texts(question, budget=budget)[:2] == [new, old]


def test_the_block_marks_only_the_replaced_value_as_earlier(project):
    for day, port in (
        ("2026-03-01", "is on port 5432"),
        ("2026-04-01", "moved to port 6543"),
        ("2026-05-01", "is now on port 7654"),
    ):
        project.tell(f"The staging database {port}.", day=day)
    lines = [line for line in project.block("which port is the staging database on?").splitlines() if "port" in line]
    assert "7654" in lines[0]
    assert ["earlier" in line for line in lines] == [False, True, True]


@pytest.mark.parametrize(
    ("old", "new", "remark", "question"),
    [
        ("上传的附件最大 10MB", "录屏老是传不上来，放到 50 兆吧", "附件的图标有点小", "附件最大多少"),
        (
            "Invitation links expire after 48 hours.",
            "people keep missing their links over the weekend, give them 7 days",
            "the invitation mail looks odd in dark mode",
            "when do invitation links expire?",
        ),
    ],
)
def test_a_new_figure_comes_first_without_a_word_of_change(project, old, new, remark, question):
    project.tell(old, day="2026-03-01")
    project.tell(new, day="2026-04-01")
    project.tell(remark, day="2026-04-02")
    assert project.texts(question)[:2] == [new, old]


def test_a_rule_comes_before_talk_of_the_same_thing(project):
    project.tell(rule := "Never log a customer's email address.", day="2026-03-02")
    project.tell("The signup page asks for the customer's email address.", day="2026-03-01")
    assert project.texts("log the customer's email address on signup")[0] == rule


def test_a_correction_in_the_same_session_comes_first(project):
    project.tell("The release branch is called stable.", session="one")
    project.tell("Actually the release branch is called trunk now.", session="one")
    assert "trunk" in project.texts("what is the release branch called?")[0]


def test_a_like_fact_about_something_else_does_not_displace_the_answer(project):
    project.tell("The production database is on port 6433.", day="2026-03-01")
    project.tell("The staging database is on port 6432.", day="2026-04-01")
    line = next(
        line for line in project.block("which port is the production database on?").splitlines() if "port" in line
    )
    assert "6433" in line
    assert "earlier" not in line


@pytest.mark.parametrize("budget", ["low", "mid"])
@pytest.mark.parametrize(
    ("pattern", "question"),
    [
        ("Ticket #{} is assigned to the platform team.", "who has ticket #{}?"),
        ("PR {} updated the retry logic.", "what did PR {} do?"),
        ("租户 {} 已迁移到新集群。", "租户 {} 在哪个集群"),
    ],
)
def test_one_of_a_numbered_series_is_not_replaced_by_the_next(project, pattern, question, budget):
    where = {"project": project.label, "time": "2026-03-01T10:00:00Z"}
    events = [e for n in range(100, 200) for e in turn(f"{project.label}-{n}", 1, pattern.format(n), **where)]
    project.daemon.call("events", events)
    project.daemon.flush()
    assert project.texts(question.format(137), budget=budget)[0] == pattern.format(137)
    assert f"user] {pattern.format(137)}" in project.block(question.format(137))


def test_a_question_that_names_the_old_value_is_told_the_new_one(project):
    project.tell("The staging database moved to port 5432.", day="2026-03-01")
    project.tell("The staging database moved to port 6543.", day="2026-04-01")
    assert "6543" in project.texts("is the staging database on port 5432?")[0]


def test_a_change_to_a_like_fact_does_not_outdate_the_answer(project):
    project.tell("The production database is on port 6433.", day="2026-03-01")
    project.tell("The staging database is on port 6432.", day="2026-03-02")
    project.tell("The staging database moved to port 6543.", day="2026-04-01")
    assert "6433" in project.texts("which port is the production database on?")[0]
    assert "6543" in project.texts("which port is the staging database on?")[0]


def test_a_session_is_told_neither_its_own_words_nor_what_they_replaced(project):
    project.tell("The staging database listens on port 5432.", day="2026-03-01")
    project.tell("The staging database moved to port 6543.", day="2026-04-01", session="mine")
    assert project.block("which port is the staging database on?", "mine") == ""
    assert "6543" in project.block("which port is the staging database on?", "other")


def test_a_short_reply_is_found_and_shown_with_its_question(project):
    project.tell(
        "what about trials", "Should an expired trial be deleted or frozen? Which do you prefer?", session="asked"
    )
    project.tell("the second one", "Done.", session="asked")
    line = next(
        line for line in project.block("what happens to an expired trial?").splitlines() if "second one" in line
    )
    assert "deleted or frozen" in line


@pytest.mark.parametrize("when", ["on March 3", "last week", "3月3日", "上周"])
def test_a_date_in_the_query_picks_among_like_memories(project, when):
    for day, cause in (
        ("2026-01-10", "a full disk"),
        ("2026-03-03", "an expired certificate"),
        ("2026-02-20", "a bad index"),
    ):
        project.tell(f"The outage was caused by {cause}.", day=day)
    assert "certificate" in project.texts(f"outage {when}", as_of="2026-03-11T09:00:00+08:00")[0]


def test_a_named_speaker_picks_among_like_memories(project):
    project.tell("I prefer tabs for indentation.", name="Mira")
    project.tell("I prefer spaces for indentation.", name="Oskar")
    assert "tabs" in project.texts("What does Mira prefer for indentation?")[0]
    assert "spaces" in project.texts("What does Oskar prefer for indentation?")[0]


def test_a_pasted_log_does_not_crowd_out_a_decision(project):
    decision = "We decided that the payment worker retries three times."
    project.tell(decision, "Understood.")
    log = "\n".join(f"2026-03-02 10:00:{n % 60:02} ERROR payment worker retries job={n}" for n in range(300))
    project.tell(log, "Understood.", day="2026-03-02")
    assert project.texts("payment worker retries")[0] == decision
    block = project.block("how many retries does the payment worker make?")
    assert decision in block
    assert "ERROR" not in block
    assert "Understood" not in block


def test_one_sentence_deep_in_a_long_message_is_found(project):
    filler = " ".join(f"Step {n} of the checklist was completed without any trouble." for n in range(60))
    project.tell("go through the checklist", f"{filler} The signing certificate lives in the basement safe. {filler}")
    best = project.texts("where is the signing certificate kept?")[0]
    assert "basement safe" in best
    assert len(best.encode()) <= 700


@pytest.mark.parametrize("prompt", ["write a haiku about autumn", "how do I center a div", "用Rust写一个快速排序"])
def test_an_unrelated_prompt_is_told_nothing(project, prompt):
    project.tell("My staging server is called atlas.")
    assert project.block(prompt) == ""


def test_the_question_at_the_end_of_a_long_prompt_is_answered(project):
    project.tell("My staging server is called atlas.")
    story = (
        "Yesterday's workshop covered typography, colour palettes and accessibility for the marketing brochure. " * 3
    )
    assert "atlas" in project.block(f"{story}Anyway, what is my staging server called?")


def test_synonyms_widen_a_keyword_search(project):
    project.tell("每周四下午上线")
    assert project.texts("部署", budget="low") == []
    (project.daemon.home / "synonyms.json").write_text('{"groups": [["部署", "上线"]]}')
    assert project.texts("部署", budget="low") == ["每周四下午上线"]


def test_explain_shows_parts_that_add_up_and_the_verdict(project):
    project.tell("My staging server is called atlas.")
    reply = project.daemon.cli_json(
        "recall", "staging server", "--explain", "--budget", "high", "--project", project.label
    )
    best = reply["explained"][0]
    assert {"keywords", "meaning", "neighbours", "dates", "speaker", "reranker"} <= best["signals"].keys()
    assert sum(best["signals"].values()) == pytest.approx(best["memory"]["score"], abs=0.01)
    assert [item["verdict"] for item in reply["block"]["candidates"][:2]] == ["injected", "not_relevant"]
    assert "acknowledgement" in project.daemon.cli("recall", "thanks", "--explain", "--project", project.label).stdout


def test_types_and_max_tokens_narrow_the_reply(project):
    project.tell("Which queue do we use?", "We use the kestrel queue for every background job.")
    assert project.texts("queue", types=["experience"], budget="low") == [
        "We use the kestrel queue for every background job."
    ]
    assert project.texts("queue", max_tokens=8, budget="low") == ["Which queue do we use?"]


def test_observations_leave_the_scores_of_facts_as_they_were(project):
    def scored(**fields):
        where = {"project": project.label, "as_of": "2026-03-02T00:00:00Z"}
        return [(m["text"], m["score"]) for m in project.daemon.recall("how are amounts stored", **where | fields)]

    project.tell("From now on, always store amounts as integer cents.")
    before = scored()
    project.daemon.call("hygiene", {"action": "consolidate", "project": project.label})
    project.daemon.flush()
    assert "integer cents" in scored(types=["observation"], budget="low")[0][0]
    assert scored() == before


def test_a_question_is_no_evidence_for_a_reflection(project):
    def reflection():
        return project.daemon.call("reflect", query="where is the deploy script", project=project.label)

    project.tell("where is the deploy script?")
    assert not reflection()["found"]
    project.tell("The deploy script is in tools/ship.sh.")
    assert [source["text"] for source in reflection()["sources"]] == ["The deploy script is in tools/ship.sh."]
