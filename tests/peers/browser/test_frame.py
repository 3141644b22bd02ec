"""Getting in, and every view in each language and width."""

import pytest
from playwright.sync_api import expect

from tests.peers.browser import showcase
from tests.peers.browser.chromium import Tab, settled

VIEWS = [(view, {}) for view in ("overview", "sessions", "memories", "rules", "why", "settings")] + [
    ("upkeep", {"part": part}) for part in ("duplicates", "audit", "operations", "models", "pages", "notes")
]


def tour(tab):
    """The text of every view, with its folds open."""
    text = ""
    for view, state in VIEWS:
        page = tab.show(view, **state)
        for fold in page.locator("summary").all():
            fold.click()
        expect(settled(page).get_by_role("alert")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), view
        text += page.locator("body").inner_text()
    assert not any(slip in text for slip in ("undefined", "NaN", "[object", "Invalid Date"))
    return text


@pytest.fixture(scope="module")
def filled(daemon):
    return showcase.fill(daemon)


def test_every_view_of_an_empty_store_says_so(browser, make_daemon):
    with Tab(browser, make_daemon().start(), None, viewport={"width": 360, "height": 700}) as tab:
        text = tour(tab)
    assert "Nothing is remembered here yet" in text and "no nightly run yet" in text
    assert "No session is stored here yet" in text


def test_every_view_of_a_full_store_fits_a_phone_and_speaks_chinese(browser, filled):
    options = {"locale": "zh-CN", "color_scheme": "dark", "viewport": {"width": 360, "height": 700}}
    with Tab(browser, filled, "shop", **options) as tab:
        text = tour(tab)
        assert all(
            part in text for part in ("记忆运行正常", "支付回调必须先验证签名", "关键词", "陈旧的事实", "已注入")
        )
        tab.page.get_by_role("button", name="English").click()
        expect(tab.page.locator("h1")).to_have_text("Upkeep")


def test_the_chosen_project_decides_what_shows(browser, filled):
    with Tab(browser, filled, "shop") as tab:
        page = tab.show("memories", type="world")
        expect(page.locator("#project option")).to_have_text(["All projects", "shop", "blog"])
        expect(page.get_by_text("Hugo")).to_have_count(0)
        page.locator("#project").select_option("blog")
        expect(page.get_by_text("Hugo").first).to_be_visible()
        expect(page.get_by_text("staging")).to_have_count(0)


def test_without_the_token_there_is_no_data(browser, filled):
    with Tab(browser, filled, "shop") as tab:
        page, locked = tab.page, tab.page.get_by_text("This page needs its token")
        page.goto(f"{tab.origin}#view=memories")
        expect(locked).to_be_visible()
        assert not [url for url in tab.requests if "/v1/" in url]
        with page.expect_response("**/v1/projects/labels") as reply:
            page.goto(f"{tab.origin}#view=memories&token=猜")
        assert reply.value.status == 401
        expect(locked).to_be_visible()
        page.goto(tab.opened["single_use_url"])
        expect(page.locator("h1")).to_have_text("Memory is healthy")
        assert "ticket" not in page.url and tab.was_refused(401)
        page.evaluate("sessionStorage.clear()")
        page.goto(tab.opened["single_use_url"])
        expect(locked).to_be_visible()
        assert tab.was_refused(401) and "shop" not in page.locator("body").inner_text()
