"""Work out which repository a folder belongs to."""

import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from recalld.memory import stamps

_ON_A_BRANCH = "ref: refs/heads/"
_MOST_COMMITS = 30
LOG_SECONDS = 0.25  # A prompt waits for it.
_GIT_SECONDS = 5
_REMOTE = re.compile(r"(?:[a-z+]+://)?(?:[^/]*@)?(?P<host>[^/:]+)(?::\d+(?=/))?[:/]+(?P<path>.+)")


class _NoAnswer(Exception):
    """Git is missing, took too long, or could not read the repository."""


@dataclass(frozen=True)
class Checkout:
    """A repository on a disk, or a folder outside git."""

    place: str
    """The main checkout, which subfolders and linked worktrees share. Outside git, the folder itself."""
    origin: str | None = None
    root_commit: str | None = None
    """None if it is not known, and empty if the history was too long to walk."""
    is_git: bool = False
    stamp: str | None = None
    """See `stamps`. A rename keeps it, and a copy or a new repository in the same folder has another."""

    @property
    def name(self) -> str:
        place = Path(self.place)
        return (place.parent if place.name == ".bare" else place).name.strip().lower()[:255] or "unknown"

    def is_origin_of(self, other: "Checkout") -> bool:
        return self.is_git and normalise_origin(self.place) == other.origin


@dataclass(frozen=True)
class Sighting(Checkout):
    """A checkout as it is now. Its root commit is read only on request."""

    git_directory: Path | None = None
    folder_stamp: str | None = None
    origin_is_known: bool = True
    cloned: bool = False

    def walk_to_root(self) -> str | None:
        """Walks the whole history, so callers keep the answer. A shallow clone lacks it, unless its origin is here."""
        if not self._is_shallow():
            return self._walk() if self.is_git else None
        source = inspect(Path(self.origin)) if self.origin and self.origin.startswith("/") else None
        return source._walk() if source and source.is_origin_of(self) and not source._is_shallow() else None

    def _is_shallow(self) -> bool:
        return self.git_directory is not None and os.path.lexists(self.git_directory / "shallow")

    def _walk(self) -> str | None:
        try:
            roots = self._ask("rev-list", "--max-parents=0", "--first-parent", "--ignore-missing", "HEAD", "--")
        except _NoAnswer:
            return ""
        return roots.split()[-1] if roots else None

    def _has_commit(self, commit: str) -> bool:
        try:
            return self._ask("cat-file", "-e", "--end-of-options", commit) is not None
        except _NoAnswer:
            return False

    def with_history(self, before: Checkout | None) -> "Sighting":
        """The history is walked only if what was last seen at this place does not give the root commit."""
        root = before.root_commit if before else None
        if not (before and self._has_history_of(before)):
            root = self.walk_to_root()
        return replace(self, root_commit=root, cloned=self._was_cloned())

    def _has_history_of(self, before: Checkout) -> bool:
        if not (self.is_git and before.is_git and before.origin == self.origin):
            return False
        if before.stamp:
            return before.stamp == self.stamp
        if self.origin and self._is_shallow():  # Its oldest commit was taken for the root.
            return False
        return self._has_commit(before.root_commit) if before.root_commit else True

    def _was_cloned(self) -> bool:
        try:
            log = _read_start(self.git_directory / "logs/HEAD") if self.git_directory else ""
        except OSError:
            return False
        return "\tclone: " in log.partition("\n")[0]

    def _ask(self, *arguments: str) -> str | None:
        return _git(f"--git-dir={self.git_directory}", *arguments)


def inspect(folder: Path) -> Sighting | None:
    """None if the folder is gone or closed to us, or is a worktree whose repository is.

    The layout is read from the files, since git itself refuses a repository that another user owns.
    Git runs only if one of those files has changed since the last look.
    """
    try:
        folder = real(folder, strict=True)
        for root in (folder, *folder.parents):
            if own := _git_directory(root):
                if _covers(root, own, folder):
                    return _describe(root, own)
                break
        return Sighting(printable(folder), stamp=stamps.of_folder(folder))
    except OSError:
        return None


def top_of(folder: Path) -> Path | None:
    """The top of the working tree that the folder is part of."""
    top = next((root for root in (folder, *folder.parents) if os.path.lexists(root / ".git")), None)
    try:
        own = _git_directory(top) if top else None
    except OSError:
        return top
    return None if top and own and not _covers(top, own, folder) else top


def branch_at(folder: str) -> str | None:
    """None outside git, and for a detached checkout."""
    try:
        own = _git_directory(top) if (top := top_of(Path(folder))) else None
        head = _read_start(own / "HEAD") if own else ""
    except OSError:
        return None
    # A repository that keeps its references in tables has a placeholder there.
    is_named = head.startswith(_ON_A_BRANCH) and not head.endswith("/.invalid")
    return printable(Path(head.removeprefix(_ON_A_BRANCH))) if is_named else None


def commit_times(top: Path, paths: Sequence[str], after: float) -> dict[str, list[float]]:
    """For each of the paths that has been committed since then, when those changes were written."""
    try:
        if not (own := _git_directory(top)):
            return {}
        options = f"--max-age={int(after)}", f"--max-count={_MOST_COMMITS}", "--format=%x01%at", "--name-only", "-z"
        command = f"--git-dir={own}", "--literal-pathspecs", "log", "--no-renames", "--no-show-signature", *options
        version = *_version(own / "logs/HEAD"), *_version(own / "index")
        log = _git_once(version, *command, "HEAD", "--", *paths, seconds=LOG_SECONDS) or ""
    except (OSError, _NoAnswer):
        return {}
    times: dict[str, list[float]] = {}
    for commit in log.split("\x01")[1:]:
        written, *changed = (part.strip("\n") for part in commit.split("\0"))
        for path in filter(None, changed) if int(written) > after else ():
            times.setdefault(path, []).append(int(written))
    return times


def holds_home(folder: Path) -> bool:
    """A repository there, such as one of dotfiles, lies around work that has nothing to do with it."""
    return real(Path.home()).is_relative_to(real(folder))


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
    if entry.is_file() and (link := _read_start(entry)).startswith("gitdir:"):
        entry = real(root / link.removeprefix("gitdir:").strip(), strict=True)
    return real(entry) if (entry / "HEAD").is_file() else None


def _covers(root: Path, own: Path, folder: Path) -> bool:
    """A repository at or above the home folder covers only the folders that it has committed.

    A folder of work in which it keeps a hidden file or two, such as `work/.gitconfig`, is not one of them.
    """
    if folder == root or not holds_home(root):
        return True
    path = folder.relative_to(root)
    repository = f"--git-dir={own}"
    try:
        tree = _git_once(_version(own / "index"), repository, "rev-parse", "--verify", "--quiet", f"HEAD:{path}")
        if not tree:
            return False
        return holds_home(folder) or _is_hidden(path.as_posix()) or _has_visible_file(repository, tree)
    except _NoAnswer:
        return False


@lru_cache(maxsize=4096)
def _has_visible_file(repository: str, tree: str) -> bool:
    files = _git(repository, "ls-tree", "--full-tree", "-r", "-z", "--name-only", tree) or ""
    return any(file and not _is_hidden(file) for file in files.split("\0"))


def _is_hidden(path: str) -> bool:
    return "/." in f"/{path}"


def _describe(root: Path, own: Path) -> Sighting:
    linked = (own / "commondir").is_file()
    common = real(own / _read_start(own / "commondir")) if linked else own
    if common.name == ".git":
        place = common.parent
    elif linked or common.name == ".bare":
        place = common
    else:
        place = root
    try:
        origin, known = _origin(common / "config", place), True
    except _NoAnswer:
        origin, known = None, False
    stamp = stamps.of_repository(common)
    return Sighting(printable(place), origin, None, True, stamp, common, stamps.of_folder(place), known)


def _origin(config: Path, place: Path) -> str | None:
    url = _git_once(_version(config), "config", "--file", str(config), "--get", "remote.origin.url")
    if url and (path := url.removeprefix("file://")).startswith(("/", ".")):
        url = printable(real(place / path))
    return normalise_origin(url) if url else None


def _version(file: Path) -> tuple[int, ...]:
    try:
        status = file.stat()
    except FileNotFoundError:
        return ()
    return status.st_ino, status.st_ctime_ns, status.st_size


def _read_start(file: Path) -> str:
    with file.open("rb") as stream:
        return os.fsdecode(stream.read(4096)).replace("\0", "").strip()


@lru_cache(maxsize=4096)
def _git_once(_version_of_input: tuple[int, ...], *arguments: str, seconds: float = _GIT_SECONDS) -> str | None:
    return _git(*arguments, seconds=seconds)


def _git(*arguments: str, seconds: float = _GIT_SECONDS) -> str | None:
    """None if the answer is no."""
    try:
        done = subprocess.run(
            ["git", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
            check=False,
            cwd="/",
            # A partial clone would otherwise ask its server for an object that it lacks.
            env={"PATH": os.environ.get("PATH", os.defpath), "GIT_ALLOW_PROTOCOL": ""},
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise _NoAnswer from error
    if done.returncode not in (0, 1):
        raise _NoAnswer
    return None if done.returncode else done.stdout.decode(errors="backslashreplace").strip()
