"""The settings form."""

from playwright.sync_api import expect

FILE = "# Mine.\ncontext:\n  max_matches: 4  # few\nllm:\n  api_key: open-sesame\n"
FACT, QUESTION = "The staging database listens on port 5433.", "Which port does the staging database listen on?"


def form(daemon, tab):
    daemon.configure(FILE).call("settings/reload", {})
    return tab.show("settings")


def row(page, key):
    return page.locator(".setting", has=page.get_by_label(key, exact=True))


def test_a_change_applies_keeps_the_comments_and_can_be_reset(daemon, project, tab):
    replies = []
    tab.page.on("response", lambda reply: "/v1/" in reply.url and replies.append(reply))
    daemon.tell(FACT, project=project)
    page = form(daemon, tab)
    assert daemon.context(QUESTION, project=project)["memories"]
    expect(page.get_by_label("kb.passages")).to_be_disabled()
    expect(row(page, "kb.passages")).to_contain_text("Environment")
    page.get_by_role("searchbox").fill("auto_recall")
    expect(page.locator(".setting:visible")).to_have_count(1)
    tab.tab_to(switch := page.get_by_role("switch"))
    for key in ("Space", "Enter"):
        page.keyboard.press(key)
    expect(row(page, "auto_recall")).to_contain_text("File")
    expect(switch).to_be_focused()
    assert not daemon.context(QUESTION, project=project)["memories"]
    assert (daemon.home / "config.yaml").read_text() == f"{FILE}auto_recall: false\n"
    tab.press("Reset")
    tab.press("Save")
    assert daemon.context(QUESTION, project=project)["memories"]
    bodies = "".join(reply.text() for reply in replies)
    assert "llm.api_key" in bodies and "sesame" not in bodies


def test_a_failed_save_keeps_the_draft_and_names_the_field(daemon, tab):
    page = form(daemon, tab)
    page.get_by_label("context.max_matches").fill("many")
    page.get_by_label("broker.client_id").fill("laptop")
    page.get_by_role("searchbox").fill("broker")
    tab.press("Save")
    assert tab.was_refused(422) and (daemon.home / "config.yaml").read_text() == FILE
    expect(page.get_by_label("context.max_matches")).to_be_focused()
    expect(row(page, "context.max_matches")).to_contain_text("whole number")
    tab.show("overview")
    tab.show("settings")
    expect(page.get_by_label("broker.client_id")).to_have_value("laptop")
    page.get_by_label("context.max_matches").fill("5")
    tab.press("Save")
    expect(row(page, "broker.client_id")).to_contain_text("Awaiting a restart")


def test_a_project_gets_a_switch_of_its_own(daemon, project, tab):
    page = form(daemon, tab)
    tab.press("Add", page.locator("section", has_text="Switches for single projects"))
    tab.press("Save")
    assert daemon.refusal("recall", query="port", project=project) == (403, "disabled")
    tab.press("Remove")
    tab.press("Save")
    assert daemon.recall("port", project=project) == []


def test_an_invalid_file_shows_with_its_line_and_remedy(daemon, tab):
    page = form(daemon, tab)
    daemon.configure("enabled: true\nauto_recall：false\n")
    tab.press("Reload the file")
    assert tab.was_refused(422)
    expect(page.get_by_role("alert")).to_contain_text("line 2: a full-width colon")
    expect(page.get_by_label("context.max_matches")).to_have_value("4")
    expect(tab.show("overview").locator("h1")).to_have_text("Memory needs attention")
    expect(page.locator("main .notice")).to_contain_text("recalld config reload")
