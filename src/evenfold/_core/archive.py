"""The container of models and records: a zip of one JSON document and `.npy` arrays.

Reading one runs no code from it, and allocates no more than it holds.
"""

import io
import json
import math
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.lib import format as npy

from evenfold._core import limits
from evenfold._core.codec import Reader, TaggedUnion, UnknownPartError, Writer, require
from evenfold._core.files import PathLike, replacing, why_failed
from evenfold._core.typing import Array
from evenfold.errors import EvenfoldError, quoted_path, refusal

T = TypeVar("T")
Migration: TypeAlias = Callable[[dict[str, Any], Callable[[str], Array]], dict[str, Any]]

_DTYPES = ("<f8", "<i8", "<i4")
_MOST_FLOATS_PACKED = 100_000  # Long runs of risks hardly shrink, and take long to pack.
# What zipfile, json and NumPy's header parser raise on bytes that are not what they claim to be.
_UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)


class _NewerFormatError(EvenfoldError):
    pass


@dataclass(frozen=True)
class Format(Generic[T]):
    """One kind of file.

    Attributes
    ----------
    noun : str
        What it holds, such as "model". That names its document, and the file in messages.
    contents : type
        The dataclass whose fields are the document's, after `format` and `written_by`.
    check : callable
        Raises an `EvenfoldError` if decoded contents do not hang together.
    migrations : tuple of callable
        The first turns a document of format 1 into one of format 2, and so on. Each is also
        given a way to read an array by its name.
    unions : dict
        For an annotation that several types can stand for, those types.
    """

    noun: str
    contents: type[T]
    check: Callable[[T], None]
    migrations: tuple[Migration, ...] = ()
    unions: Mapping[Any, TaggedUnion] = field(default_factory=dict)

    @property
    def number(self) -> int:
        """The format that this release writes."""
        return len(self.migrations) + 1

    def write(self, contents: T, path: PathLike) -> None:
        """Write a file, atomically. The same contents always give the same bytes."""
        arrays: dict[str, Array] = {}

        def store(array: Array) -> str:
            name = f"arrays/{len(arrays)}.npy"
            arrays[name] = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
            return name

        header = {"format": self.number, "written_by": f"evenfold {version('evenfold')}"}
        document = header | Writer(store, self.unions)(contents, self.contents)
        text = json.dumps(document, indent=1, allow_nan=False)
        with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
            archive.writestr(zipfile.ZipInfo(f"{self.noun}.json"), text, zipfile.ZIP_DEFLATED, 1)
            for name, array in arrays.items():
                content = io.BytesIO()
                npy.write_array(content, array, version=(1, 0), allow_pickle=False)
                long = array.dtype.kind == "f" and array.size > _MOST_FLOATS_PACKED
                packing = zipfile.ZIP_STORED if long else zipfile.ZIP_DEFLATED
                archive.writestr(zipfile.ZipInfo(name), content.getvalue(), packing, 1)

    def is_in(self, file: Path) -> bool:
        """Tell whether a file is of this kind, without reading its contents."""
        with suppress(*_UNREADABLE), zipfile.ZipFile(file) as archive:
            return f"{self.noun}.json" in archive.namelist()
        return False

    def read(self, file: Path) -> T:
        """Read and check a file of this format or of an earlier one."""
        name = quoted_path(file)
        limits.FILE_BYTES.check(file.stat().st_size, f"The file {name}")
        try:
            with zipfile.ZipFile(file) as archive:
                contents = self._decode(archive)
            self.check(contents)
        except _NewerFormatError:
            raise
        except PermissionError as error:
            raise EvenfoldError(f"Cannot read {name}: {why_failed(error)}") from error
        except UnknownPartError as error:
            text = f"{name} is damaged, or is from a later release. {error} Upgrade evenfold."
            raise refusal("unknown_part", text) from error
        except _UNREADABLE as error:
            why = str(error).rstrip(".")
            text = f"{name} is damaged, or is not an evenfold {self.noun}. {why}."
            raise refusal("damaged_file", text) from error
        return contents

    def _decode(self, archive: zipfile.ZipFile) -> T:
        unread = {entry.filename: entry for entry in archive.infolist()}
        limits.UNPACKED_BYTES.check(sum(entry.file_size for entry in unread.values()), "It")

        def take(name: str, *, again: bool = False) -> bytes:
            # Each entry is read once, so that a small file cannot describe a huge model.
            require(name in unread, f"It lacks {name[:40]!r}.")
            entry = unread[name] if again else unread.pop(name)
            usual = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            require(usual, "It is packed in an unknown way.")
            with archive.open(entry) as stream:
                return stream.read(entry.file_size + 1)

        document = json.loads(take(f"{self.noun}.json"))
        found = document.pop("format", None) if isinstance(document, dict) else None
        if type(found) is not int or found < 1:
            raise EvenfoldError("It states no known format.")
        if found > self.number:
            raise _NewerFormatError(
                f"{archive.filename!r} is a {self.noun} of format {found}, and this release reads "
                f"formats up to {self.number}. Upgrade evenfold."
            )
        require(isinstance(document.pop("written_by", None), str), "It names no release.")
        for migrate in self.migrations[found - 1 :]:
            document = migrate(document, lambda name: _array(take(name, again=True)))
        contents: T = Reader(lambda name: _array(take(name)), self.unions)(document, self.contents)
        return contents


def _array(content: bytes) -> Array:
    # Not `np.load`, which allocates what the header claims before it has seen the data.
    stream = io.BytesIO(content)
    require(npy.read_magic(stream) == (1, 0), "An array is of an unknown version.")
    shape, column_major, dtype = npy.read_array_header_1_0(stream)
    require(dtype.str in _DTYPES and not column_major, "An array is of an unknown type.")
    values = np.frombuffer(content, dtype, offset=stream.tell())
    require(len(values) == math.prod(shape), "An array is not of the size that it states.")
    return values.astype(dtype.newbyteorder("=")).reshape(shape)
