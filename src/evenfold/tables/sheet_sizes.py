"""Measuring a workbook before it is opened."""

import zipfile
from pathlib import Path

from evenfold.limits import UNPACKED_BYTES, Limit

SHEET_CELLS = Limit(100_000_000, "cells between its corners")


def check_workbook(path: Path) -> None:
    """Refuse a workbook that would unpack, or spread out, past the limits."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            UNPACKED_BYTES.check(sum(m.file_size for m in archive.infolist()), "The workbook")
