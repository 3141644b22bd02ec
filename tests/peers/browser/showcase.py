"""A made-up store that fills every view. Run as a module, this draws docs/images/dashboard.png."""

import random
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.peers.browser.chromium import chromium, settled
from tests.support.daemon import Daemon, turn

PICTURE = Path(__file__).parents[3] / "docs/images/dashboard.png"
QUESTION = "Which port does the staging database listen on?"
# Days ago, project, harness, and what was said.
TURNS = [
    (200, "shop", "codex", "We decided to keep prices as integer cents, never floats.", "Order.total is in cents."),
    (40, "shop", "claude-code", "The staging database listens on port 5432.", "I put that in deploy/staging.env."),
    (12, "shop", "claude-code", "Always run the migrations before the integration tests.", "Added to the Makefile."),
    (11, "shop", "codex", "Always run the migrations before the integration tests, please."),
    (9, "shop", "dsh", "支付回调必须先验证签名，再更新订单状态。", "已在 payments/webhook.py 中加入签名校验。"),
    (6, "blog", "codex", "The blog is built with Hugo and deployed from the pages branch."),
    (5, "shop", "codex", "The production database is backed up every night at two."),
    (3, "shop", "claude-code", "The staging database moved to port 5433, since PgBouncer took the old one."),
    (1, "shop", "claude-code", "Why is the checkout test flaky?", "It compared two clocks. I froze time in it."),
]  # fmt: skip
PROMPTS = [
    ("refund-flow", "支付回调要先做什么？"),
    ("refund-flow", "thanks"),
    ("staging-deploy", "Rename the footer component"),
    ("staging-deploy", QUESTION),
]


def fill(daemon):
    for number, (days, project, harness, *texts) in enumerate(TURNS):
        said = (datetime.now(UTC) - timedelta(days=days)).isoformat()
        daemon.call("events", turn(f"{project}-{days}", number, *texts, project=project, harness=harness, time=said))
    daemon.call("retain", content="I prefer short commit messages in the imperative.", tier="global")
    daemon.flush()
    for session, prompt in PROMPTS:
        daemon.context(prompt, session, project="shop")
    shop = {"project": "shop"}
    daemon.call("notes", shop | {"action": "write", "key": "release.day", "content": "Releases go out on Tuesdays."})
    daemon.call("pages", shop | {"action": "create", "name": "Databases", "source_query": "database port and backups"})
    daemon.call("hygiene/nightly", {})
    for ending in "!.":
        daemon.call("retain", shop | {"content": f"Refunds above 500 euros need a second approval{ending}"})
    daemon.flush()
    dice, now = random.Random(1), int(time.time() // 3600)
    for hour in range(now - 29 * 24, now, 7):  # Activity is counted by the clock, so its past has to be written.
        daemon.sql("INSERT OR IGNORE INTO activity VALUES (?, ?, ?)", hour, dice.randint(2, 20), dice.randint(0, 9))
    return daemon


def draw():
    with tempfile.TemporaryDirectory(prefix="rd", dir="/tmp") as root, chromium() as browser:
        daemon = Daemon(root, semantic=True)
        try:
            url = fill(daemon.start()).call("ui/open", project="shop")["url"]
            page = browser.new_page(viewport={"width": 1000, "height": 760})
            page.goto(f"{url}&view=why")
            settled(page).get_by_text(QUESTION).click()
            page.mouse.move(0, 0)
            page.screenshot(path=PICTURE)
        finally:
            daemon.kill()


if __name__ == "__main__":
    draw()
