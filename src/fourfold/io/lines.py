"""The lines of a text file, for reading its head and for finding a fault."""

import functools
import importlib.util
import re
from collections.abc import Generator
from contextlib import closing
from typing import Any

from fourfold.core.errors import InputError, refusal
from fourfold.io.unpack import MAX_LINE, File
from fourfold.wording import Message, Option

NOT_TEXT = re.compile("[\0\udc80-\udcff]")


def line_of(file: File, line: int) -> Message:
    return Message("files.line", file=file.name, line=line)


def not_utf8(file: File, line: int) -> InputError:
    shift_jis, utf16 = Option("encoding", "cp932"), Option("encoding", "utf-16")
    return refusal("files.not-utf8", place=line_of(file, line), shift_jis=shift_jis, utf16=utf16)


def read_lines(file: File) -> Generator[str, None, None]:
    """Every line with its ending. Lines that are not UTF-8, or are too long, are refused."""
    with file.path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as text:
        for number, line in enumerate(iter(functools.partial(text.readline, MAX_LINE + 1), ""), 1):
            if ("\0" in line or not line.isascii()) and NOT_TEXT.search(line):
                # UTF-16 would have shown its nulls in the first line already.
                if number > 1 and not NOT_TEXT.search(line.replace("\0", "")):
                    raise refusal("files.null-character", place=line_of(file, number))
                raise not_utf8(file, number)
            if len(line) > MAX_LINE // 4 and len(line.encode()) > MAX_LINE:
                raise refusal("files.long-line", place=line_of(file, number), limit=MAX_LINE)
            yield line


def read_head(file: File, count: int) -> list[str]:
    """The first lines, or fewer if they are very long."""
    head, size = [], 0
    with closing(read_lines(file)) as lines:
        for line in lines:
            head.append(line)
            size += len(line)
            if len(head) == count or size > MAX_LINE:
                break
    return head


def contains(file: File, wanted: bytes) -> bool:
    with file.path.open("rb") as stream:
        return any(wanted in chunk + stream.readline(MAX_LINE) for chunk in iter(lambda: stream.read(1 << 20), b""))


@functools.cache
def private_csv() -> Any:
    """An instance of the parser behind `csv` for our use alone, so that its limit on a cell is not the caller's."""
    spec = importlib.util.find_spec("_csv")
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_LINE)
    return module
