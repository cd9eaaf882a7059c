"""Make any input a plain file that can be read again: no pipe and no compression."""

import bz2
import gzip
import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

import duckdb

from fourfold.core.errors import InputError, refusal
from fourfold.core.progress import announce
from fourfold.engines.database import Database, blames_input
from fourfold.io.formats import find_format
from fourfold.io.names import listing
from fourfold.io.paths import STDIN, folder_values, plain_suffix, readable
from fourfold.wording import Message

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_ROW_BYTES = {"CSV": 2_000_000, "JSON Lines": 16_000_000, "JSON": 16_000_000}
"""The formats of text, and the longest line or JSON object of each."""

_OPENERS: dict[str, Callable[[Path], Any]] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open, "zstd": zstd.open}
_DAMAGE = (OSError, EOFError, ValueError, NotImplementedError, duckdb.Error)
_DAMAGE_IN_ARCHIVES = (zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "xl/workbook.xml", "content.xml"}
_MOST_LAYERS = 3
_CHUNK = 1 << 20


class File(NamedTuple):
    name: str | Message
    """What the user calls it."""
    path: Path
    """Where its plain bytes are."""
    suffix: str = ""
    folders: Mapping[str, str | None] = {}
    """The values that folders such as site=Kobe give to all its rows."""
    format: str = ""
    table: str = ""
    """In a join, the name of its table."""

    def start(self) -> bytes:
        with self.path.open("rb") as stream:
            return stream.read(512)

    def with_format(self, start: bytes | None = None) -> "File":
        return self._replace(format=find_format(self.name, self.start() if start is None else start, self.suffix))

    def line(self, number: int) -> Message:
        return Message("files.line", file=self.name, line=number)


def unpack(database: Database, name: str) -> File:
    path = Path(name).absolute()
    if name == STDIN:
        if sys.stdin is None or sys.stdin.isatty():
            raise refusal("files.no-stdin")
        file = _copy(database, File(Message("files.stdin"), path), sys.stdin.buffer)
    else:
        file = File(readable(name), path, plain_suffix(name), folder_values(path.parent.parts))
        if path.is_char_device() or path.is_block_device():
            raise refusal("files.device", file=file.name)
        with path.open("rb") as stream:
            file = file.with_format() if path.is_file() and _duckdb_can_name(path) else _copy(database, file, stream)
    for _ in range(_MOST_LAYERS):
        if file.format == "zip":
            file = _unzipped(database, file)
        elif file.format in _OPENERS:
            announce("files.unpacking", file=file.name)
            with refusing_damage(file), _OPENERS[file.format](file.path) as stream:
                file = _copy(database, file, stream)
    if file.format in ("zip", *_OPENERS):
        raise refusal("files.many-layers", file=file.name, limit=_MOST_LAYERS)
    if not file.start():
        raise refusal("files.empty", file=file.name)
    return file


@contextmanager
def refusing_damage(file: File, *errors: type[Exception]) -> Iterator[None]:
    """Refuse the file if a library fails to read it. `errors` are those that this library has of its own."""
    damage: tuple[type[Exception], ...] = (*_DAMAGE, *_DAMAGE_IN_ARCHIVES, *errors)
    try:
        yield
    except damage as error:
        if isinstance(error, InputError) or not blames_input(error):
            raise
        raise corrupt(file, error) from error


def corrupt(file: File, error: object) -> InputError:
    detail = str(error).partition("\n")[0].replace(str(file.path), file.path.name)[:200]
    code = "files.relation-failed" if file.format == "relation" else "files.corrupt"
    return refusal(code, file=file.name, kind=file.format, detail=detail)


def too_long(file: File, line: int) -> InputError:
    code = "files.long-line" if file.format == "CSV" else "files.long-object"
    return refusal(code, place=file.line(line), limit=MAX_ROW_BYTES[file.format])


def _unzipped(database: Database, file: File) -> File:
    """The one file in a zip archive. Workbooks and NumPy's files are zip archives too, and stay as they are."""
    workbook = file._replace(format="Excel")
    with refusing_damage(workbook if file.suffix.startswith(".xls") else file), zipfile.ZipFile(file.path) as archive:
        # macOS adds hidden files to an archive.
        members = [it for it in archive.infolist() if not (it.is_dir() or PurePosixPath(it.filename).name[:1] == ".")]
        names = [member.filename for member in members]
        if not members:
            raise refusal("files.empty", file=file.name)
        if any(member.flag_bits & 1 for member in members):
            raise refusal("files.password", file=file.name)
        if _WORKBOOK_MEMBERS.intersection(names):
            return workbook
        if all(name.endswith(".npy") for name in names):
            return file._replace(format="NumPy")
        if len(members) > 1:
            raise refusal("files.several-members", file=file.name, members=listing(names))
        announce("files.unpacking", file=file.name)
        with archive.open(members[0]) as stream:
            return _copy(database, file._replace(suffix=plain_suffix(names[0])), stream)


def _duckdb_can_name(path: Path) -> bool:
    """DuckDB takes paths in UTF-8 only, and reads a backslash as a separator everywhere."""
    return os.name == "nt" or ("\\" not in str(path) and readable(str(path)).encode() == os.fsencode(path))


def _copy(database: Database, file: File, stream: IO[bytes]) -> File:
    """Copy a stream to the temporary folder. A row of text that never ends is refused before it fills the disk."""
    chunk = stream.read(_CHUNK)
    file = file._replace(path=database.new_file()).with_format(chunk)
    row_ends = b"}" if file.format == "JSON" else b"\r\n"
    line, unfinished = 1, 0
    with file.path.open("wb") as out:
        while chunk:
            if file.format in MAX_ROW_BYTES:
                end = max(map(chunk.rfind, row_ends))
                unfinished = unfinished + len(chunk) if end < 0 else len(chunk) - end - 1
                line += chunk.count(b"\n")
                if unfinished > MAX_ROW_BYTES[file.format]:
                    raise too_long(file, line)
            out.write(chunk)
            chunk = stream.read(_CHUNK)
    return file
