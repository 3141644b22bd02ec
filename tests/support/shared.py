"""A daemon for several tests, since starting one costs more than most tests do."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.daemon import Daemon


@contextmanager
def shared_daemon(config="", **settings):
    with tempfile.TemporaryDirectory(prefix="rd", dir="/tmp") as folder:
        daemon = Daemon(Path(folder).resolve(), **settings)
        if config:  # Otherwise the daemon is left to make its home.
            daemon.configure(config)
        try:
            yield daemon.start()
        finally:
            daemon.kill()


@contextmanager
def changed(daemon, **settings):
    """Other settings for a while, named as for a Daemon."""
    changes = {name.replace("__", "."): value for name, value in settings.items()}
    daemon.call("settings/change", changes=changes)
    try:
        yield daemon
    finally:
        daemon.call("settings/change", changes=dict.fromkeys(changes))
