"""Loopback ports for servers that a test starts, stops and starts again."""

import atexit
import socket


def reserved_port():
    """Nothing listens on it, and the system gives it to no other program until the tests end.

    A port that is only found free can go to a mock of another test run while its server is down. On Linux, a server
    that sets SO_REUSEADDR can bind beside a holder that does not listen.
    """
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    atexit.register(holder.close)
    return holder.getsockname()[1]
