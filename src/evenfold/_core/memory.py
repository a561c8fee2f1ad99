"""Giving freed memory back between the steps of a large job."""

import ctypes
import gc
import platform

_LARGE = 5_000_000  # Cells. With fewer, it would take longer than it is worth.


def release_memory(cells: int) -> None:
    """After work on a table of so many cells, return to the system what is no longer used.

    The GNU allocator keeps what each thread has freed, and the next step could not use it.
    """
    if cells >= _LARGE:
        gc.collect()
        if platform.libc_ver()[0] == "glibc":
            ctypes.CDLL(None).malloc_trim(0)
