"""Turn what the user typed into a list of files. A folder of parts, as Spark writes it, is one table."""

import glob
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import unquote

from fourfold.core.errors import refusal

STDIN = "-"
VERSIONED_TABLES = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json"}
"""Formats that keep overwritten files beside the current ones, and what marks a folder as such a table."""

COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst|zstd|zip)$", re.IGNORECASE)
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
_BOOKKEEPING = re.compile(r"_(temporary|SUCCESS|(common_|spark_)?metadata|delta_log|(started|committed)_[a-z]*\d+)")
_UNFINISHED = re.compile(r"(^|/)_temporary/\d+/")
"""Where Spark keeps the parts that it is still writing."""
NULL_PARTITIONS = ("__HIVE_DEFAULT_PARTITION__", "NULL")


def is_paths(data: Any) -> bool:
    """Whether this is a path or glob, or a list of them."""
    return bool(listed(data)) and all(isinstance(item, str | os.PathLike) for item in listed(data))


def is_urls(data: Any) -> bool:
    """Whether this is an address such as s3://bucket/rows, or a list of them."""
    return is_paths(data) and all(isinstance(item, str) and _URL.match(item) for item in listed(data))


def listed(data: Any) -> Sequence[Any]:
    """The items of an argument that takes one path or several."""
    return data if isinstance(data, list | tuple) else [data]


def find_files(data: Any) -> dict[str, Path]:
    """The files in the order given, each glob's and folder's in order of name, and the stacked table of each."""
    items = [os.fsdecode(item) for item in listed(data)]
    # A shell may have expanded a pattern already.
    items = [item for item in items if not _is_bookkeeping([Path(item).name])] or items
    unfinished = [item for item in items if _UNFINISHED.search(Path(item).as_posix())]
    if 0 < len(unfinished) < len(items):
        raise refusal("files.unfinished", file=readable(unfinished[0]))
    names = [name for item in items for name in _expand(item)]
    seen = set()
    for name in names:
        identity = name if name == STDIN else Path(name).resolve()
        if identity in seen:
            raise refusal("files.given-twice", file=readable(name))
        seen.add(identity)
    if len(names) > 1 or names != items:
        parents = {Path(name).resolve().parent for name in names if plain_suffix(name) == ".parquet"}
        _refuse_versioned({folder for parent in parents for folder in (parent, *parent.parents)})
    given = {Path(os.path.expanduser(item)) for item in items}  # noqa: PTH111
    return {name: _stack_of(Path(name), given) for name in names}


def _stack_of(file: Path, given: Collection[Path]) -> Path:
    """Which of the stacked tables a file belongs to: a folder that was given or is made of parts, or else itself."""
    folder = next((parent for parent in file.parents if "=" not in parent.name), file)
    is_part = file.name.startswith("part-") or folder != file.parent or plain_suffix(folder.name) == file.suffix
    return next((parent for parent in file.parents if parent in given), folder if is_part else file)


def readable(name: str) -> str:
    """A path as text, also under an ASCII locale, where Python keeps other bytes as lone surrogates."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def plain_suffix(name: str) -> str:
    """The suffix that tells the format: .csv for rows.CSV.gz."""
    return PurePath(COMPRESSED.sub("", name.lower())).suffix


def folder_values(folders: Iterable[str]) -> dict[str, str | None]:
    """The columns that the folders of a path stand for.

    >>> folder_values(["runs", "site=Kobe%2FEast", "arm=__HIVE_DEFAULT_PARTITION__"])
    {'site': 'Kobe/East', 'arm': None}
    """
    pairs = (readable(folder).split("=") for folder in folders if folder.count("=") == 1)
    return {unquote(key): None if value in NULL_PARTITIONS else unquote(value) for key, value in pairs if key}


def _expand(name: str) -> list[str]:
    # os.path, unlike pathlib, answers "no" for names that are too long or hold a null.
    if name == STDIN:
        return [name]
    path = name if os.path.exists(name) else os.path.expanduser(name)  # noqa: PTH110, PTH111
    if os.path.isdir(path):  # noqa: PTH112
        return _parts(Path(path))
    if os.path.exists(path):  # noqa: PTH110
        return [path]
    if _URL.match(name):
        raise refusal("files.url", file=readable(name))
    if "\0" in name or glob.escape(name) == name:
        raise refusal("files.not-found", file=readable(name))
    # With **, a pattern matches both a folder and its parts, which count once.
    matches: dict[Path, str] = {}
    for match in sorted(glob.glob(path, recursive=True)):  # noqa: PTH207
        if not _is_bookkeeping(set(Path(match).parts) - set(Path(path).parts)):
            found = Path(match)
            files = [match] if not found.is_dir() else _parts(found) if _is_table(found) else []
            matches |= {Path(file): file for file in files}
    if not matches:
        raise refusal("files.no-match", file=readable(name))
    return list(matches.values())


def _is_bookkeeping(names: Iterable[str]) -> bool:
    return any(map(_BOOKKEEPING.fullmatch, names))


def _is_table(folder: Path) -> bool:
    """Whether a folder that a pattern matches is made of parts. Any other folder is passed over."""
    is_named_so = "=" in folder.name or folder.suffix.lower() in (".parquet", ".pq", ".csv", ".tsv", ".json", ".jsonl")
    has_parts = any(any(folder.glob(pattern)) for pattern in ("_SUCCESS", "part-*", "*=*/"))
    return (is_named_so or has_parts) and any(_visible_files(folder))


def _parts(folder: Path) -> list[str]:
    _refuse_versioned([folder])
    files = list(map(str, _visible_files(folder)))
    suffixes = sorted(set(map(plain_suffix, files)))
    if not files:
        raise refusal("files.empty-folder", file=readable(str(folder)))
    if len(suffixes) > 1:
        suffix = max(suffixes, key=[plain_suffix(file) for file in files].count)
        example = readable(str(folder / f"*{suffix}"))
        raise refusal("files.folder", file=readable(str(folder)), kinds=list(filter(None, suffixes)), example=example)
    return files


def _visible_files(folder: Path) -> Iterator[Path]:
    """As in Spark, a name that starts with . or _ is hidden. Spark also leaves an empty file for an empty partition."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise refusal("files.unreadable", file=readable(str(folder)), detail=error.strerror) from error
    for path in paths:
        if path.name.startswith(".") or (path.name.startswith("_") and "=" not in path.name):
            continue
        if path.is_dir():
            yield from _visible_files(path)
        elif not (path.name.startswith("part-") and path.is_file() and not path.stat().st_size):
            yield path


def _refuse_versioned(folders: Iterable[Path]) -> None:
    for folder in folders:
        for kind, marker in VERSIONED_TABLES.items():
            if glob.glob(marker, root_dir=folder):  # noqa: PTH207
                raise refusal("files.versioned-table", file=readable(str(folder)), kind=kind, format=kind.lower())
