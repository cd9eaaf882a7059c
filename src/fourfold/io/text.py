"""Files of text: their encoding and their lines."""

import functools
import re
import shutil
from collections.abc import Generator

from fourfold.core.errors import InputError, refusal
from fourfold.engines.database import Database
from fourfold.io.unpack import MAX_ROW_BYTES, File, too_long
from fourfold.wording import Message, Option

_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_USUAL_ENCODINGS = ("cp932", "cp1252", "gb18030", "cp950", "cp949", "utf-16")


def encoding_option(file: File, encoding: str) -> Option:
    """How the user names the encoding of this file."""
    return Option("encoding", {file.table: encoding} if file.table else encoding)


def wrong_encoding(file: File, encoding: str | None, place: str | Message) -> InputError:
    usual = {name.replace("-", ""): encoding_option(file, name) for name in _USUAL_ENCODINGS}
    code = "files.wrong-encoding-in-join" if file.table else "files.wrong-encoding"
    return refusal(code, place=place, encoding=encoding or "UTF-8", usual=Message("files.encodings", **usual))


def is_utf8(file: File) -> bool:
    """Whether the text is valid UTF-8 and more than ASCII, as text in another encoding hardly ever is."""
    try:
        with file.path.open(encoding="utf-8") as text:
            return False in {piece.isascii() for piece in iter(functools.partial(text.read, 1 << 20), "")}
    except UnicodeError:
        return False


def in_utf8(database: Database, file: File, encoding: str) -> File:
    copy = database.new_file()
    try:
        with file.path.open(encoding=encoding, newline="") as text, copy.open("w", encoding="utf-8", newline="") as out:
            shutil.copyfileobj(text, out)
    except UnicodeError as error:
        raise wrong_encoding(file, encoding, file.name) from error
    except (LookupError, TypeError, ValueError) as error:
        raise refusal("files.unknown-encoding", given=encoding_option(file, encoding)) from error
    return file._replace(path=copy).with_format()


def read_lines(file: File) -> Generator[str, None, None]:
    """Every line with its ending. A line that is not UTF-8 or is too long is refused.

    A JSON array may be one line of any length, which then comes in pieces.
    """
    limit, number = MAX_ROW_BYTES[file.format], 1
    with file.path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as text:
        for line in iter(functools.partial(text.readline, limit + 1), ""):
            # UTF-16 shows its nulls in the first line.
            if (not line.isascii() and _NOT_UTF8.search(line)) or (number == 1 and "\0" in line):
                raise wrong_encoding(file, None, file.line(number))
            if "\0" in line:
                raise refusal("files.null-character", place=file.line(number))
            if len(line) > limit // 4 and len(line.encode()) > limit and file.format != "JSON":
                raise too_long(file, number)
            yield line
            number += len(line) <= limit
