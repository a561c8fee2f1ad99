"""The decorator that compiles a function with Numba.

Kernels release the GIL and are run in parallel by `threads`. Numba's own `prange` is not used:
under OpenMP it kills forked children, and under workqueue it aborts when called from threads.

A kernel may call the kernels of its own folder only, since its cache is keyed by their source.
"""

import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numba
from llvmlite import ir
from numba.core import caching, event

F = TypeVar("F", bound=Callable[..., Any])

# Options for kernels that allocate nothing. They can do without reference counts, which are atomic,
# and which at every call and slice would cost more than the work of an inner loop.
BORROWING: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True}
# For kernels that only other kernels may call. A wrapper for Python doubles the time to compile.
INNER: dict[str, Any] = BORROWING | {"no_cpython_wrapper": True}
INLINED: dict[str, Any] = INNER | {"forceinline": True}


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(**options: Any) -> Callable[[F], F]: ...
def kernel(function: F | None = None, /, **options: Any) -> Any:
    """Compile `function` on first use, and keep the machine code on disk where that is possible."""
    if function is None:
        return partial(kernel, **options)
    # Numba names cache files after the function, and would not notice a change to a callee.
    function.__qualname__ += f"_{_folder_digest(Path(function.__code__.co_filename).parent):08x}"
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # Neither the installation nor the home folder is writable.
        compiled._cache = _DispensableCache(function)
    return cast(F, compiled)


def repeated(builder: Any, value: Any, lanes: int) -> Any:
    """Emit, for an intrinsic, a vector that has one value in all its lanes."""
    single = builder.insert_element(
        ir.VectorType(value.type, lanes)(None), value, ir.IntType(32)(0)
    )
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), lanes)(None))


def awaits_caching(function: Any) -> bool:
    """Whether a kernel has yet to be compiled, and would then be kept for other processes."""
    if function.signatures or not isinstance(function._cache, _DispensableCache):
        return False
    with suppress(Exception):
        return not function._cache._cache_file._load_index()
    return True


@cache
def announce_compiling(package: str) -> None:
    """Explain the pause, once for each package whose kernels are compiled."""
    message = "Compiling evenfold.%s for this machine; later runs reuse the result."
    logging.getLogger("evenfold").warning(message, package)


class _DispensableCache(caching.FunctionCache):
    """A cache whose faults cost a compilation and no more. Numba's own raises them at the call.

    Unpickling a damaged file can raise almost anything.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(Exception):
            return super().load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        for _ in range(2):
            with suppress(Exception):
                super().save_overload(sig, data)
                return
            # Either the index is damaged, or it now names a file that could not be written.
            with suppress(OSError):
                self.flush()


@cache
def _folder_digest(folder: Path) -> int:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return zlib.crc32(b"".join(source for source in sources if b"\n@kernel" in source))


class _CompileNotice(event.Listener):
    def on_start(self, started: Any) -> None:
        library, _, module = started.data["dispatcher"].py_func.__module__.partition(".")
        if library == "evenfold":
            announce_compiling(module.partition(".")[0])

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
