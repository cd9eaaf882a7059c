"""Work out from its first lines how a delimited file is written: its separator, its header and its row names."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fourfold.io.header import Head, find_header, is_blank, named_width, usual_width, without_header
from fourfold.io.lines import private_csv
from fourfold.io.part import Record

QUOTED_CELL = r' *"((?:[^"]|"")*)" *'
_DELIMITERS = ",\t;| "
_BY_RARITY = " ,|;\t"
"""Of separators that split the lines equally well, the one that is rarest inside a cell is taken."""
_SEP_LINE = re.compile(r'"?sep=([^\w\r\n"\'])"?[,;\t]*\s*', re.IGNORECASE)
_ESCAPE = re.compile(r'\\[\\"]')


class Dialect(NamedTuple):
    delimiter: str
    head: Head
    has_row_names: bool = False
    """Whether the header is one cell short, as R's write.table leaves it."""

    @property
    def fitting_rows(self) -> int:
        """The number of rows that the delimiter splits as it does the header."""
        return sum(len(cells) == len(self.head.cells) > 1 for _, cells in self.head.rows[self.head.at :])


def find_dialect(lines: list[str], names: Sequence[str], has_header: bool) -> Dialect:
    """The delimiter is the one that splits a line into the asked names, or else most lines into as many cells."""
    declared = _SEP_LINE.fullmatch(lines[0])
    versions = [lines, list(map(without_escapes, lines))] if any('\\"' in line for line in lines) else [lines]
    dialects = []
    for delimiter in declared[1] if declared else _DELIMITERS:
        for version in versions:
            rows = list(split(version, delimiter))[bool(declared) :] or [(1, [])]
            head = find_header(rows, names) if has_header else without_header(rows)
            dialects.append(_aligned(Dialect(delimiter, head), version))
        if dialects[-1].head.is_complete and dialects[-1].head.names_found > 1:
            break
    # Spaces split any title into words, so they count only where the rows below are split alike.
    likely = [it for it in dialects if it.delimiter != " " or it.fitting_rows > 1 or not it.head.below]
    if not any(it.head.names_found for it in likely) and dialects[-1].head.names_found > 1:
        return dialects[-1]
    return max(likely or dialects, key=lambda it: (it.head.names_found, it.fitting_rows, _BY_RARITY.find(it.delimiter)))


def split(lines: Iterable[str], delimiter: str) -> Iterator[Record]:
    """Lines that may start or end anywhere, so nothing in them is a fault."""
    csv = private_csv()
    reader = csv.reader(trimmed(lines, delimiter), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        return


def split_at_tabs(line: str) -> list[str]:
    """The cells of a line in which quotes mean nothing, unless they enclose a whole cell."""
    return [
        quoted[1].replace('""', '"') if '"' in cell and (quoted := re.fullmatch(QUOTED_CELL, cell)) else cell
        for cell in line.rstrip("\r\n").split("\t")
    ]


def trimmed(lines: Iterable[str], delimiter: str) -> Iterable[str]:
    """Where spaces separate the cells, those at the end of a line start no new cell."""
    return (line.rstrip(" \r\n") + "\n" for line in lines) if delimiter == " " else lines


def without_escapes(line: str) -> str:
    """A line in which Spark's and R's \\" has become the standard's two quotes."""
    return _ESCAPE.sub(lambda escape: '""' if escape[0] == '\\"' else escape[0], line)


def _aligned(dialect: Dialect, lines: list[str]) -> Dialect:
    """Line the header up with the rows, where a well-known program writes it one cell short or long."""
    head, delimiter = dialect.head, dialect.delimiter
    below = [(line, cells) for line, cells in head.below if not is_blank(cells)]
    if not head.line or not below:
        return dialect
    text, cells = lines[head.line - 1].rstrip("\r\n"), head.cells
    widest = max(named_width(cells) for _, cells in below)
    is_short = widest == len(cells) + 1 == len(below[0][1])
    is_quoted = re.fullmatch(rf"{QUOTED_CELL}({re.escape(delimiter)}{QUOTED_CELL})*", text)
    if is_short and is_quoted and all(lines[line - 1].startswith('"') for line, _ in below):
        dialect, cells = dialect._replace(has_row_names=True), ["", *cells]
    elif delimiter == " " and is_short and re.match(r" \S", text) and all(len(row) == widest for _, row in below):
        # pandas leaves the cell above its index empty.
        cells = ["", *cells]
    elif delimiter == " " and cells[:1] == ["#"] and usual_width(below) == len(cells) - 1:
        # NumPy writes the header as a comment.
        cells = cells[1:]
    rows = [*head.rows[: head.at], (head.line, cells), *head.below]
    return dialect._replace(head=head._replace(rows=rows))
