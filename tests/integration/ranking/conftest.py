"""One daemon with the real encoder serves all of these; each test has a project of its own."""

import itertools
import re

import pytest

from tests.support.daemon import turn
from tests.support.labels import without_opening
from tests.support.shared import shared_daemon

NUMBERS = itertools.count()
CHATTER = [
    ("rename the helper module", "Renamed it in nine files."),
    ("why is the build slow", "The cache was cold after the upgrade of the image."),
    ("首页的图片有点糊", "换成了两倍图，现在清楚了。"),
    ("fix the typo in the readme", "Fixed two of them."),
]


@pytest.fixture(scope="package")
def shared():
    with shared_daemon(semantic=True) as daemon:
        yield daemon


class Project:
    def __init__(self, daemon, label):
        self.daemon, self.label = daemon, label

    def tell(self, *texts, day="2026-03-01", **fields):
        self.daemon.tell(*texts, project=self.label, time=f"{day}T21:00:00+08:00", **fields)

    def texts(self, query, **fields):
        return self.daemon.texts(query, project=self.label, **fields)

    def block(self, prompt, session=None, **fields):
        """Without the entries' ids, and without the opening."""
        text = self.daemon.context(prompt, session, project=self.label, **fields)["text"]
        return re.sub(r", id \w+\]", "]", without_opening(text))


@pytest.fixture
def project(shared):
    project = Project(shared, f"p{next(NUMBERS)}")
    where = {"project": project.label, "time": "2026-02-01T10:00:00Z"}
    shared.call(
        "events", [e for n, texts in enumerate(CHATTER) for e in turn(f"{project.label}-{n}", 1, *texts, **where)]
    )
    return project
