"""Find memories and put them right."""

import pytest
from playwright.sync_api import expect

from tests.peers.browser.chromium import settled
from tests.support.daemon import eventually

OLD, NEW = "The staging database listens on port 5433.", "The staging database listens on port 6544."
QUESTION = "Which port does the staging database listen on?"
MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script> [a](javascript:b) ![c](/d.png)'


def rows(page):
    """What the user said. An observation of the same words can appear at any time."""
    return page.locator("main button.memory:has(.world) .text")


def test_a_memory_is_found_and_corrected_from_the_keyboard(daemon, project, tab):
    daemon.tell(OLD, "Noted.", project=project)
    daemon.tell("Lunch is at noon.", project=project)
    page = tab.show("overview")
    tab.tab_to(page.get_by_role("link", name="Memories"))
    page.keyboard.press("Enter")
    tab.tab_to(page.get_by_role("searchbox"))
    page.keyboard.type("STAGING")
    expect(rows(page)).to_have_text([OLD])
    expect(page.locator("mark")).to_have_text("staging")
    tab.tab_to(row := page.locator("main button.memory:has(.world)"))
    page.keyboard.press("Enter")
    expect(page.locator("dialog button.memory .text")).to_have_text([OLD, "Noted."])
    page.keyboard.press("Escape")
    expect(row).to_be_focused()
    page.keyboard.press("Enter")
    tab.tab_to(page.get_by_role("button", name="Correct"))
    for key in ("Enter", "ControlOrMeta+a"):
        page.keyboard.press(key)
    page.keyboard.insert_text(NEW)
    page.keyboard.press("Tab")
    page.keyboard.type("A typo\n")
    expect(page.locator("dialog del")).to_have_text(OLD)
    page.keyboard.press("Escape")
    expect(rows(page)).to_have_text([NEW])
    recalled = daemon.texts(QUESTION, project=project)
    assert NEW in recalled and OLD not in recalled


def test_retract_restore_supersede_and_move_each_change_recall(daemon, project, tab):
    def do(deed, **fields):
        tab.press(deed)
        for name, text in fields.items():
            page.locator(f"dialog [name={name}]").fill(text)
        tab.press("Confirm")
        return recalled(project)

    def recalled(label):
        return [text for text in daemon.texts("kestrel", project=label) if "kestrel" in text]

    old, new = "The build host is kestrel one.", "Builds run on kestrel two."
    daemon.tell(old, project=project)
    page = tab.show("memories", q="kestrel")
    rows(page).click()
    assert do("Retract", reason="Wrong") == []
    assert do("Restore") == [old]
    assert do("Supersede", content=old, reason="None") == [old]
    expect(page.get_by_role("alert")).to_contain_text("says already")
    assert tab.was_refused(422)
    assert do("Supersede", content=new, reason="It moved") == [new]
    tab.press("Show what replaced it")
    assert recalled("elsewhere") == []
    assert do("Move to global") == recalled("elsewhere") == [new]


def test_filters_and_pages_outlive_a_reload(daemon, project, tab):
    said = {"type": "message", "role": "user", "project": project}
    events = [
        said | {"session": f"{project}-{n}", "text": f"Ticket {n} is shut.", "time": time}
        for n, time in enumerate(f"2026-01-{day:02}T12:0{minute}:00Z" for day in range(1, 12) for minute in range(10))
    ]
    daemon.call("events", events + [{"type": "session/end", "session": event["session"]} for event in events])
    daemon.flush()
    page = tab.show("memories", tier="project", type="world")
    page.get_by_role("button", name="Older").focus()
    for first in (59, 9):  # The focus stays on the button.
        page.keyboard.press("Enter")
        expect(rows(page).first).to_have_text(f"Ticket {first} is shut.")
    page.reload()
    expect(page.get_by_text("101–110 of 110")).to_be_visible()
    page.get_by_label("From", exact=True).fill("2026-01-03")
    page.get_by_label("To", exact=True).fill("2026-01-03")
    expect(rows(page)).to_have_text([f"Ticket {n} is shut." for n in range(29, 19, -1)])
    page.locator("[name=state]").select_option("Retracted")
    expect(page.get_by_text("No memory matches")).to_be_visible()
    page.locator("[name=by]").select_option("As recall does")
    page.get_by_role("searchbox").fill("what about ticket 77")
    expect(rows(page).first).to_have_text("Ticket 77 is shut.")


def test_why_shows_what_was_given_and_a_trial_touches_no_session(daemon, project, tab):
    daemon.tell(OLD, project=project)
    for _ in range(2):
        daemon.context(QUESTION, project, project=project)
    page = tab.show("why")
    for entry in page.locator("summary").all():
        entry.click()
    expect(page.locator(".candidate", has_text=OLD).locator(".verdict .badge")).to_have_text(["Already given", "Given"])
    reasons = page.locator(".candidate.good .reasons .meta")
    expect(reasons).to_contain_text(["words shared with the prompt +", "the doubt that every match starts with -"])
    page.get_by_label("Try a prompt").fill(QUESTION)
    tab.press("Try")
    expect(page.locator("pre")).to_contain_text(OLD)
    assert len(daemon.call("why", project=project)["injections"]) == 2


def test_duplicates_are_pruned_work_is_retried_and_notes_are_kept(daemon, project, tab):
    for ending in (", please.", ".", "!"):
        daemon.tell(f"Always run the migrations before the integration tests{ending}", project=project)
    page = tab.show("upkeep")
    expect(page.locator(".sides .memory")).to_have_count(3)
    tab.press("Prune 1")
    assert len(daemon.texts("migrations", project=project)) == 2
    tab.press("Prune this one")
    assert len(daemon.texts("migrations", project=project)) == 1

    ((work,),) = daemon.sql("SELECT max(id) FROM operations WHERE kind = 'retain'")
    daemon.sql("UPDATE operations SET state = 'failed', due = NULL, error = 'Disk full' WHERE id = ?", work)
    tab.show("upkeep", part="operations")
    tab.press("Retry", page.locator("li", has_text="Disk full"))
    eventually(lambda: daemon.sql("SELECT state FROM operations WHERE id = ?", work) != [("failed",)])

    tab.show("upkeep", part="notes")
    page.locator("[name=key]").fill("release.day")
    page.locator("[name=content]").fill("周二发布。")
    tab.press("Save")
    assert any("周二发布。" in line["text"] for line in daemon.context("hi", project=project)["standing"])
    tab.press("Forget")
    expect(page.get_by_text("There are no notes.")).to_be_visible()


@pytest.mark.parametrize("project", ["<b>label"])
def test_stored_markup_stays_text_in_every_view(daemon, project, tab):
    fact, place = f"Always escape **widgets** like {MARKUP}", {"project": project}
    daemon.tell(fact, session=MARKUP, harness="<b>harness", **place)
    daemon.context(f"How do we escape widgets? {MARKUP}", MARKUP, **place)
    daemon.call("notes", place | {"action": "write", "key": "markup", "content": MARKUP})
    daemon.call("pages", place | {"action": "create", "name": "<b>Widgets", "source_query": "escape widgets"})

    def check(text=MARKUP):
        expect(settled(page).locator("body")).to_contain_text(text)
        expect(page.locator(":is(main, dialog) :is(img, script, a[href^=javascript])")).to_have_count(0)
        assert page.title().endswith("recalld")

    page = tab.show("overview")
    check("<b>harness")
    tab.show("memories", q="<img")
    rows(page).first.click()
    expect(page.locator(".subject .text")).to_have_text(fact)
    check()
    tab.show("why").locator("summary").click()
    check()
    tab.show("upkeep", part="notes")
    check()
    tab.show("upkeep", part="pages").get_by_text("<b>Widgets").click()
    expect(page.locator(".markdown strong")).to_have_text("widgets")
    check()


def test_a_note_that_recall_finds_is_marked_and_leads_to_the_notes(daemon, project, tab):
    daemon.call("notes", project=project, action="write", key="db.port", content=OLD + MARKUP, author="human")
    row = tab.show("memories", by="meaning", q=QUESTION).locator("main button.memory:has(code)")
    expect(row.locator(".text")).to_have_text(OLD + MARKUP)
    expect(row.locator(".badge, code")).to_have_text(["Note", "db.port", "User"])
    row.click()
    expect(tab.page.get_by_role("button", name="Edit", exact=True)).to_be_visible()
