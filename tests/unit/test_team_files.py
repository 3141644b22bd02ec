"""Where a repository's notes are looked for."""

from recalld.notes.files import team_files
from tests.support.git import folder, repository


def test_the_notes_of_a_dotfiles_home_do_not_reach_a_plain_folder(root, monkeypatch):
    monkeypatch.setenv("HOME", str(repository(root)))
    for workspace in (root, root / "thesis"):
        (folder(workspace / ".recalld") / "project.md").touch()
    for workspace in (root, root / "thesis"):
        assert team_files(workspace) == [(workspace / ".recalld/project.md", workspace)]
