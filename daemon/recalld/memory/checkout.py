"""Work out which repository a folder belongs to."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

_GIT_SECONDS = 5
_REMOTE = re.compile(r"(?:[a-z+]+://)?(?:[^/]*@)?(?P<host>[^/:]+)(?::\d+(?=/))?[:/]+(?P<path>.+)")


@dataclass(frozen=True)
class Checkout:
    place: str
    """The main checkout, which subfolders and linked worktrees share. Outside git, the folder itself."""
    origin: str | None = None
    git_directory: Path | None = None

    @property
    def name(self) -> str:
        return Path(self.place).name.lower() or "unknown"

    def root_commit(self) -> str | None:
        """Walks the whole history, so callers keep the answer."""
        if self.git_directory is None:
            return None
        roots = _git(f"--git-dir={self.git_directory}", "rev-list", "--max-parents=0", "--first-parent", "HEAD")
        return roots.split()[-1] if roots else None


def inspect(folder: Path) -> Checkout | None:
    """None if the folder is gone or closed to us.

    The layout is read from the files, since git itself refuses a repository that another user owns.
    """
    try:
        folder = real(folder, strict=True)
        for root in (folder, *folder.parents):
            if own := _git_directory(root):
                return _describe(root, own)
    except OSError:
        return None
    return Checkout(printable(folder))


def real(path: Path, *, strict: bool = False) -> Path:
    """`Path.resolve` raises RuntimeError at a loop of links, which callers would not expect."""
    return Path(os.path.realpath(path, strict=strict))


def printable(path: Path) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def normalise_origin(url: str) -> str:
    """One spelling for the SSH and HTTPS addresses of a repository, without credentials."""
    url = url.strip().removeprefix("file://")
    if not url.startswith(("/", ".")) and (remote := _REMOTE.fullmatch(url.lower())):
        url = f"{remote['host']}/{remote['path']}"
    return url.rstrip("/").removesuffix(".git").rstrip("/")


def _git_directory(root: Path) -> Path | None:
    entry = root / ".git"
    if entry.is_file():
        entry = root / _read_path(entry).removeprefix("gitdir:").strip()
    return real(entry) if (entry / "HEAD").is_file() else None


def _describe(root: Path, own: Path) -> Checkout:
    linked = (own / "commondir").is_file()
    common = real(own / _read_path(own / "commondir")) if linked else own
    if common.name == ".git":
        place = common.parent
    elif linked or common.name == ".bare":
        place = common
    else:
        place = root
    url = _git("config", "--file", str(common / "config"), "--get", "remote.origin.url")
    if url and url.startswith("."):
        url = printable(real(place / url))
    return Checkout(printable(place), normalise_origin(url) if url else None, common)


def _read_path(file: Path) -> str:
    with file.open("rb") as stream:
        return os.fsdecode(stream.read(4096)).replace("\0", "").strip()


def _git(*arguments: str) -> str | None:
    try:
        done = subprocess.run(
            ["git", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
            check=True,
            cwd="/",
            env={"PATH": os.environ.get("PATH", os.defpath)},
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="backslashreplace").strip()
