"""Each memory is shown with whose words it is."""

import pytest
from playwright.sync_api import expect

from tests.peers.browser.chromium import Tab


@pytest.mark.parametrize(
    ("locale", "badges"),
    [("en-US", ["User", "Pasted", "Agent", "Unknown author"]), ("zh-CN", ["用户", "粘贴内容", "智能体", "作者不明"])],
)
def test_a_row_names_its_author(browser, daemon, project, locale, badges):
    daemon.tell("It was typed.", project=project)
    daemon.tell("It was copied.", project=project, pasted=True)
    daemon.call("retain", content="It was saved.", project=project, author="agent")
    daemon.call("retain", content="It was posted.", project=project)
    daemon.flush()
    with Tab(browser, daemon, project, locale=locale) as tab:
        page = tab.show("memories", tier="project", type="world")
        for word, badge in zip(("typed", "copied", "saved", "posted"), badges, strict=True):
            expect(page.locator("main button.memory", has_text=word).locator(".badge")).to_have_text(badge)


def test_a_correction_on_the_page_is_the_persons(daemon, project, tab):
    daemon.call("retain", content="The ferry leaves at six.", project=project, author="agent")
    daemon.flush()
    page = tab.show("memories", tier="project", type="world")
    page.locator("main button.memory").click()
    tab.press("Correct")
    page.locator("dialog [name=content]").fill("The ferry leaves at seven.")
    page.locator("dialog [name=reason]").fill("Misheard")
    tab.press("Confirm")
    expect(page.locator("dialog .subject .badge")).to_have_text("User")
