"""Claude Code's own memory is where recalld looks for it."""

from tests.peers.harnesses.model import OwnTool
from tests.peers.harnesses.programs import ClaudeCode
from tests.support import git
from tests.support.claude_memory import ClaudeFolder, topic

FACT = "Releases go out on Tuesdays."


def test_a_memory_that_claude_code_writes_in_a_worktree_is_suggested_for_its_project(daemon, model):
    claude = ClaudeCode(daemon, model)
    main = git.repository(claude.folder("my_shop.商店😀"))
    git.git(main, "worktree", "add", claude.folder("tree"))
    folder = f"{ClaudeFolder(daemon).records_of(daemon.root)}-my-shop-----/memory/"
    model.script = [OwnTool("Write", {"file_path": f"{folder}releases.md", "content": topic(FACT)})]
    claude.ask("Hello.", "tree")
    assert f"memory at `{folder}`" in model.heard()
    assert daemon.cli_json("rules", "import")["passed_over"] == []
    (rule,) = daemon.call("rules", action="list", cwd=str(main))["rules"]
    assert (rule["text"], rule["state"], rule["author"]) == (FACT, "suggested", "agent")
    assert daemon.sql("SELECT 1 FROM sessions WHERE name = ?", rule["source"]["session"])
