"""Real repositories."""

import os
import subprocess
import uuid


def git(folder, *words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-C", folder, *identity, *words]
    return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout.strip()


def folder(path):
    path.mkdir(parents=True, exist_ok=True)
    return path


def commit(path, *flags):
    git(path, "commit", "--allow-empty", "-m", uuid.uuid4().hex, *flags)
    return path


def point(path, origin):
    """None removes the origin."""
    if git(path, "remote"):
        git(path, "remote", "remove", "origin")
    if origin:
        git(path, "remote", "add", "origin", origin)
    return path


def repository(path, origin=None):
    git(folder(path), "init")
    return point(commit(path), origin)


def clone(source, path, origin=None, *flags):
    """It is as if it came from `origin`, if that is given."""
    git(source, "clone", *flags, f"file://{source}", path)
    return point(path, origin) if origin else path
