"""A daemon that an adapter starts."""

from contextlib import contextmanager, suppress

from recalld.client import ClientError


@contextmanager
def started_on_demand(daemon):
    """For a daemon that is down. Whichever one an adapter starts is stopped at the end."""
    installed = daemon.cli("install", "on-demand")
    assert installed.returncode == 0, installed.stderr
    try:
        yield
    finally:
        stopped = daemon.cli("stop")
        assert stopped.returncode == 0, stopped.stderr


def is_up(daemon):
    with suppress(ClientError):
        return bool(daemon.status())
    return False
