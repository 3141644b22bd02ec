"""The paths of the home, the settings and the model cache, and the names of what the home holds."""

import os
import zlib

API_SOCKET = "api.sock"
BUS_SOCKET = "bus.sock"
SPOOL = "spool"
NOTES = "notes"
MARKS = "marks"
KEPT_OUT = "kept-out"
LOCK = "daemon.lock"
LOG = "daemon.log"
ON_DEMAND = "on-demand.json"
# Hooks allow a prompt more time while this file is in the home.
REMOTE_MARKER = "remote"


def home() -> str:
    return _chosen_home() or _xdg("XDG_DATA_HOME", "~/.local/share")


def config_file() -> str:
    return os.path.join(_chosen_home() or _xdg("XDG_CONFIG_HOME", "~/.config"), "config.yaml")


def model_cache() -> str:
    return os.path.join(_xdg("XDG_CACHE_HOME", "~/.cache"), "models")


def named_by(variable: str, usual: str) -> str:
    """A harness's folder, which a variable can move."""
    return os.path.expanduser(os.environ.get(variable, "").strip() or usual)


def mark(home: str, harness: str, session: str) -> str:
    """Without a suffix, the path of the files in which hooks keep what they know of a session."""
    return os.path.join(home, MARKS, f"{harness}-{zlib.crc32(str(session).encode(errors='replace')):08x}")


def write_mark(file: str, text: str) -> None:
    """Whole, since another hook may be reading it."""
    folder = os.path.dirname(file)
    make_home(os.path.dirname(folder))
    os.makedirs(folder, mode=0o700, exist_ok=True)
    draft = f"{file}.{os.getpid()}"
    with open(draft, "w", encoding="ascii") as stream:
        stream.write(text)
    os.rename(draft, file)


def make_home(path: str) -> None:
    """Create the home if need be, and close it to other users."""
    os.makedirs(path, mode=0o700, exist_ok=True)
    if os.stat(path).st_mode & 0o077:
        os.chmod(path, 0o700)


def _chosen_home() -> str | None:
    chosen = os.environ.get("RECALLD_HOME")
    return os.path.abspath(os.path.expanduser(chosen)) if chosen else None


def _xdg(variable: str, default: str) -> str:
    base = os.environ.get(variable, "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser(default), "recalld")
