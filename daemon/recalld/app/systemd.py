"""Tell systemd how the service is doing. Outside systemd this does nothing."""

import asyncio
import contextlib
import os
import socket


def notify(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.setblocking(False)
            manager.sendto(state.encode(), f"\0{address[1:]}" if address.startswith("@") else address)


async def feed_watchdog() -> None:
    """Runs on the event loop, so that a stalled loop gets the daemon restarted."""
    while microseconds := os.environ.get("WATCHDOG_USEC"):
        notify("WATCHDOG=1")
        await asyncio.sleep(int(microseconds) / 3e6)
