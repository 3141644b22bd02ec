"""Adapters give up on a prompt's memories after 2 s, which a loaded machine can miss."""


def patient(daemon):
    """Start a daemon whose prompts wait as long as they would for a server."""
    (daemon.start().home / "remote").touch()
    return daemon
