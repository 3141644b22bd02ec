"""A program that imports recalld once, then forks a `recalld` command for each request. See forks.py.

Its standard input is a socket. A request on it is four descriptors: a line to the caller, and the command's streams.
"""

import gc
import json
import os
import resource
import signal
import socket
import sys
import time
from contextlib import suppress

from recalld.cli.main import application, main

lines = {}  # By process id.


def preload(kind):
    """Most commands get only what every command imports, so that their own imports run as at a true start."""
    gc.disable()
    application()
    if kind == "daemon":
        import recalld.app.lifetime  # noqa: F401
        from recalld.actions.base import all_actions

        all_actions()
    gc.freeze()  # Or each child's collector would copy every page.
    gc.enable()


def serve():
    """Returns only in a child, with its descriptors. The server ends with its caller, and takes its children along."""
    requests = socket.socket(fileno=os.dup(0))
    signal.signal(signal.SIGCHLD, report_exits)
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])  # Until the child is listed.
        if not (pid := os.fork()):
            requests.close()
            return descriptors
        lines[pid], *streams = descriptors
        tell(lines[pid], pid)
        for stream in streams:
            os.close(stream)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for pid in lines:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    os._exit(0)


def report_exits(*_):
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            tell(line := lines.pop(ended[0]), os.waitstatus_to_exitcode(ended[1]))
            os.close(line)


def tell(line, number):
    with suppress(ConnectionError):
        os.write(line, str(number).encode())


def become(line, *streams):
    """Leave the server's state for that of a process which the caller started."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
    request = json.loads(os.read(line, 2**20))
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    for descriptor in (line, *streams, *lines.values()):
        os.close(descriptor)
    resource.setrlimit(resource.RLIMIT_NOFILE, request["open_files"])
    os.chdir(request["cwd"])
    os.environ.update(request["env"])
    time.tzset()
    sys.argv = request["argv"]


if __name__ == "__main__":
    preload(sys.argv[1])
    become(*serve())
    main()
