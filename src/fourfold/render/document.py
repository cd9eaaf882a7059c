"""What a result says, in no format and no language yet.

An analysis builds one `Document`, and each format has one writer. The blocks hold estimates and messages rather than
finished text, so that every writer rounds, escapes and footnotes them in the same way.

A block, a row or a finding is either key or folded. A page and a notebook fold what is folded, and the other formats
leave it out: see `abridged`. For a reader who asks for all, `unfolded` makes everything key.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile, zip_longest
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, TypeGuard

from fourfold.wording import Message

if TYPE_CHECKING:  # The command's help uses this module too, and must not wait for NumPy.
    from fourfold.core.confusion import Confusion
    from fourfold.core.estimate import Estimate
    from fourfold.data.labels import Classes
    from fourfold.results.report import Data, Finding, Model, Segment, Segments

UNFOLDED, _MOST_UNFOLDED = 10, 20
MOST_IN_A_FOREST = 60
"""A forest plot of pooled groups names no more than these."""
Style: TypeAlias = Literal["bold", "dim", "good", "bad", "warning", "code"]
Words: TypeAlias = Message | str
"""A plain string is the user's own text or a formatted number, and is never translated."""


class Styled(NamedTuple):
    words: Words
    style: Style | None = None
    aside: Words | None = None
    """Small print under the words. Only HTML has room for it."""


class Value(NamedTuple):
    """An estimate as a table's cell. The writer adds its interval, and a footnote if it lacks a value or bounds."""

    metric: str | Message
    """A metric's key, or the name of a quantity that is no metric."""
    estimate: Estimate
    difference: bool = False
    """It is one value minus another, and is shown with its sign."""
    counts: Confusion | None = None
    """The table behind it, from which clinical terms take a proportion's counts."""
    bare: bool = False
    """The interval is left out for lack of room."""
    reference: float | None = None
    """In a forest plot, where the upright line stands."""
    on_scale_of: str | None = None
    """For a quantity that is no metric, such as a gap, the key of the metric whose unit it has."""
    mark: Literal["own", "pooled", "range"] = "own"
    """In a forest plot, whether it is a group's own value, a pooled one, or only the range for a new group."""


TableCell: TypeAlias = Words | Styled | Value


class Paragraph(NamedTuple):
    words: Words
    style: Style | None = None
    quotable: bool = False
    """It is meant to be pasted elsewhere, so a page offers to copy it."""
    of_figures: bool = False
    """It is about the figures beside it, so text and Markdown skip it."""


class Items(NamedTuple):
    """A list. Each item has a short mark, such as "-", and its words."""

    items: Sequence[tuple[Words | Styled, Words]]


class Code(NamedTuple):
    """Lines to paste into a program. They are never wrapped."""

    language: str
    lines: Sequence[Words]


class Column(NamedTuple):
    header: Words | Styled
    cells: Sequence[TableCell]
    align: Literal["<", ">"] = "<"


@dataclass
class Table:
    """The first column names the rows, and a terminal heads it with the title. Any other is left out if it is empty."""

    title: Words
    columns: Sequence[Column]
    notes: Sequence[Words] = ()
    look: Literal["table", "tiles", "forest"] = "table"
    """On a page, "tiles" gives each row a box, and "forest" draws the first estimate of each row beside it."""
    groups: Sequence[Words] = ()
    """If the table has subheadings, that of each row."""
    unfolded: Sequence[int] | None = None
    """Of a long table without subheadings, the key rows. The others are folded, except in Word."""
    drawn_in_text: bool = False
    """Text and Markdown draw this forest plot too."""

    def __post_init__(self) -> None:
        self.columns = [self.columns[0], *(column for column in self.columns[1:] if any(column.cells))]
        self.rows: list[Sequence[TableCell]] = []
        """A row of one cell is a subheading."""
        previous = None
        for group, row in zip_longest(self.groups, zip(*(column.cells for column in self.columns), strict=True)):
            self.rows += [row] if group == previous else [[group], row]
            previous = group
        if self.unfolded is not None and len(self.unfolded) >= len(self.rows) - 1:
            self.unfolded = None  # To say that one row is folded takes as much room as the row.

    def split(self) -> tuple[Sequence[Sequence[TableCell]], Sequence[Sequence[TableCell]]]:
        """The rows to show at once, and those to fold away."""
        if self.unfolded is None:
            return self.rows, []
        first = set(self.unfolded)
        return [self.rows[at] for at in self.unfolded], [row for at, row in enumerate(self.rows) if at not in first]


def unfolded_rows(ranks: Sequence[Any]) -> list[int] | None:
    """Of more than 20 rows, the ten that rank first are shown, and the others are folded."""
    return sorted(range(len(ranks)), key=ranks.__getitem__)[:UNFOLDED] if len(ranks) > _MOST_UNFOLDED else None


class Matrix(NamedTuple):
    """A 2×2 table, with the truth down the side and the prediction across the top."""

    title: Words
    table: Confusion
    data: Data
    labels: Classes | None = None
    """The prediction's own labels, if it has any."""


@dataclass(frozen=True, eq=False)
class Series:
    """A model in a chart."""

    model: Model
    label: Words
    style: int
    named: bool = True
    """Otherwise it is one of many, and is a faint line behind the others."""


class Chart(NamedTuple):
    """A figure before it is drawn. Text and Markdown skip it. Its caption is the wording `page.figure.KIND`."""

    kind: str
    data: Data
    series: Sequence[Series]
    subject: Words | None = None
    """The model or column that it is about, if it is about one."""
    metrics: Sequence[str] = ()
    by: str = ""
    segments: Mapping[str, Segment] = {}
    places: Mapping[str, int] = {}
    """The segments to draw, each with the number of its row or period."""
    level: float | None = None
    """Of the segments' intervals."""
    numbers: Any = None
    """For a figure that is not drawn from models, what its drawing takes."""


class Topic(NamedTuple):
    """Blocks under a small heading."""

    heading: Words
    blocks: Sequence[Element]
    folded: bool = False
    """It is detail, and its heading says to the reader what there is to ask for."""


def fold(heading: Words, blocks: Iterable[Element]) -> list[Element]:
    """These blocks as a folded topic, if there are any."""
    return [Topic(heading, inside, folded=True)] if (inside := list(blocks)) else []


class Section(NamedTuple):
    """A main part, listed in a page's contents. Text and Markdown drop the heading, and a notebook folds it."""

    heading: Words
    blocks: Sequence[Element]


class Explorer(NamedTuple):
    """On a page, each model's 2×2 table with a slider for its threshold. Other formats show `blocks` instead."""

    data: Data
    models: Sequence[Model]
    blocks: Sequence[Element]
    segments: Mapping[str, Segments] = {}


Element: TypeAlias = Paragraph | Items | Code | Table | Matrix | Chart | Topic | Section | Explorer


class Document(NamedTuple):
    """It reads: the summary, the `lead`, the findings, the account of the rows, and the `rest` of the blocks."""

    title: Words
    summary: Sequence[Message] = ()
    """The answer, in a few sentences."""
    blocks: Sequence[Element] = ()
    methods: Sequence[Message] = ()
    """What this analysis alone adds to the methods paragraph."""
    tone: Style = "bold"
    """Of the first sentence: "good", "bad" or "warning" where it passes a judgement."""
    folded_findings: Sequence[Finding] = ()
    """Those of the result's findings that have no bearing on the answer."""
    one_screen: bool = False
    """As text, it is shortened to fit a terminal."""

    # A result fills in the rest, alike for every analysis.
    findings: Sequence[Finding] = ()
    """The key ones."""
    data: Data | None = None
    level: float | None = None
    """The confidence level of the intervals; None if there are none."""
    several_models: bool = False
    """Findings must say which model they are about."""
    files: Sequence[str] = ()
    """The names of the input files, if the user asked to show them."""
    all: bool = False
    """The reader asked for everything, so nothing is folded."""

    @property
    def lead(self) -> list[Element]:
        """The numbers behind the summary: the blocks before the first section."""
        return list(takewhile(lambda block: not isinstance(block, Section), self.blocks))

    @property
    def rest(self) -> Sequence[Element]:
        return self.blocks[len(self.lead) :]

    def folding(self, finding: Finding) -> Document:
        key = [each for each in self.findings if each is not finding]
        return self._replace(findings=key, folded_findings=[*self.folded_findings, finding])

    def abridged(self) -> Document:
        """Without its folded topics, for a format that cannot fold."""
        return self._replace(blocks=list(_key_blocks(self.blocks)))

    def unfolded(self) -> Document:
        blocks, findings = list(_unfolded(self.blocks)), [*self.findings, *self.folded_findings]
        return self._replace(blocks=blocks, findings=findings, folded_findings=(), one_screen=False, all=True)


def _key_blocks(blocks: Iterable[Element]) -> Iterator[Element]:
    for block in blocks:
        if not isinstance(block, Section | Topic | Explorer):
            yield block
        elif not is_folded(block) and (inside := list(_key_blocks(block.blocks))):
            yield block._replace(blocks=inside)


def _unfolded(blocks: Iterable[Element]) -> Iterator[Element]:
    for block in blocks:
        match block:
            case Topic(_, [Table() | Chart() | Topic(), *_] as titled, folded=True):
                yield from _unfolded(titled)  # They have titles of their own, so the heading would only repeat them.
            case Topic(heading, inside):
                yield Topic(heading, list(_unfolded(inside)))
            case Section(heading, inside):
                yield Section(heading, list(_unfolded(inside)))
            case Table():
                yield replace(block, unfolded=None)
            case _:
                yield block


def is_folded(block: Element) -> TypeGuard[Topic]:
    return isinstance(block, Topic) and block.folded


def walk(blocks: Iterable[Element]) -> Iterator[Element]:
    """Every block, each followed by those inside it."""
    for block in blocks:
        yield block
        if isinstance(block, Section | Explorer | Topic):
            yield from walk(block.blocks)


def values(blocks: Iterable[Element]) -> Iterator[Value]:
    """Every estimate in the tables."""
    for block in walk(blocks):
        if isinstance(block, Table):
            yield from (cell for row in block.rows for cell in row if isinstance(cell, Value))


def styled(cell: Words | Styled) -> Styled:
    return cell if isinstance(cell, Styled) else Styled(cell)
