"""The timeline of sessions, and one session's threads."""

from playwright.sync_api import expect

from tests.peers.browser.chromium import settled
from tests.support.daemon import turn

MARKUP = "<img src=x onerror=alert(1)>"
ASKED = f"The checkout total is a cent off. Fix it. {MARKUP}"
ANSWER = "Each line was **rounded** before the sum. " + "The invoice reads the same total. " * 20 + "The tests pass."


def test_a_session_opens_by_keyboard_with_its_work_and_outlives_a_reload(tab, daemon, project):
    events = turn("checkout", 1, ASKED, ANSWER, project=project, branch="fix/cents")
    commands = [{"command": f"pytest {MARKUP}", "ok": False}, {"command": "make \u202etest " + "x" * 400, "ok": True}]
    events[-2] |= {"files": ["src/cart.py"], "commands": commands}
    daemon.call("events", events)
    daemon.tell("Find all rounding.", "It is in two files.", session="helper", parent="checkout", project=project)
    page = tab.show("sessions")
    page.set_viewport_size({"width": 360, "height": 700})
    listed = page.locator(".timeline a")
    expect(listed).to_contain_text([ASKED])
    tab.tab_to(listed)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=ASKED)).to_be_focused()
    page.go_back()
    expect(listed).to_be_focused()
    page.go_forward()
    page.reload()
    expect(page.get_by_role("list", name="Files")).to_have_text("src/cart.py")
    expect(page.locator(".command")).to_contain_text([f"Failedpytest {MARKUP}", "Workedmake \ufffdtest"])
    page.get_by_text("Whole messages").click()
    expect(page.locator(".markdown strong")).to_have_text("rounded")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth") and not page.locator("main img").count()
    page.get_by_role("button", name="Open memory").first.click()
    expect(page.locator("dialog .subject .text")).to_have_text(ASKED)
    tab.press("Retract")
    page.get_by_label("Reason").fill("A mistake")
    tab.press("Confirm")
    tab.press("Close")
    expect(page.locator(".turn")).not_to_contain_text(ASKED)
    page.get_by_role("link", name="Find all rounding.").click()
    expect(page.locator(".turn .text")).to_have_text(["Find all rounding.", "It is in two files."])


def test_the_timeline_and_a_long_session_are_paged(tab, daemon, project):
    prompts = ["Make the importer's tests pass.", *(f"still failing, attempt {n}" for n in range(52))]
    for number, prompt in enumerate(prompts):
        daemon.call("events", turn("long", number, prompt, project=project, time="2026-03-01T12:00:00Z"))
    for number in range(30):
        said = f"2026-03-0{2 + number // 20}T12:{number:02}:00Z"
        daemon.call("events", turn(f"bug-{number}", 1, f"Fix bug {number}.", project=project, time=said))
    daemon.flush()
    page = tab.show("sessions")
    expect(page.locator(".day h2")).to_have_text(["Tuesday, March 3, 2026", "Monday, March 2, 2026"])
    expect(page.locator(".timeline .text")).to_have_text([f"Fix bug {n}." for n in reversed(range(30))])
    tab.press("Older")
    page.get_by_role("link", name=prompts[0]).click()
    tab.press("Show later turns")
    expect(page.locator(".turn .text")).to_have_text(prompts)
    expect(page.locator(".threads h2")).to_have_text(["Thread 1"])
    expect(page.locator(".turn").nth(50)).to_be_focused()
    page.get_by_role("link", name="All sessions").click()
    expect(settled(page).locator(".day h2")).to_have_text(["Sunday, March 1, 2026"])
