"""Seeing rules, and deciding about them."""

from pathlib import Path

from playwright.sync_api import expect

from tests.peers.browser.chromium import Tab, settled

STANDS = "From now on, always use pnpm, never npm."
PERHAPS = "Don't add comments to the code."


def row(page, state, text):
    return page.locator(f"#rules-{state} .rule", has_text=text)


def test_empty_lists_explain_themselves(tab):
    page = tab.show("rules")
    expect(page.get_by_text("No rule stands here yet")).to_be_visible()
    expect(page.get_by_text("No suggestion waits")).to_be_visible()
    expect(page.get_by_text("Nothing has been dismissed")).to_be_hidden()


def test_a_suggestion_is_accepted_moved_dismissed_and_brought_back(daemon, project, tab):
    for _ in range(2):
        daemon.tell(PERHAPS, project=project)
    page = tab.show("rules")
    expect(row(page, "suggested", PERHAPS)).to_contain_text("Said in 2 sessions")
    tab.press("Accept")
    assert PERHAPS in daemon.context("hello there", project=project)["text"]
    tab.press("Move to global", row(page, "standing", PERHAPS))
    expect(row(page, "standing", PERHAPS)).to_contain_text("Every project")
    tab.press("Move to this project")
    tab.press("Dismiss")
    assert PERHAPS not in daemon.context("hello there", project=project)["text"]
    page.get_by_text("Dismissed or ended", exact=True).click()
    tab.press("Accept", row(page, "dismissed", PERHAPS))
    expect(row(page, "standing", PERHAPS)).to_contain_text("This project")


def test_the_keyboard_alone_adds_edits_and_dismisses(daemon, project, tab):
    daemon.tell(PERHAPS, project=project)
    daemon.tell("I prefer small commits.", project=project)
    page = tab.show("rules")
    tab.tab_to(page.get_by_label("New rule"))
    page.keyboard.type("Use tabs\n")
    expect(page.get_by_label("New rule")).to_have_value("")
    tab.tab_to(row(page, "standing", "Use tabs").get_by_role("button", name="Edit"))
    page.keyboard.press("Enter")
    page.keyboard.press("Control+a")
    page.keyboard.type("Use spaces")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("group", name="Use spaces")).to_be_focused()
    tab.tab_to(row(page, "suggested", PERHAPS).get_by_role("button", name="Dismiss"))
    page.keyboard.press("Enter")
    expect(row(page, "suggested", "small commits")).to_be_focused()


def test_a_draft_outlasts_a_refusal_and_another_decision(daemon, project, tab):
    daemon.tell(STANDS, project=project)
    daemon.tell(PERHAPS, project=project)
    page = tab.show("rules")
    tab.press("Edit", row(page, "suggested", PERHAPS))
    page.locator("textarea").fill(" ")
    tab.press("Save and accept")
    expect(page.locator("main").get_by_role("alert")).to_contain_text("needs text")
    assert tab.was_refused(422)
    page.locator("textarea").fill("Comment only to say why.")
    tab.press("Dismiss", row(page, "standing", STANDS))
    tab.press("Save and accept")
    expect(row(page, "standing", "Comment only to say why.")).to_be_visible()


def test_the_source_opens_its_conversation_even_after_an_edit(daemon, project, tab):
    session = "c33942cb-e5dc-4ffd-84fa-aea757873610"
    daemon.tell(STANDS, "I switched the lock file.", project=project, session=session)
    (rule,) = daemon.call("rules", action="list", project=project)["rules"]
    daemon.call("rules", action="accept", id=rule["id"], text="Use pnpm.", project=project)
    page = tab.show("rules")
    tab.press("Session c33942cb…")
    expect(page.locator("dialog .subject")).to_contain_text(STANDS)
    expect(page.locator("dialog")).to_contain_text("I switched the lock file.")


def test_text_stays_text_and_a_long_list_comes_in_parts(daemon, project, tab):
    markup = "<img src=x onerror=alert(1)> **bold** {count}"
    lines = "".join(f"- Step {number} {markup}\n" for number in range(12))
    Path(daemon.call("notes/file", project=project, create=True)["path"]).write_text(f"Never <b>do</b>:\n\n{lines}")
    page = tab.show("rules")
    expect(row(page, "standing", markup)).to_have_count(10)
    tab.press("Show 2 more")
    expect(row(page, "standing", "Under: Never <b>do</b>")).to_have_count(12)
    expect(page.locator("main img, main strong")).to_have_count(0)


def test_all_projects_leads_to_those_with_suggestions(browser, daemon, project):
    daemon.tell(PERHAPS, project=project)
    with Tab(browser, daemon, None) as tab:
        page = tab.show("rules")
        page.get_by_role("link", name=f"{project} (1)").click()
        expect(row(page, "suggested", PERHAPS)).to_be_visible()


def test_it_speaks_chinese_on_a_phone_and_says_what_ended_a_rule(browser, daemon, project):
    daemon.tell("From now on, indent with tabs.", project=project, session="s" * 200)
    daemon.tell(later := "From now on, indent with spaces instead of tabs.", project=project)
    daemon.tell("不要用 print 调试，用 logger。", project=project)
    with Tab(browser, daemon, project, locale="zh-CN", viewport={"width": 360, "height": 700}) as tab:
        page = tab.show("rules")
        tab.press("采纳")
        expect(row(page, "standing", "不要用 print")).to_be_visible()
        page.get_by_text("已忽略或已失效", exact=True).click()
        expect(page.locator(".ending")).to_contain_text(later)
        assert settled(page).evaluate("document.documentElement.scrollWidth <= innerWidth")
