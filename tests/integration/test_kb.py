import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from recalld.kb.workspace import index_folder
from tests.support.daemon import eventually
from tests.support.shared import changed, shared_daemon
from tests.support.workspace import write

FILES = {
    "docs/deploy.md": "# Operations\n\n## Deploying\n\nWe deploy with Helm.\nStaging listens on port 8443.\n",
    "docs/发布.md": "# 发布流程\n\n每周二上线，上线前必须通过回归测试。\n",
    "docs/leave.md": "# Holidays\n\nEmployees get twenty-five days of paid vacation a year.\n",
    "src/billing.py": "def computeLateFee(days):\n    return days * 3\n",
}


@pytest.fixture(scope="module")
def plain():
    with shared_daemon("projects: {private: {enabled: false}}") as daemon:
        yield daemon


@pytest.fixture(scope="module")
def hybrid():
    with shared_daemon(semantic=True) as daemon:
        yield daemon


@pytest.fixture
def space(root):
    return write(root / "space", FILES)


def kb(daemon, action, space, **fields):
    return daemon.call(f"kb/{action}", cwd=str(space), **fields)


def paths(daemon, space, query):
    return [passage["path"] for passage in kb(daemon, "search", space, query=query)["passages"]]


def stored_passages(daemon, space):
    """Of one workspace alone, since the daemon may be deleting the indexes that other tests left."""
    return (index_folder(daemon.home, space) / "passages.db").read_bytes()


def test_a_passage_cites_its_lines_and_headings(plain, space):
    passage = kb(plain, "search", space, query="Which port does staging listen on?")["passages"][0]
    assert (passage["path"], passage["start_line"], passage["end_line"]) == ("docs/deploy.md", 1, 6)
    assert (passage["heading"], passage["text"]) == ("Operations > Deploying", FILES["docs/deploy.md"].strip())
    assert paths(plain, space, "上线前要通过什么测试")[:1] == ["docs/发布.md"]
    assert paths(plain, space, "compute_late_fee") == paths(plain, space, "billing.py") == ["src/billing.py"]


def test_a_bom_and_crlf_give_the_same_passage(plain, space):
    [clean] = kb(plain, "search", space, query="Helm")["passages"]
    write(space, {"docs/deploy.md": "\ufeff" + FILES["docs/deploy.md"].strip().replace("\n", "\r\n")})
    [saved] = kb(plain, "search", space, query="Helm")["passages"]
    assert saved | {"score": 0} == clean | {"score": 0}


@pytest.mark.parametrize(
    "query", ["Which port does the Kafka broker in Frankfurt use?", "火箭发动机的原理", "the", " ", "*("]
)
@pytest.mark.parametrize("kind", ["plain", "hybrid"])
def test_weak_evidence_is_not_found(request, kind, space, query):
    reply = kb(request.getfixturevalue(kind), "search", space, query=query)
    assert (reply["found"], reply["passages"]) == (False, [])
    assert (reply["searched"]["query"], reply["searched"]["files"]) == (query.strip(), 4)
    assert "general knowledge" in reply["instruction"]


@pytest.mark.parametrize("kind", ["plain", "hybrid"])
def test_one_shared_word_is_no_sure_answer(request, kind, space):
    reply = kb(request.getfixturevalue(kind), "search", space, query="量子计算的原理")
    assert reply["weak"] or not reply["found"]


def test_an_empty_workspace_has_nothing(hybrid, root):
    assert kb(hybrid, "index", root)["files"] == 0
    assert paths(hybrid, root, "anything") == []


def test_what_every_file_says_is_found_six_times(plain, root):
    write(root, {f"{number}.md": f"Service {number} uses Postgres." for number in range(20)})
    assert len(paths(plain, root, "postgres")) == 6


def test_a_search_reindexes_and_names_what_changed(plain, space):
    kb(plain, "index", space)
    before = (space / "docs/deploy.md").stat()
    write(space, {"docs/deploy.md": FILES["docs/deploy.md"].replace("8443", "9443"), "new.md": "Hi", "new.bin": b"\0"})
    os.utime(space / "docs/deploy.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    (space / "docs/发布.md").touch()
    (space / "docs/leave.md").unlink()
    write(space, {".gitignore": "src/\n.gitignore"})
    stored = stored_passages(plain, space)
    stale = kb(plain, "stats", space)["stale"]["paths"]
    assert stored_passages(plain, space) == stored
    reply = kb(plain, "search", space, query="staging port")
    assert "9443" in reply["passages"][0]["text"]
    assert reply["reindexed"]["paths"] == ["docs/deploy.md", "new.md"]
    assert reply["removed"]["paths"] == ["docs/leave.md", "src/billing.py"]
    assert stale == sorted(reply["reindexed"]["paths"] + reply["removed"]["paths"])
    assert paths(plain, space, "vacation") == paths(plain, space, "8443") == []
    assert kb(plain, "stats", space)["stale"]["count"] == 0


def test_without_auto_reindex_a_search_warns_even_after_a_restart_which_drops_vanished_workspaces(plain, space, root):
    kb(plain, "index", vanishing := write(root / "vanishing", {"a.md": "pangolin"}))
    assert plain.files_holding("pangolin")
    shutil.rmtree(vanishing)
    with changed(plain, kb__auto_reindex=False):
        assert paths(plain, space, "Helm") == ["docs/deploy.md"]
        write(space, {"docs/deploy.md": "We deploy with Nomad."})
        reply = kb(plain.restart(), "search", space, query="Helm")
        assert reply["passages"][0]["stale"]
        assert reply["stale"] == kb(plain, "stats", space)["stale"] == {"count": 1, "paths": ["docs/deploy.md"]}
        assert "stale" in reply["notices"][0]
        assert kb(plain, "index", space)["reindexed"]["paths"] == ["docs/deploy.md"]
        assert paths(plain, space, "Nomad") == ["docs/deploy.md"]
    eventually(lambda: not plain.files_holding("pangolin"))


def test_skipped_files_are_listed_with_reasons_and_never_stored(plain, root):
    text = "narwhal"
    skipped = {
        "private.md": (text, "gitignore"),
        "node_modules/a.js": (text, "dependency_or_build"),
        "py312/pyvenv.cfg": (text, "dependency_or_build"),
        "package-lock.json": (text, "lock_file"),
        ".env.local": (text, "credentials"),
        "blob": (b"narwhal\0", "binary"),
        "gbk.txt": ("narwhal 中文".encode("gbk"), "not_utf8"),
        "wide.txt": (text.encode("utf-16"), "not_utf8"),
        "big.txt": (text.ljust(512 * 1024 + 1), "too_large"),
        ".recalld/project.md": (text, "notes"),
    }
    space = write(root / "w", {path: content for path, (content, _) in skipped.items()} | {".gitignore": "private.md"})
    outside = write(root / "outside", {"a.md": text})
    (space / "file").symlink_to(outside / "a.md")
    (space / "folder").symlink_to(outside)
    os.mkfifo(space / "pipe")
    write(space, {os.fsdecode(b"caf\xe9.md"): text})
    expected = {"".join(path.partition("/")[:2]): reason for path, (_, reason) in skipped.items()}
    expected |= {"file": "symlink", "folder": "symlink", "pipe": "special_file", "caf\\xe9.md": "not_utf8"}
    first = kb(plain, "stats", space)
    assert not first["exists"] and not index_folder(plain.home, space).exists()
    assert paths(plain, space, text) == []
    assert index_folder(plain.home, space).exists()
    stats = kb(plain, "stats", space)
    assert {file["path"]: file["reason"] for file in stats["skipped"]} == expected
    assert stats["skipped"] == first["skipped"]
    assert stats["indexed"] == [{"path": ".gitignore", "passages": 1}]
    assert plain.files_holding(text) == []


def test_secrets_are_masked_in_replies_and_on_disk(plain, root):
    secret = "ghp_" + "k7x" * 12
    write(root, {"ci.md": f"# Token {secret}\n\nThe runner logs in with {secret}.\n"})
    reply = kb(plain, "search", root, query="runner")
    assert "logs in with [redacted]" in reply["passages"][0]["text"]
    assert "k7x" not in json.dumps(reply)
    assert plain.files_holding("k7xk7x") == []


def test_folders_that_are_no_workspace_are_refused(plain, space):
    refusals = {
        plain.env["HOME"]: "workspace_too_broad",
        plain.root: "workspace_too_broad",
        plain.home: "workspace_private",
        write(space / ".ssh", {"config": "Host x"}): "workspace_private",
        space / "missing": "no_workspace",
        space / "docs/deploy.md": "no_workspace",
        "relative": "invalid",
    }
    for folder, code in refusals.items():
        assert plain.refusal("kb/search", cwd=str(folder), query="x") == (422, code)


def test_it_can_be_switched_off(plain, space):
    with changed(plain, kb__enabled=False):
        assert plain.refusal("kb/index", cwd=str(space)) == (403, "kb_disabled")


def test_a_project_whose_memory_is_off_is_not_looked_at(plain, root):
    space = write(root / "private", FILES)
    for action in ("search", "index", "stats"):
        assert plain.refusal(f"kb/{action}", cwd=str(space), query="Helm") == (403, "disabled")


def test_synonyms_apply_at_once_and_own_up(plain, space):
    (space / "docs/deploy.md").unlink()
    write(space, {"docs/部署.md": "部署脚本在 ops 目录。"})
    file = plain.home / "synonyms.json"
    assert paths(plain, space, "部署") == ["docs/部署.md"]
    file.write_text('{"groups": [["部署", "上线"], ["PTO", "vacation"]]}')
    try:
        reply = kb(plain, "search", space, query="部署")
        assert [passage["via_synonyms"] for passage in reply["passages"]] == [[], ["上线"]]
        assert "docs/发布.md:1" in reply["notices"][0]
        assert paths(plain, space, "PTO") == ["docs/leave.md"]
        file.write_text("{")
        reply = kb(plain, "search", space, query="PTO")
        assert not reply["found"]
        assert "synonyms.json is ignored" in reply["notices"][0]
        eventually(lambda: "synonyms_broken" in plain.findings())
    finally:
        file.unlink()


@pytest.mark.parametrize("harm", ["delete", "delete keywords", "garble passages.db", "garble keywords/meta.json"])
def test_a_deleted_or_damaged_index_is_made_again(plain, space, harm):
    kb(plain, "index", space)
    folder = index_folder(plain.home, space)
    verb, _, part = harm.partition(" ")
    if verb == "delete":
        shutil.rmtree(folder / part)
    else:
        (folder / part).write_bytes(b"garbage" * 1000)
    write(space, {"new.md": "walrus"})
    assert paths(plain, space, "Helm") == ["docs/deploy.md"]
    assert paths(plain, space, "walrus") == ["new.md"]


def test_searches_at_once_index_a_file_once(plain, space):
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda _: kb(plain, "search", space, query="Helm"), range(6)))
    assert [len(reply["passages"]) for reply in replies] == [1] * 6
    assert sum(reply["reindexed"]["count"] for reply in replies) == 4


def test_keywords_answer_while_vectors_fill_in(hybrid, space):
    write(space, {f"log/{number}.md": f"Meeting {number} was short." for number in range(10)})
    reply = kb(hybrid, "search", space, query="Helm")
    assert (reply["found"], reply["searched"]["vectors"]) == (True, "filling")
    assert "filling in" in reply["notices"][0]
    eventually(lambda: kb(hybrid, "stats", space)["embedded"] == 14)
    assert kb(hybrid, "search", space, query="Helm")["notices"] == []


def test_meaning_finds_what_keywords_cannot(hybrid, plain, space):
    kb(hybrid, "index", space)
    for query in ("员工每年有多少天带薪假期？", "How much annual paid time off do staff get?"):
        assert paths(hybrid, space, query)[:1] == ["docs/leave.md"]
        assert paths(plain, space, query) == []


def test_only_new_text_is_embedded(hybrid, space):
    assert kb(hybrid, "index", space)["newly_embedded"] == 4
    for path in FILES:
        (space / path).touch()
    reply = kb(hybrid, "index", space)
    assert (reply["reindexed"]["count"], reply["newly_embedded"]) == (0, 0)
    (space / "docs/deploy.md").rename(space / "moved.md")
    write(space, {"docs/leave.md": "# Hours\n\nNine to five.\n\n" + FILES["docs/leave.md"]})
    reply = kb(hybrid, "index", space)
    assert (reply["newly_embedded"], reply["embedded"], reply["vectors"]) == (1, 5, "ready")
    assert kb(hybrid, "index", space, rebuild=True)["newly_embedded"] == 5


def test_the_commands_work_in_the_current_folder(plain, space):
    assert "4 file(s)" in plain.cli("kb", "index", cwd=space).stdout
    assert "docs/deploy.md:1-6  Operations > Deploying" in plain.cli("kb", "search", "Helm", cwd=space).stdout
    assert "Nothing found" in plain.cli("kb", "search", "walrus", cwd=space).stdout
    write(space, {"uv.lock": "", "new.md": "Hi"})
    shown = plain.cli("kb", "stats", cwd=space).stdout
    assert "lock_file" in shown
    assert "Stale: new.md" in shown


def test_tests_give_way_unless_they_are_asked_for(plain, root):
    write(root, {"tests/cart.py": "discount = discount(discount)", "cart.py": "def discount(total): ..."})
    assert paths(plain, root, "discount") == ["cart.py", "tests/cart.py"]
    assert paths(plain, root, "discount tests")[0] == "tests/cart.py"


def test_a_file_that_defeats_the_parser_is_searched_as_text_and_harms_no_other(plain, root):
    write(root, {"a.java": "// walrus\n" + "a<" * 50_000, "b.c": "int feed_narwhal(void) {\n  return 0;\n}\n"})
    kb(plain, "index", root)
    assert "workspace_file_not_parsed" in plain.log.read_text()
    assert paths(plain, root, "walrus") == ["a.java"]
    assert kb(plain, "search", root, query="feed_narwhal")["passages"][0]["heading"] == "feed_narwhal"
