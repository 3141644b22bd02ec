"""Start `recalld` by forking a server that has imported it, since importing costs more than most tests do.

The result is a real process. Whatever a fork could not honour gets the real executable.
"""

import atexit
import json
import os
import resource
import select
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

SERVER = Path(__file__).with_name("fork_server.py")
# What nothing reads while it is imported, as with the settings. test_forks.py holds that.
READ_LATE = ("RECALLD_", "HOME", "PATH", "TZ", "XDG_", "HF_ENDPOINT")
SERVER_ENV = {"COLUMNS": "200"}
# These import much of the daemon, so they are forked from its server. test_forks.py also gives each a true start.
HEAVY_COMMANDS = {"backfill", "backup", "doctor", "import", "run"}
_LONGEST_REQUEST = 2**16
_servers = {}
_starting = threading.Lock()


def start(command, lane, *, env, stdout, stderr, **options):
    """As `subprocess.Popen`, for a daemon. Processes of different lanes differ in their hash seeds."""
    if options.keys() <= {"cwd"} and (request := _request(command, env, options.get("cwd"))):
        with Path(os.devnull).open() as stdin:
            return Forked(_server("daemon", lane), request, stdin, stdout, stderr)
    return subprocess.Popen(command, env=env, stdout=stdout, stderr=stderr, **options)


def run(command, lane, *, env, cwd, timeout, check=False, **options):
    """As `subprocess.run`."""
    is_plain = options | {"input": None} == {"capture_output": True, "text": True, "input": None}
    if not (is_plain and (request := _request(command, env, cwd))):
        return subprocess.run(command, env=env, cwd=cwd, timeout=timeout, check=check, **options)
    server = _server("daemon" if HEAVY_COMMANDS.intersection(command[1:2]) else "command", lane)
    done = subprocess.CompletedProcess(command, *_converse(server, request, options.get("input"), timeout))
    if check:
        done.check_returncode()
    return done


class Forked:
    """The part of `subprocess.Popen` that tests use."""

    def __init__(self, server, request, *streams):
        self.args, self.returncode = request["argv"], None
        self._reading = threading.Lock()
        self._line, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._line.send(json.dumps(request).encode())
            socket.send_fds(server, [b"."], [each.fileno() for each in (theirs, *streams)])
        self.pid = self._hear()

    def poll(self):
        with self._reading:
            if self.returncode is None and self._has_ended(0):
                self.returncode = self._hear()
        return self.returncode

    def wait(self, timeout=None):
        if not self._has_ended(timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def __del__(self):
        self._line.close()

    def _has_ended(self, seconds):
        (poller := select.poll()).register(self._line, select.POLLIN)
        return bool(poller.poll(seconds and seconds * 1000))

    def _hear(self):
        """The server tells the process id, and later the exit status."""
        try:
            said = self._line.recv(16)
        except ConnectionResetError:  # Raised once, if the child was killed before it read its request.
            said = self._line.recv(16)
        assert said, "the fork server has ended: see the standard error of the first test that failed"
        return int(said)


def _request(command, env, cwd):
    """None if a fork would differ from a true start."""
    if env is None or {name: env[name] for name in env if not name.startswith(READ_LATE)} != SERVER_ENV:
        return None
    request = {
        "argv": [os.fspath(word) for word in command],
        "env": {name: os.fspath(value) for name, value in env.items()},
        "cwd": str(Path(cwd or ".").absolute()),
        "open_files": resource.getrlimit(resource.RLIMIT_NOFILE),
    }
    return request if len(json.dumps(request)) < _LONGEST_REQUEST else None


def _server(kind, lane):
    with _starting:
        if (kind, lane) not in _servers:
            ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            command = [sys.executable, "-P", SERVER, kind]
            with theirs:  # Its own streams are no files, so that Python takes a child's for pipes too.
                process = subprocess.Popen(command, env=SERVER_ENV, stdin=theirs, stdout=theirs)
            atexit.register(_end, process, ours)
            _servers[kind, lane] = ours
        return _servers[kind, lane]


def _end(process, requests):
    requests.close()
    process.wait()


def _converse(server, request, text, timeout):
    """The exit status, and what the command wrote to each stream."""
    with ExitStack() as closing, ThreadPoolExecutor(3) as pool:
        (stdin, feed), (out, stdout), (err, stderr) = (_pipe(closing) for _ in range(3))
        with stdin, stdout, stderr:
            process = Forked(server, request, stdin, stdout, stderr)
        pool.submit(_feed, feed, text or "")
        written = [pool.submit(stream.read) for stream in (out, err)]
        try:
            return process.wait(timeout), *(each.result() for each in written)
        finally:
            process.kill()


def _pipe(closing):
    return [closing.enter_context(os.fdopen(end, mode)) for end, mode in zip(os.pipe(), "rw", strict=True)]


def _feed(stream, text):
    with suppress(BrokenPipeError), stream:
        stream.write(text)
