"""Make any input a plain file that can be read again: no pipe, no compression, and text in UTF-8."""

import bz2
import gzip
import lzma
import os
import re
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from fourfold.core.errors import InputError, refusal
from fourfold.core.progress import announce
from fourfold.engines.database import Database, blames_input
from fourfold.io.names import listing
from fourfold.io.paths import STDIN, folder_values, plain_suffix, readable
from fourfold.wording import Message, Option

MAX_LINE = 2_000_000
"""Bytes in a line of text."""
DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError)
"""What the standard library raises for a damaged compressed file."""

_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\0",
    "zstd": rb"\x28\xb5\x2f\xfd",
}
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "xl/workbook.xml", "content.xml"}


class File(NamedTuple):
    name: str | Message
    """What the user calls it."""
    path: Path
    """Where its plain bytes are."""
    suffix: str
    folders: Mapping[str, str | None]
    """The values that folders such as site=Kobe give to all its rows."""

    def start(self) -> bytes:
        with self.path.open("rb") as stream:
            return stream.read(512)


def unpack(database: Database, name: str) -> File:
    path = Path(name).absolute()
    if name == STDIN:
        if sys.stdin is None or sys.stdin.isatty():
            raise refusal("files.no-stdin")
        file = _copy(database, File(Message("files.stdin"), path, "", {}), sys.stdin.buffer)
    else:
        file = File(readable(name), path, plain_suffix(name), folder_values(path.parent.parts))
        if path.is_char_device() or path.is_block_device():
            raise refusal("files.device", file=file.name)
        if not (path.is_file() and _duckdb_can_name(path)):
            with path.open("rb") as stream:
                file = _copy(database, file, stream)
    if file.start().startswith(b"PK\x03\x04"):
        file = _unzipped(database, file)
    start = file.start()
    if kind := next((kind for kind, signature in _COMPRESSIONS.items() if re.match(signature, start)), None):
        file = _decompressed(database, file, kind)
    if not file.start():
        raise refusal("files.empty", file=file.name)
    return file


def in_utf8(database: Database, file: File, encoding: str | None) -> File:
    if encoding is None:
        return file
    copy = database.new_file()
    try:
        with file.path.open(encoding=encoding, newline="") as text, copy.open("w", encoding="utf-8", newline="") as out:
            shutil.copyfileobj(text, out)
    except UnicodeError as error:
        raise refusal("files.wrong-encoding", file=file.name, given=Option("encoding", encoding)) from error
    except (LookupError, TypeError, ValueError) as error:
        raise refusal("files.unknown-encoding", given=Option("encoding", encoding)) from error
    return file._replace(path=copy)


def corrupt(file: File, kind: str, error: object) -> InputError:
    detail = str(error).partition("\n")[0].replace(str(file.path), file.path.name)
    return refusal("files.corrupt", file=file.name, kind=kind, detail=detail[:200])


def _decompressed(database: Database, file: File, kind: str) -> File:
    announce("files.unpacking", file=file.name)
    openers: dict[str, Callable[[Path], Any]] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
    damaged: tuple[type[Exception], ...] = DAMAGED
    if kind == "zstd":
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        openers[kind], damaged = zstd.open, (*DAMAGED, zstd.ZstdError)
    try:
        with openers[kind](file.path) as stream:
            return _copy(database, file, stream)
    except damaged as error:
        if blames_input(error):
            raise corrupt(file, kind, error) from error
        raise


def _unzipped(database: Database, file: File) -> File:
    """The one file in a zip archive. A workbook is a zip archive too, and stays as it is."""
    try:
        with zipfile.ZipFile(file.path) as archive:
            if _WORKBOOK_MEMBERS.intersection(archive.namelist()):
                return file
            members = [it for it in archive.infolist() if not it.is_dir() and not _is_clutter(it.filename)]
            if not members:
                raise refusal("files.empty", file=file.name)
            if len(members) > 1:
                raise refusal("files.several-members", file=file.name, members=listing([it.filename for it in members]))
            if members[0].flag_bits & 1:
                raise refusal("files.password", file=file.name)
            announce("files.unpacking", file=file.name)
            with archive.open(members[0]) as stream:
                return _copy(database, file._replace(suffix=plain_suffix(members[0].filename)), stream)
    except DAMAGED as error:
        if blames_input(error):
            raise corrupt(file, "Excel" if file.suffix.startswith(".xls") else "zip", error) from error
        raise


def _is_clutter(member: str) -> bool:
    """Whether this is one of the files that macOS adds to an archive."""
    return member.startswith("__MACOSX/") or PurePosixPath(member).name.startswith(".")


def _duckdb_can_name(path: Path) -> bool:
    """DuckDB takes paths in UTF-8 only, and reads a backslash as a separator everywhere."""
    return os.name == "nt" or ("\\" not in str(path) and readable(str(path)).encode() == os.fsencode(path))


def _copy(database: Database, file: File, stream: Any) -> File:
    copy = database.new_file()
    with copy.open("wb") as out:
        shutil.copyfileobj(stream, out, 1 << 20)
    return file._replace(path=copy)
