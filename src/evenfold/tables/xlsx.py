"""What calamine does not tell of a sheet: stray far cells, unsaved formulas and hidden rows."""

import io
import re
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from html import unescape
from itertools import pairwise
from pathlib import PurePosixPath

from evenfold.errors import EvenfoldError

_CELL = rb'<(?:\w+:)?c\b[^>]*?\br="([A-Z]{1,3})([0-9]{1,7})"[^>]*(?<!/)>'
_FILLED = re.compile(rb"%s.*?</(?:\w+:)?c>" % _CELL, re.DOTALL)
_NO_RESULT = rb"<(?:\w+:)?v ?/>|<(?:\w+:)?v></(?:\w+:)?v>"
_FORMULA = rb"<(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</(?:\w+:)?f>)"
_UNSAVED = re.compile(rb"%s\s*%s\s*(?:%s)?\s*</" % (_CELL, _FORMULA, _NO_RESULT))
_HIDDEN = re.compile(rb'<(?:\w+:)?(row|col) [^>]*hidden="(?:1|true)"')
_COLUMN = re.compile(rb' r="([A-Z]{2,3})[0-9]')
_ROW = re.compile(rb' r="[A-Z]*([0-9]{1,7})"')
_SMALL_AREA = 1_000_000
_FAR_ROWS, _FAR_COLUMNS = 1000, 50
_MOST_STRAYS = 100


@dataclass
class Sheet:
    """A sheet's XML, and the name of the archive's member that holds it."""

    member: str
    xml: bytes

    def hidden(self) -> set[str]:
        """Say whether "rows" or "columns" are hidden."""
        found = _HIDDEN.findall(self.xml) if b'hidden="' in self.xml else []
        return {"rows" if kind == b"row" else "columns" for kind in found}

    def unsaved(self) -> list[tuple[int, int]]:
        """Return the row and column, from 0, of each formula that has no result."""
        if not any(end in self.xml for end in (b"</f>", b":f>")):
            return []
        # A formula of the type "str" may have the empty text for its result.
        return [_place(cell) for cell in _UNSAVED.finditer(self.xml) if b't="str"' not in cell[0]]

    def drop_strays(self) -> list[str]:
        """Remove and name the few cells so far from the rest that the sheet would fill memory."""
        last = _ROW.match(self.xml, max(0, self.xml.rfind(b' r="')))
        width = max(map(_column, set(_COLUMN.findall(self.xml))), default=25) + 1
        if not last or int(last[1]) * width <= max(_SMALL_AREA, len(self.xml)):
            return []
        cells = [(*_place(cell), cell) for cell in _FILLED.finditer(self.xml)]
        rows = _near((row for row, _, _ in cells), _FAR_ROWS)
        columns = _near((column for _, column, _ in cells), _FAR_COLUMNS)
        strays = [cell for row, column, cell in cells if row > rows or column > columns]
        if len(strays) > min(_MOST_STRAYS, len(cells) / 2):
            raise EvenfoldError("The sheet has blocks of cells far apart. Keep only the table.")
        for cell in reversed(strays):
            self.xml = self.xml[: cell.start()] + self.xml[cell.end() :]
        return [(cell[1] + cell[2]).decode() for cell in strays]


def sheets(archive: zipfile.ZipFile) -> dict[str, Sheet]:
    """Return the worksheets by name. A workbook of another format has none."""
    members = archive.namelist()
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(members):
        return {}
    links = _elements(archive.read("xl/_rels/workbook.xml.rels"), "Relationship")
    targets = {link["Id"]: str(PurePosixPath("/xl", link["Target"]))[1:] for link in links}
    return {
        sheet["name"]: Sheet(member, archive.read(member))
        for sheet in _elements(archive.read("xl/workbook.xml"), "sheet")
        if (member := targets.get(sheet.get("id", ""), "")) in members
    }


def repacked(archive: zipfile.ZipFile, changed: Iterable[Sheet]) -> io.BytesIO:
    """Return a copy of a workbook, in memory, with these sheets in place of its own."""
    xml = {sheet.member: sheet.xml for sheet in changed}
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as copy:
        for member in archive.namelist():
            copy.writestr(member, xml.get(member) or archive.read(member))
    stream.seek(0)
    return stream


def _elements(xml: bytes, tag: str) -> list[dict[str, str]]:
    found = re.findall(rf"<(?:\w+:)?{tag}\s([^<]*)>", xml.decode(errors="replace"))
    pairs = (re.findall(r"""\b(\w+)=(["'])(.*?)\2""", attributes) for attributes in found)
    return [{key: unescape(value) for key, _, value in attributes} for attributes in pairs]


def _column(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0) - 1


def _place(cell: re.Match[bytes]) -> tuple[int, int]:
    return int(cell[2]) - 1, _column(cell[1])


def _near(positions: Iterable[int], far: int) -> int:
    """Return the last position before the first wide missing value."""
    ordered = sorted(set(positions))
    return next((a for a, b in pairwise(ordered) if b - a > far), max(ordered, default=0))
