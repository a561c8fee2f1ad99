"""The model file: a zip of one JSON document and `.npy` arrays. Loading it runs no code from it."""

import io
import json
import math
import tokenize
import zipfile
import zlib
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from evenfold._core import limits
from evenfold._core.files import PathLike, replacing
from evenfold._core.typing import Array, Floats
from evenfold.errors import EvenfoldError
from evenfold.model.file.checks import check_model, require
from evenfold.model.file.document import from_document, to_document
from evenfold.model.model import Model

FORMAT = 1

_DOCUMENT = "model.json"
_DTYPES = ("<f8", "<i8", "<i4")
_PROBE_ROWS = 16
_PROBE_TOLERANCE = 1e-7
# What zipfile, json and NumPy's header parser raise on bytes that are not what they claim to be.
_UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    EOFError,
    OSError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)


@dataclass(frozen=True)
class _Contents:
    format: int
    written_by: str
    model: Model
    probe_rows: Floats
    probe_risks: Floats


class _NewerFormatError(EvenfoldError):
    pass


def save_model(model: Model, path: PathLike) -> None:
    """Write a model file, atomically. The same model always gives the same bytes."""
    entries: dict[str, bytes] = {}

    def store(array: Array) -> str:
        name, content = f"arrays/{len(entries)}.npy", io.BytesIO()
        little_endian = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        npy.write_array(content, little_endian, version=(1, 0), allow_pickle=False)
        entries[name] = content.getvalue()
        return name

    probes = _made_up_rows(model)
    contents = _Contents(
        FORMAT, f"evenfold {version('evenfold')}", model, probes, model.risks(probes)
    )
    document = json.dumps(to_document(contents, _Contents, store), indent=1, allow_nan=False)
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in {_DOCUMENT: document.encode(), **entries}.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)


def load_model(path: PathLike) -> Model:
    """Read a model file, and check that it still gives the risks that it gave when it was saved.

    Raises
    ------
    EvenfoldError
        If the file is missing, damaged, or of a newer format than this release reads.
    """
    file = Path(path)
    if not file.is_file():
        inside = f" Did you mean {str(file / 'model.evenfold')!r}?" if file.is_dir() else ""
        raise EvenfoldError(f"There is no model file {str(file)!r}.{inside}")
    limits.FILE_BYTES.check(file.stat().st_size, f"The file {str(file)!r}")
    try:
        with zipfile.ZipFile(file) as archive:
            contents = _read(archive)
        check_model(contents.model)
        _probe(contents)
    except _NewerFormatError:
        raise
    except _UNREADABLE as error:
        raise EvenfoldError(
            f"{str(file)!r} is damaged, or is not an evenfold model. {str(error).rstrip('.')}."
        ) from error
    return contents.model


def _read(archive: zipfile.ZipFile) -> _Contents:
    unread = {entry.filename: entry for entry in archive.infolist()}
    limits.UNPACKED_BYTES.check(sum(entry.file_size for entry in unread.values()), "It")

    def take(name: str) -> bytes:
        # Each entry is read once, so that a small file cannot describe a huge model.
        require(name in unread, f"It lacks {name[:40]!r}.")
        entry = unread.pop(name)
        require(entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "Odd packing.")
        with archive.open(entry) as stream:
            return stream.read(entry.file_size + 1)

    document = json.loads(take(_DOCUMENT))
    found = document.get("format") if isinstance(document, dict) else None
    if isinstance(found, int) and found > FORMAT:
        raise _NewerFormatError(
            f"{archive.filename!r} is a model of format {found}, and this release reads formats up "
            f"to {FORMAT}. Upgrade evenfold."
        )
    require(found == FORMAT, "It states no known format.")
    contents: _Contents = from_document(document, _Contents, lambda name: _array(take(name)))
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


def _probe(contents: _Contents) -> None:
    model, rows, saved = contents.model, contents.probe_rows, contents.probe_risks
    require(
        rows.shape == (_PROBE_ROWS, len(model.profiles))
        and saved.shape == (_PROBE_ROWS, len(model.labels)),
        "Its probe rows do not fit it.",
    )
    with np.errstate(all="ignore"):
        risks = model.risks(rows)
        require(
            (np.abs(risks - saved) <= _PROBE_TOLERANCE).all()
            and (risks >= 0).all()
            and np.allclose(risks.sum(axis=1), 1),
            "It no longer gives its probe rows the risks that it gave them when saved.",
        )


def _made_up_rows(model: Model) -> Floats:
    """Draw encoded rows from the columns' summaries, so that no patient's row is stored."""
    rng = np.random.default_rng(0)
    rows = np.column_stack(
        [
            rng.integers(len(profile.shares), size=_PROBE_ROWS).astype(float)
            if profile.shares
            else rng.normal(profile.mean, profile.sd, _PROBE_ROWS)
            for profile in model.profiles
        ]
    )
    return np.where(rng.random(rows.shape) < 0.1, np.nan, rows)
