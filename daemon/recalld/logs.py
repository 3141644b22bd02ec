"""Structured logs: readable on a terminal, JSON anywhere else."""

import contextlib
import logging
import os
import sys
import traceback
from pathlib import Path
from typing import TextIO, cast

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from recalld.client import background


class _StandardError:
    """Drops a line that cannot be written, since a full disk or a closed pipe must not stop the daemon."""

    def __init__(self, file: Path | None) -> None:
        self._file = file

    def write(self, line: str) -> None:
        with contextlib.suppress(OSError):
            os.write(sys.stderr.fileno(), line.encode(errors="backslashreplace"))
        renew_if_full(self._file)

    def flush(self) -> None:
        """Nothing is buffered."""


def renew_if_full(file: Path | None) -> None:
    """`file` is the one that standard error goes to, where nothing else keeps it from growing."""
    with contextlib.suppress(OSError):
        if file and os.fstat(sys.stderr.fileno()).st_size >= background.LOG_BYTES:
            os.dup2(fresh := background.open_log(str(file)), sys.stderr.fileno())
            os.close(fresh)


def configure_logs(level: str, file: Path | None = None) -> None:
    stream = cast(TextIO, _StandardError(file))
    shared: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _traceback_without_message,
    ]
    renderer: Processor = (
        structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    )
    structlog.configure(
        processors=[*shared, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(stream),
    )
    libraries = logging.StreamHandler(stream)
    foreign = [*shared, _first_line]
    libraries.setFormatter(structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=foreign))
    # Below this level, libraries log payloads.
    logging.basicConfig(level=logging.WARNING, handlers=[libraries], force=True)


def _first_line(_logger: WrappedLogger, _method: str, entry: EventDict) -> EventDict:
    """On further lines, asyncio quotes a failed task's exception and arguments."""
    entry["event"] = str(entry["event"]).partition("\n")[0]
    return entry


def _traceback_without_message(_logger: WrappedLogger, _method: str, entry: EventDict) -> EventDict:
    """An exception's message can quote a conversation; its type and frames cannot."""
    info = entry.pop("exc_info", None)
    error = sys.exception() if info is True else info[1] if isinstance(info, tuple) else info
    if isinstance(error, BaseException):
        entry["error"] = type(error).__name__
        frames = traceback.extract_tb(error.__traceback__)
        entry["traceback"] = [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames]
    return entry
