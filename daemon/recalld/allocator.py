"""Keep glibc's allocator from hoarding freed memory."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
# Above what one batch of the encoder takes, or each batch would fault its pages in again.
_OWN_MAPPING_BYTES = 4 * 2**20
_SPARE_BYTES = 16 * 2**20


def share_one_heap() -> None:
    """By default each of the daemon's threads keeps its own peak, up to 64 MB. Call it before they start."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, _OWN_MAPPING_BYTES)
        mallopt(_M_TRIM_THRESHOLD, _SPARE_BYTES)


def give_back() -> None:
    """Return the free pages from the middle of the heap, which a long job leaves behind. It takes some milliseconds."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
