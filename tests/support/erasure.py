"""Look for text in a home."""

from datetime import datetime, timedelta

SECRET = "zqxjkvbw"  # No stemmer changes it.
EARLIER = (datetime.now().astimezone() - timedelta(days=2)).isoformat()


def traces(daemon, word=SECRET):
    """The files of the home, and the log, that hold the word."""
    files = [file for file in daemon.files_holding(word) if daemon.home in file.parents or file == daemon.log]
    return sorted(str(file.relative_to(daemon.root)) for file in files)


def forget(daemon, **target):
    return daemon.call("forget", confirm=True, **target)


def kept(daemon, project):
    daemon.flush()
    select = "SELECT text FROM memories JOIN projects ON projects.id = project WHERE label = ? AND type != ? ORDER BY 1"
    return [text for (text,) in daemon.sql(select, project, "observation")]


def write_notes(daemon, label, text):
    file = daemon.home / "notes" / "projects" / f"{label}.md"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())
    return file
