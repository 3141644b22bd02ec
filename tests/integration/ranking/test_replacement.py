"""A later turn goes first only if it changes the fact, and the fact is marked only if that is plain."""

import pytest

PORT, WHICH_PORT = "The staging database listens on port 5432.", "which port does the staging database listen on?"
HOST, WHICH_HOST = "The frontend is deployed on Vercel.", "where is the frontend deployed?"
TIMEOUT, WHICH_TIMEOUT = "The API request timeout is 30 seconds.", "what is the API request timeout?"
ZH_PORT, ZH_WHICH_PORT = "预发数据库的端口是 5432。", "预发数据库的端口是多少"


def found_after(project, question, *turns):
    """Each result's text with its mark, after these turns a month apart."""
    for month, texts in enumerate(turns, 3):
        project.tell(*([texts] if isinstance(texts, str) else texts), day=f"2026-{month:02}-01")
    return {one["text"]: one for one in project.daemon.recall(question, project=project.label)}


def assert_holds(project, fact, question, *turns):
    """The last turn is not lifted, though it may match the question better by itself."""
    assert not found_after(project, question, *turns)[fact]["earlier"]
    explained = project.daemon.call("recall", query=question, project=project.label, explain=True)["explained"]
    later = [turns[-1]] if isinstance(turns[-1], str) else turns[-1]
    assert [
        one["memory"]["text"] for one in explained if one["signals"]["current"] and one["memory"]["text"] in later
    ] == []


@pytest.mark.parametrize(
    "later",
    [
        "Do we want the staging database moved to port 7000?",
        "has anyone switched the staging database to port 7000",
        "The staging database moved to port 7000, right?",
        "Maybe we move the staging database to port 7000.",
        "We should probably switch the staging database to port 7000.",
        "I'm thinking about moving the staging database to port 7000.",
        "If we moved the staging database, its port would be 7000.",
        "We will move the staging database to port 7000 next month.",
        "The staging database was never moved to port 7000.",
        "Don't change the staging database to port 7000.",
        "We decided against moving the staging database to port 7000.",
        "The move of the staging database to port 7000 was called off.",
        "The staging database is not on port 7000.",
        "We haven't moved the staging database. I updated the readme.",
        "We switched the mail relay to port 7000, and the staging database stays on 5432.",
        ("What about moving the staging database to port 7000?", "Moving it is easy: change the port in compose.yml."),
        ("why is the port taken", "I recommend moving the staging database to port 7000. Want me to change it?"),
    ],
)
def test_a_question_a_proposal_or_a_denial_changes_nothing(project, later):
    assert_holds(project, PORT, WHICH_PORT, PORT, later)


@pytest.mark.parametrize(
    "later",
    [
        "要不要把预发数据库的端口改成 7000",
        "预发数据库的端口改成 7000 了吗？",
        "预发数据库的端口改成 7000，怎么样？",
        "建议把预发数据库的端口改成 7000。",
        "如果预发数据库的端口改成 7000，脚本也得改。",
        "我们没有把预发数据库的端口改成 7000。",
        "预发数据库的端口先不改成 7000。",
        "别把预发数据库的端口换成 7000。",
    ],
)
def test_nor_does_one_in_chinese(project, later):
    assert_holds(project, ZH_PORT, ZH_WHICH_PORT, ZH_PORT, later)


@pytest.mark.parametrize(
    ("fact", "later", "question"),
    [
        (PORT, "The staging proxy now listens on port 8443.", WHICH_PORT),
        (PORT, "I switched the staging broker to port 5673.", WHICH_PORT),
        (PORT, "The staging database exporter moved to port 9187.", WHICH_PORT),
        (PORT, "The staging database moved to a bigger machine.", WHICH_PORT),
        (PORT, "prod db is on port 7000 now", WHICH_PORT),
        (TIMEOUT, "We raised the API retry delay to 45 seconds.", WHICH_TIMEOUT),
        (HOST, "The docs are now deployed on Netlify.", WHICH_HOST),
        ("Use pnpm for the frontend.", "Switch the backend to yarn.", "which package manager does the frontend use?"),
        ("We use Jest for the unit tests.", "We use Cypress for the smoke tests now.", "what runs the unit tests?"),
        ("Invoices expire after 30 days.", "Coupons now expire after 7 days.", "when do invoices expire?"),
        (ZH_PORT, "预发 Redis 的端口改成 6380 了。", ZH_WHICH_PORT),
        (ZH_PORT, "我们把生产数据库的端口改成了 7000。", ZH_WHICH_PORT),
        ("接口的请求超时是 30 秒。", "接口的缓存时间现在是 60 秒。", "接口的请求超时是多少"),
        ("前端部署在 Vercel。", "后端迁到 Fly.io 了，现在部署在那边。", "前端部署在哪里"),
    ],
)
def test_a_change_to_something_else_changes_nothing(project, fact, later, question):
    assert_holds(project, fact, question, fact, later)


@pytest.mark.parametrize(
    ("fact", "later", "question"),
    [
        (
            PORT,
            ("fix the connection", "I updated the config, so it now reaches the staging database on port 5432."),
            WHICH_PORT,
        ),
        (ZH_PORT, ("连不上了", "配置改好了，现在连的是预发数据库的 5432 端口。"), ZH_WHICH_PORT),
    ],
)
def test_the_agent_repeating_a_value_changes_nothing(project, fact, later, question):
    assert_holds(project, fact, question, fact, later)


@pytest.mark.parametrize(
    ("old", "new", "answer", "question"),
    [
        (PORT, "The staging database moved to port 6543.", "The staging database listens on port 5432.", WHICH_PORT),
        (
            PORT,
            "The staging database moved to port 6543.",
            "Updated it: the staging database is now on port 5432.",
            WHICH_PORT,
        ),
        (HOST, "We moved the frontend to Netlify.", "The frontend is now deployed on Vercel, as usual.", WHICH_HOST),
        (ZH_PORT, "预发数据库的端口改成 6543 了。", "文档改好了，预发数据库的端口现在是 5432。", ZH_WHICH_PORT),
    ],
)
def test_the_agent_repeating_the_old_value_does_not_undo_the_change(project, old, new, answer, question):
    found = found_after(project, question, old, new, ("write up the setup", answer))
    assert not found[new]["earlier"]
    assert next(iter(found)) == new


@pytest.mark.parametrize(
    ("old", "new", "question"),
    [
        (PORT, "staging moved to 6543", WHICH_PORT),
        (PORT, "We moved the staging db to port 6543, can you fix the config?", WHICH_PORT),
        (PORT, "The staging database is on port 6543 now, not 5432.", WHICH_PORT),
        (PORT, "The staging database no longer listens on port 5432.", WHICH_PORT),
        (PORT, "The staging database listens on port 6543.", WHICH_PORT),
        (PORT, ("can you move the staging database to port 6543?", "Done."), WHICH_PORT),
        (PORT, ("the port clashes", "I moved the staging database to port 6543."), WHICH_PORT),
        (TIMEOUT, "Raise the request timeout to 60 seconds.", WHICH_TIMEOUT),
        (HOST, "We moved the frontend to Netlify.", WHICH_HOST),
        ("Use npm for this repo.", "Switch this repo from npm to pnpm.", "npm or pnpm for this repo?"),
        (
            "The release branch is called stable.",
            "The release branch is called trunk now.",
            "what is the release branch called?",
        ),
        (ZH_PORT, "预发数据库的端口改成 6543 了。", ZH_WHICH_PORT),
        (ZH_PORT, "我们把预发数据库迁到了 6543 端口。", ZH_WHICH_PORT),
        ("前端部署在 Vercel。", "前端迁到 Netlify 了。", "前端部署在哪里"),
    ],
)
def test_a_plain_change_goes_first_and_marks_the_old_value(project, old, new, question):
    found = found_after(project, question, old, new)
    assert next(iter(found)) in ([new] if isinstance(new, str) else new)
    assert [text for text, one in found.items() if one["earlier"]] == [old]


def test_a_long_passage_is_put_behind_and_not_marked_as_the_rest_of_it_holds(project):
    report = (
        "The environment is up. The staging database listens on port 5432. Backups run each night and are kept in the "
        "shared bucket. The seed script fills the catalogue with sample products, and creates one account for each "
        "role. Mail goes to a local inbox, so that nothing reaches a customer. The dashboard shows the queue's depth."
    )
    new = "The staging database moved to port 6543."
    found = found_after(project, WHICH_PORT, ("set up the environment", report), new)
    assert next(iter(found)) == new
    assert not found[report]["earlier"]


def test_an_objection_goes_ahead_of_what_it_turns_down(project):
    where = {"session": f"{project.label}-export"}
    project.tell("add an export of the orders", first := "The orders export writes one XML file for each day.", **where)
    project.tell("no, I don't want XML", second := "The export writes a single CSV file.", **where)
    texts = project.texts("what file does the orders export write for each day?")
    assert texts.index(second) < texts.index(first)
