"""Failures that a user can act on. Each message names the cause and the remedy."""

from typing import Self


class RecalldError(Exception):
    """A failure that a user can act on, with the code and the HTTP status under which the API reports it."""

    status = 500
    code = "internal_error"
    exit_status = 1

    def __init__(self, message: str, *, code: str | None = None, status: int | None = None, **details: object) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.status = status or self.status
        self.details = details

    def reply(self) -> dict[str, object]:
        return {"ok": False, "error": self.code, "message": str(self)} | self.details

    def without_traceback(self) -> Self:
        """Without its frames and cause, which would keep a refused payload in memory until the next collection."""
        self.__context__ = None
        return self.with_traceback(None)


class Unreadable(RecalldError):
    """A request that cannot be parsed."""

    status = 400
    code = "unreadable"


class Forbidden(RecalldError):
    """A request that the settings or the caller's rights do not allow."""

    status = 403
    code = "forbidden"


class NotFound(RecalldError):
    """A request for something that does not exist."""

    status = 404
    code = "not_found"


class TooLarge(RecalldError):
    """A request or a file that is over a limit."""

    status = 413
    code = "too_large"


class Invalid(RecalldError):
    """A request with a value that is not allowed."""

    status = 422
    code = "invalid"


class TryLater(RecalldError):
    """A failure that may pass, so that the same request can be sent again."""

    status = 503
    code = "try_later"


class StorageError(TryLater):
    """A full disk, or a database that is locked or unwritable. Nothing was committed."""

    code = "storage_unavailable"


class SetupError(RecalldError):
    """A fault in a setting, a file or the home, which keeps the daemon or a command from starting."""

    code = "setup_error"


def cause_of(error: BaseException) -> str:
    """Describe a failure for status and logs."""
    if isinstance(error, RecalldError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")
