"""The merged cells of .ods and .xlsb workbooks, which calamine reports only for .xlsx and .xls."""

import struct
import zipfile
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import IO, NamedTuple
from xml.parsers import expat

from fourfold.io.unpack import File, refusing_damage

_ODS = "urn:oasis:names:tc:opendocument:xmlns:table:1.0 "
_BUNDLE_SHEET, _MERGE_CELL = 156, 176
"""The numbers of the records BrtBundleSh and BrtMergeCell in Microsoft's specification [MS-XLSB]."""


class Merged(NamedTuple):
    """A range of merged cells. Rows count from 1, and columns from 0."""

    top: int
    bottom: int
    columns: range


def unreported_merges(file: File) -> dict[str, list[Merged]]:
    """The ranges of each sheet, by its name. Other formats have none."""
    if not file.start().startswith(b"PK"):
        return {}
    with refusing_damage(file, expat.ExpatError, struct.error, KeyError), zipfile.ZipFile(file.path) as archive:
        if "xl/workbook.bin" in archive.namelist():
            return dict(_in_xlsb(archive))
        return _in_ods(archive) if "content.xml" in archive.namelist() else {}


def _in_ods(archive: zipfile.ZipFile) -> dict[str, list[Merged]]:
    found: dict[str, list[Merged]] = {}
    ranges: list[Merged] = []
    row = next_row = column = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal ranges, row, next_row, column

        def count(name: str) -> int:
            return max(1, int(attributes.get(f"{_ODS}number-{name}", 1)))

        if tag == f"{_ODS}table":
            ranges, next_row = found.setdefault(attributes.get(f"{_ODS}name", ""), []), 1
        elif tag == f"{_ODS}table-row":
            row, next_row, column = next_row, next_row + count("rows-repeated"), 0
        elif tag in (f"{_ODS}table-cell", f"{_ODS}covered-table-cell"):
            height, width, repeats = map(count, ("rows-spanned", "columns-spanned", "columns-repeated"))
            if height * width > 1:
                ranges.append(Merged(row, max(row + height, next_row) - 1, range(column, column + width * repeats)))
            column += repeats

    _parse(archive, "content.xml", start)
    return found


def _in_xlsb(archive: zipfile.ZipFile) -> Iterator[tuple[str, list[Merged]]]:
    links: list[dict[str, str]] = []
    _parse(archive, "xl/_rels/workbook.bin.rels", lambda _, attributes: links.append(attributes))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    with archive.open("xl/workbook.bin") as stream:
        sheets = list(_records(stream, _BUNDLE_SHEET))
    for sheet in sheets:
        # After two numbers come the link's id and the sheet's name, each as a length and then UTF-16.
        end = 12 + 2 * int.from_bytes(sheet[8:12], "little")
        link, name = sheet[12:end].decode("utf-16-le"), sheet[end + 4 :].decode("utf-16-le")
        if (member := str(PurePosixPath("/xl", targets.get(link, ""))).lstrip("/")) in archive.namelist():
            with archive.open(member) as stream:
                corners = [struct.unpack("<4I", record) for record in _records(stream, _MERGE_CELL)]
            yield name, [Merged(top + 1, bottom + 1, range(left, right + 1)) for top, bottom, left, right in corners]


def _parse(archive: zipfile.ZipFile, member: str, start: Callable[[str, dict[str, str]], None]) -> None:
    """Call `start` with the name and attributes of each element of an XML member."""
    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartElementHandler = start
    with archive.open(member) as stream:
        parser.ParseFile(stream)


def _records(stream: IO[bytes], wanted: int) -> Iterator[bytes]:
    """The content of each record of one kind. A record starts with its kind and its length."""

    def number() -> int:
        value = shift = 0
        while (byte := stream.read(1)) and byte[0] & 0x80:
            value, shift = value | (byte[0] & 0x7F) << shift, shift + 7
        return value | byte[0] << shift if byte else -1

    while (kind := number()) >= 0:
        content = stream.read(number())
        if kind == wanted:
            yield content
