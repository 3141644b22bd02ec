import pytest

from recalld.backends.embedded.facts import EmbeddedFacts
from recalld.config.settings import LiveSettings, Settings
from recalld.errors import StorageError, TryLater
from recalld.memory import projects
from recalld.memory.corrections import Corrections
from recalld.memory.types import GLOBAL, Project
from recalld.notes import files, history
from recalld.notes.editor import NotesEdit, new_note
from recalld.notes.note import Note
from recalld.notes.notebook import Notebook
from recalld.notes.transfer import SavedNotes
from recalld.rules.rulebook import Rulebook
from recalld.search.semantic import Semantic
from recalld.store.database import Database
from recalld.store.tombstones import Carrier


class Home:
    def __init__(self, folder):
        folder.mkdir()
        self.db = Database(folder / "recalld.db")
        settings = Settings(semantic={"enabled": False})
        rulebook = Rulebook(self.db, Corrections(self.db, EmbeddedFacts(self.db, lambda: None)))
        self.notebook = Notebook(folder, self.db, LiveSettings(settings), Semantic(settings.semantic), rulebook)
        self.editor, self.transfer = self.notebook.editor, self.notebook.transfer

    async def project(self, label):
        return await self.db.write(projects.ensure_label, label, True)

    async def write(self, tier, key, text):
        await self.editor.write(tier, new_note(key, text, "model"), confirm=True)

    async def notes(self, tier):
        return {placed.note.key: placed.note.text for placed in (await self.notebook.view([tier], None)).notes}

    async def past(self, tier):
        return [version.text for version in (await self.db.read(history.versions, tier)).values()]

    async def exported(self):
        return {tier.label: saved.model_dump_json() async for tier, saved in self.transfer.export()}


@pytest.fixture
async def homes(tmp_path):
    made = [Home(tmp_path / name) for name in "ab"]
    for home in made:
        await home.db.open()
    yield made
    for home in made:
        home.db.close()


@pytest.fixture
def home(homes):
    return homes[0]


def append(path, text):
    with path.open("a") as file:
        file.write(text)


async def test_an_edit_saved_during_a_write_is_kept(home):
    path, plans = await home.editor.create(GLOBAL), []

    async def plan(document):
        plans.append(document)
        if len(plans) == 1:
            append(path, "- `hand` typed meanwhile\n")
        return NotesEdit(document.with_note(Note("k", "v")), None, [history.ended(Note("k", "old"), "replaced")])

    await home.editor.change(GLOBAL, plan)
    assert await home.notes(GLOBAL) == {"hand": "typed meanwhile", "k": "v"}
    assert await home.past(GLOBAL) == ["old"]
    assert list(path.parent.iterdir()) == [path]


async def test_a_file_that_keeps_changing_is_not_written(home):
    path = await home.editor.create(GLOBAL)

    async def plan(document):
        append(path, "more\n")
        return NotesEdit(document.with_note(Note("k", "v")), None)

    with pytest.raises(TryLater):
        await home.editor.change(GLOBAL, plan)
    assert "k" not in await home.notes(GLOBAL)


async def test_a_full_disk_changes_neither_the_file_nor_the_history(home, monkeypatch):
    def full(_descriptor):
        raise OSError(28, "No space left on device")

    await home.write(GLOBAL, "k", "old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(StorageError, match="No space"):
        await home.write(GLOBAL, "k", "new")
    assert (await home.notes(GLOBAL), await home.past(GLOBAL)) == ({"k": "old"}, [])


async def test_an_export_can_be_restored_any_number_of_times(homes):
    source, target = homes
    shop = await source.project("商店 v2")
    for tier, text in ((GLOBAL, "mine"), (shop, "old"), (shop, "new")):
        await source.write(tier, "k", text)
    append(source.editor.file_of(shop), "- no key\n\n<!-- user-notes -->\nmy diary\n- not an entry\n")
    source.editor.file_of(shop).with_name("unseen.md").write_text("- `a` b\n")
    exported = await source.exported()
    assert set(exported) == {"", "商店 v2", "unseen"}
    for _ in range(2):
        for label, saved in exported.items():
            await target.transfer.restore(await target.project(label), SavedNotes.model_validate_json(saved), Carrier())
        assert await target.exported() == exported


async def test_restoring_neither_overwrites_nor_revives(home):
    await home.write(GLOBAL, "gone", "stale")
    await home.editor.forget(GLOBAL, "gone", confirm=False)
    await home.write(GLOBAL, "k", "mine")
    saved = SavedNotes(notes=[Note("gone", "stale"), Note("k", "theirs")])
    assert (await home.transfer.restore(GLOBAL, saved, Carrier())).conflicts == ["k"]
    assert (await home.transfer.restore(GLOBAL, saved, Carrier())).conflicts == []
    assert (await home.notes(GLOBAL), await home.past(GLOBAL)) == ({"k": "mine"}, ["theirs", "stale"])


async def test_notes_follow_a_renamed_or_merged_project(home):
    old, other = await home.project("old"), await home.project("other")
    for tier, key, text in ((old, "a", "first"), (old, "a", "second"), (other, "b", "third")):
        await home.write(tier, key, text)
    renamed = Project(old.id, "new/name")
    await home.transfer.move(old, renamed)
    assert (await home.notes(old), await home.notes(renamed)) == ({}, {"a": "second"})
    await home.transfer.move(renamed, other)
    assert (await home.notes(other), await home.past(other)) == ({"b": "third", "a": "second"}, ["first"])
    assert not home.editor.file_of(renamed).exists()


async def test_erasure_reaches_entries_prose_and_drafts(home):
    shop = await home.project("shop")
    for key, text in (("a", "red fox one"), ("a", "harmless"), ("b", "red fox two")):
        await home.write(shop, key, text)
    path = home.editor.file_of(shop)
    append(path, "- a wrapped red\n  fox\n<!-- user-notes -->\nred fox three\nstays\n")
    path.with_name("stray.md").write_text("- red fox four\n")
    (crashed := path.with_name(".writing-x")).mkdir()
    (crashed / "draft").write_text("red fox")
    before = path.read_text()

    def holds(text):
        return "red fox" in " ".join(text.split())

    paths = files.own_files(path.parents[1])
    assert len(await home.transfer.erase(paths, holds, dry_run=True)) == 4
    assert path.read_text() == before
    assert len(await home.transfer.erase(paths, holds, dry_run=False)) == 4
    assert path.read_text().endswith("src=model -->\n<!-- user-notes -->\nstays\n")
    assert await home.notes(shop) == {"a": "harmless"}
    assert path.with_name("stray.md").read_text() == ""
    assert not crashed.exists()


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("- keep\n\n## Never for the fox\n- force-push\n\n## Always\n- lint\n", ["keep", "lint"]),
        ("- Never, says the fox:\n  - force-push\n    - to main\n- lint\n", ["lint"]),
        ("| host | use |\n|---|---|\n| fox | a |\n| hen | b |\n", ["| host | use |\n|---|---|\n| hen | b |"]),
    ],
)
async def test_erasure_leaves_no_note_without_its_lead_in_and_takes_a_table_by_rows(home, text, left):
    (path := await home.editor.create(GLOBAL)).write_text(text)
    await home.transfer.erase([path], lambda text: "fox" in text, dry_run=False)
    assert list((await home.notes(GLOBAL)).values()) == left and "fox" not in path.read_text()


@pytest.mark.parametrize(
    ("sentence", "left"),
    [
        ("The codename is fox.", ["Use tabs"]),
        ("项目代号是 fox。", ["Use tabs"]),
        ("On the fox host, never do any of that.", []),
        ("The following is only for the fox host.", []),
        ("以下只适用于 fox。", []),
    ],
)
async def test_a_list_outlasts_an_erased_sentence_above_it_that_does_not_govern_it(home, sentence, left):
    (path := await home.editor.create(GLOBAL)).write_text(f"{sentence}\n\n- Use tabs\n- Feed the fox\n")
    found = await home.transfer.erase([path], lambda text: "fox" in text, dry_run=False)
    assert list((await home.notes(GLOBAL)).values()) == left and "fox" not in path.read_text()
    assert len(found) == 3 - len(left)


async def test_export_and_erasure_stop_at_a_file_that_they_cannot_read(home):
    await home.write(GLOBAL, "k", "red fox")
    (await home.editor.create(await home.project("shop"))).write_bytes("- 红狐".encode("gbk"))
    with pytest.raises(files.BadFile):
        await home.exported()
    with pytest.raises(files.BadFile):
        await home.transfer.erase(
            files.own_files(home.editor.file_of(GLOBAL).parent), lambda text: "fox" in text, dry_run=False
        )
    assert await home.notes(GLOBAL) == {"k": "red fox"}


@pytest.mark.parametrize(
    "private",
    [
        "- <private>quokka 1\n- quokka 2\n- quokka 3</private>\n",
        "<private>\n\n## quokka 1\n- quokka 2\n\nquokka 3\n\n</private>\n",
        "# <private>quokka 1\n- quokka 2\n- quokka 3</private>\n",
        "-----BEGIN RSA PRIVATE KEY-----\nquokka 1\n\nquokka 2\nquokka 3\n-----END RSA PRIVATE KEY-----\n",
    ],
)
async def test_private_text_over_several_entries_is_kept_but_neither_given_nor_exported(home, private):
    source, target = await home.project("a"), await home.project("b")
    await home.write(target, "own", "Use tabs.")
    home.editor.file_of(source).write_text(f"{private}\n- `rate` It is <private>quokka</private> a day.\n")
    await home.write(source, "tool", "Use pnpm.")
    given = {"rate": "It is [redacted] a day.", "tool": "Use pnpm."}
    assert await home.notes(source) == given
    assert "quokka" not in str(await home.exported())
    await home.transfer.move(source, target)
    assert private in home.editor.file_of(target).read_text()
    assert await home.notes(target) == given | {"own": "Use tabs."}
    assert "quokka" not in str(await home.exported())


async def test_an_unclosed_private_tag_is_reported_and_hides_no_new_note(home):
    await home.write(GLOBAL, "own", "Use tabs.")
    append(home.editor.file_of(GLOBAL), "- <private>quokka 1\n- quokka 2\n")
    await home.write(GLOBAL, "tool", "Use pnpm.")
    assert await home.notes(GLOBAL) == {"own": "Use tabs.", "tool": "Use pnpm."}
    assert "quokka" not in str(await home.exported())
    assert [finding.code for finding in await home.notebook.findings()] == ["notes_unclosed"]


@pytest.mark.parametrize("word", ["first", "last"])
async def test_erasing_a_line_with_a_private_tag_leaves_the_rest_as_private_as_it_was(home, word):
    await home.write(GLOBAL, "own", "Use tabs.")
    append(path := home.editor.file_of(GLOBAL), "- <private>first\n- quokka\n- last</private>\n- `tool` Use pnpm.\n")
    await home.transfer.erase([path], lambda text: word in text, dry_run=False)
    assert word not in path.read_text() and "quokka" in path.read_text()
    assert await home.notes(GLOBAL) == {"own": "Use tabs.", "tool": "Use pnpm."}


async def test_erasing_a_mention_of_the_private_tag_hides_nothing(home):
    await home.write(GLOBAL, "own", "Use tabs.")
    append(path := home.editor.file_of(GLOBAL), "<!-- quokka: use <private> tags -->\n- `tool` Use pnpm.\n")
    await home.transfer.erase([path], lambda text: "quokka" in text, dry_run=False)
    assert await home.notes(GLOBAL) == {"own": "Use tabs.", "tool": "Use pnpm."}
