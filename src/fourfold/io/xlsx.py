"""Look inside a workbook before calamine loads it, because calamine holds a whole sheet in memory."""

import array
import functools
import re
import shutil
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import numpy as np

from fourfold.core.errors import refusal
from fourfold.engines.database import Database, in_bytes
from fourfold.io.unpack import File

MAX_UNPACKED = 10**9
MAX_CELLS = 50_000_000
"""In the rectangle from A1 to the last cell, all of which calamine holds in memory."""

_BYTES_PER_PLACE = 32
"""For each cell of that rectangle, filled or not."""
_BYTES_PER_FILLED_CELL = 64
_BYTES_PER_STRING = 48
_BINARY_EXPANSION = 10
"""The memory that the other formats take for each of their bytes. Their cells are not counted."""
_LEAST_ALLOWANCE = 32 * 10**6
_LONGEST_TAG = 1 << 12

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s(?:[^<>]*\s)?r=["']([A-Za-z]{1,9})([0-9]{1,12})["'][^<>]*(?<!/)>""")
_CELL_END = re.compile(rb"</(?:\w+:)?c>")
_ERROR_TYPE = re.compile(rb"""(<(?:\w+:)?c\s(?:[^<>]*\s)?t=["'])e(?=["'])""")
_SHARED_CELL = re.compile(rb"""\st=["']s["'][^<>]*>\s*<(?:\w+:)?v>([0-9]{1,12})<""")
_SHARED_END = re.compile(rb"</(?:\w+:)?si>")
_CELL_START = re.compile(rb"<(?:\w+:)?c\s")
_XML_PER_CELL = 25
"""The least markup around a cell. What a sheet has beyond that may be text."""


def checked_copy(database: Database, file: File, memory_limit: str | int | None) -> Path:
    """A copy that is known to fit in memory, with errors such as #N/A made text: calamine reads them as empty.

    It has no suffix, so calamine tells the format from the content.
    """
    copy = database.new_file()
    if memory_limit is None:
        # DuckDB's own limit follows the machine's or the container's memory.
        memory_limit = database.first("SELECT current_setting('memory_limit')")[0]
    footprint = _Footprint(file, max(in_bytes(memory_limit or ""), _LEAST_ALLOWANCE))
    if not file.start().startswith(b"PK"):
        footprint.check(_BINARY_EXPANSION * file.path.stat().st_size)
        return shutil.copyfile(file.path, copy)
    with zipfile.ZipFile(file.path) as packed, zipfile.ZipFile(copy, "w") as plain:
        members = {member.filename: member for member in packed.infolist()}
        if sum(member.file_size for member in members.values()) > MAX_UNPACKED:
            raise refusal("files.large-workbook", file=file.name, limit=MAX_UNPACKED // 10**6)
        for name in sorted(members, key=lambda name: (name != "mimetype", not _is_shared_text(name))):
            if members[name].flag_bits & 1:
                raise refusal("files.password", file=file.name)
            if name == "content.xml" or (name.endswith(".bin") and ("sheets/" in name or "sharedStrings" in name)):
                footprint.check(members[name].file_size * (_BINARY_EXPANSION if name.endswith(".bin") else 1))
            with packed.open(members[name]) as source, plain.open(name, "w") as target:
                count = footprint.of_shared_text if _is_shared_text(name) else footprint.of_sheet
                for xml in count(_pieces(source)):
                    target.write(_ERROR_TYPE.sub(rb"\1str", xml) if b'"e"' in xml or b"'e'" in xml else xml)
    return copy


@dataclass
class _Footprint:
    """An estimate of the memory that calamine will take, made while the XML passes by."""

    file: File
    allowance: int
    lengths: "array.array[int]" = field(default_factory=lambda: array.array("q"))
    """The bytes of each shared string. calamine makes a copy of it for every cell that refers to it."""
    shared: int = 0

    def check(self, needed: int) -> None:
        if self.shared + needed > self.allowance:
            raise refusal("files.workbook-memory", file=self.file.name, limit=self.allowance // 10**6)

    def of_shared_text(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        unfinished = 0
        for xml in pieces:
            lengths = [len(text) for text in _SHARED_END.split(xml)]
            lengths[0] += unfinished
            unfinished = lengths.pop()
            self.lengths.extend(lengths)
            self.shared += len(xml) + _BYTES_PER_STRING * len(lengths)
            self.check(unfinished)
            yield xml

    def of_sheet(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        rows = columns = content = 0
        lengths = np.array(self.lengths or [0], np.int64)
        for xml in pieces:
            if cells := _FILLED_CELL.findall(xml):
                letters, numbers = zip(*cells, strict=True)
                columns = max(columns, *map(_column_number, set(letters)))
                rows = max(rows, *map(int, set(numbers)))
                if rows * columns > MAX_CELLS:
                    raise refusal("files.large-sheet", file=self.file.name, rows=rows, columns=columns, limit=MAX_CELLS)
            filled = len(_CELL_END.findall(xml))
            if filled or content:
                strings = lengths.take([int(number) for number in _SHARED_CELL.findall(xml)], mode="clip")
                own_text = max(0, len(xml) - _XML_PER_CELL * len(_CELL_START.findall(xml)))
                content += _BYTES_PER_FILLED_CELL * filled + int(strings.sum()) + own_text
                self.check(_BYTES_PER_PLACE * rows * columns + content)
            yield xml


def _is_shared_text(member: str) -> bool:
    return member.lower().endswith("sharedstrings.xml")


def _pieces(source: IO[bytes]) -> Iterator[bytes]:
    """A member in pieces that end before a cell or, failing that, before a tag."""
    rest = b""
    for chunk in iter(functools.partial(source.read, 1 << 22), b""):
        xml = rest + chunk
        cut = xml.rfind(b"<c ", -_LONGEST_TAG)
        cut = xml.rfind(b"<", -_LONGEST_TAG) if cut < 0 else cut
        xml, rest = (xml, b"") if cut < 0 else (xml[:cut], xml[cut:])
        yield xml
    yield rest


def _column_number(letters: bytes) -> int:
    return functools.reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters.upper(), 0)
