"""A program written against a release keeps working. docs/compatibility.md says when the snapshot may change."""

import pytest

from tests.promises.surface import SNAPSHOT, breaks, surface

RELEASED = SNAPSHOT.read_text().splitlines()


def test_nothing_released_is_dropped_or_newly_required():
    assert breaks(RELEASED, surface()) == []


def test_the_snapshot_holds_all_that_is_public():
    assert set(surface()) <= set(RELEASED), "Run `make generated`, or mark what is new as internal."


@pytest.mark.parametrize(
    "line",
    [
        "route POST /v1/recall takes .scope=project_only",
        "route POST /v1/context gives .memories[].source.event string",
        "route POST /v1/events takes [].role=assistant",
        "tool memory_retain takes .tier=global",
        "command recalld forget takes --containing",
        "settings takes .retain.every_n_turns integer",
        "client Client.recall takes query at 1",
    ],
)
def test_a_loss_is_noticed(line):
    assert breaks(RELEASED, set(RELEASED) - {line}) == [f"dropped: {line}"]


def test_a_new_demand_is_noticed_unless_it_is_on_something_new():
    demands = [
        "route POST /v1/recall requires .cwd",
        "route POST /v1/recall requires .new.part",
        "tool new requires .a",
    ]
    assert breaks(RELEASED, RELEASED + demands) == ["new: route POST /v1/recall requires .cwd"]
