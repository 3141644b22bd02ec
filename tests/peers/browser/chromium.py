"""The Chromium on PATH, kept to loopback, and the dashboard in one of its tabs."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlencode

from playwright.sync_api import sync_playwright

_OFFLINE = ["--no-proxy-server", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "Chromium is not on PATH. .ci/peers/browser installs it."
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=_OFFLINE) as browser:
        yield browser


def settled(page):
    """Wait until every part of the page has its answer."""
    page.locator("main > *").first.wait_for()
    page.locator("[aria-busy=true]").first.wait_for(state="detached")
    return page


class Tab:
    """On leaving, it fails if the page logged an error or a warning, or asked another host for anything."""

    def __init__(self, browser, daemon, project, **options):
        self.opened = daemon.call("ui/open", project=project)
        self.origin = self.opened["url"].partition("#")[0]
        self.page = page = browser.new_page(**{"locale": "en-US", "timezone_id": "UTC"} | options)
        self.complaints, self.requests = [], []
        page.on("console", lambda line: line.type in ("error", "warning") and self.complaints.append(line.text))
        page.on("pageerror", lambda error: self.complaints.append(str(error)))
        page.on("request", lambda request: self.requests.append(request.url))

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.page.context.close()
        if not failure:
            assert self.complaints == []
            assert [url for url in self.requests if not url.startswith(self.origin)] == []

    def show(self, view, **state):
        shown = self.page.query_selector("main > *")
        self.page.goto(f"{self.opened['url']}&{urlencode({'view': view} | state)}")
        if shown:
            shown.wait_for_element_state("hidden")
        return settled(self.page)

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()
        settled(self.page)

    def tab_to(self, control):
        """With the keyboard alone."""
        control.wait_for()
        for _ in range(80):
            if control.evaluate("control => control === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"Tab does not reach {control}")

    def was_refused(self, status):
        """Chromium logs each refused request as an error."""
        refusals = [line for line in self.complaints if f"status of {status}" in line]
        self.complaints[:] = [line for line in self.complaints if line not in refusals]
        return bool(refusals)
