"""A map as Python and as SQL, to paste where the model is used.

The code reads the user's own table without fourfold. Users' names and labels are only ever quoted values in it.
"""

import textwrap
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fourfold.analyses.calibrate.maps import IsotonicMap, LogisticMap, Map, PlattMap
from fourfold.analyses.inputs import Setup
from fourfold.core.errors import InputError
from fourfold.data.cells import as_number
from fourfold.data.labels import label_key, members, spell
from fourfold.data.roles import Request
from fourfold.data.schema import Schema
from fourfold.io.joined import InputTable, find_table
from fourfold.io.names import Steps, find_references, usable_names
from fourfold.wording import Message

UNNAMED = "p", "predicted"
"""What SQL calls the probability and the predicted class, if their columns have no names."""
_LARGEST_LOGIT = 700
"""Beyond it EXP overflows, which some databases refuse."""


class Place(NamedTuple):
    """A column as its own table calls it, and the way into its cells."""

    column: str | int
    """Its name or, if it has none of its own, its position from 0."""
    steps: Steps = ()
    is_json: bool = False
    """The steps lead into text, and not into a list or an object."""
    table: str | None = None
    """Of several tables, the one that the user named for it."""


class Inputs(NamedTuple):
    prob: Place
    predicted: Place | None = None
    """If `prob` is the probability of the predicted class, the column of that class."""
    spellings: Sequence[Sequence[str]] = ()
    """How that column writes the positive class, and the negative one."""
    is_score: bool = False
    """Whether `prob` holds raw scores."""


def note_places(setup: Setup, places: list[Place], tables: Sequence[InputTable]) -> tuple[Request, Sequence[Any]]:
    """As the data is opened, add the place of each of the request's columns to `places`."""
    for field, column in zip(setup.request.fields, setup.columns, strict=True):
        if isinstance(column, str):
            places.append(_place(column, tables))
        else:
            places.append(Place(column if isinstance(column, int) else field.name))
    return setup.request, setup.columns


def inputs_of(places: Sequence[Place], schema: Schema) -> Inputs:
    for at in schema.predicted_class(1):
        own, truth = schema.classes[at], schema.classes[0]
        sides = (own.positive, truth.positive), (own.negative, truth.negative)
        return Inputs(places[1], places[at], [_spellings(usual if seen is None else seen) for seen, usual in sides])
    return Inputs(places[1], is_score=schema.request.fields[1].role == "score")


def _place(name: str, tables: Sequence[InputTable]) -> Place:
    try:
        table, own = find_table(tables, name) if len(tables) > 1 else (tables[0], name)
        header = usable_names(table.header)
        ((_, at, steps, *_),) = find_references([own], header, Message("selection.tables"))
    except InputError:  # The reader will refuse the name, or find it in the name of a folder.
        return Place(name)
    column = at if header[at] == f"@{at + 1}" or header.count(header[at]) > 1 else header[at]
    return Place(column, steps, bool(steps) and not table.nested[at], None if own == name else table.name)


def _spellings(side: Hashable) -> list[str]:
    """A side's labels as text. Each program writes a number or a truth value in its own way."""
    found = []
    for label in members(side):
        key = label_key(spell(label), from_file=True)
        found.append(spell(label))
        if (number := as_number(key)) is not None:
            found += [spell(number), str(float(number)), *[str(bool(number))] * (number in (0, 1))]
    return list(dict.fromkeys(found))


def python(found: Map, inputs: Inputs) -> str:
    """Statements that read the frame or mapping `data`, and leave the result in `mapped`."""
    imports = ["import json"] * any(place and place.is_json for place in inputs[:2]) + ["import numpy as np"]
    lines = [f"p = np.asarray({_in_python(inputs.prob)}, float)"]
    if inputs.predicted:
        positive, negative = (list(dict.fromkeys(map(str.lower, side))) for side in inputs.spellings)
        lines += [
            f"predicted = [str(label).strip().lower() for label in {_in_python(inputs.predicted)}]",
            f"sides = [np.isin(predicted, {positive}), np.isin(predicted, {negative})]",
            "p = np.select(sides, [p, 1 - p], np.nan)",
        ]
    if isinstance(found, IsotonicMap):
        lists = [f"    [{_filled(numbers)}]," for numbers in (map(repr, found.prob), map(_digits, found.mapped))]
        lines += ["mapped = np.interp(", "    p,", *lists, ")" if len(found.prob) > 1 else ") + 0 * p"]
    elif isinstance(found, PlattMap):
        imports.append("from scipy.special import expit")
        lines.append(f"mapped = expit({found.intercept!r} + {found.slope!r} * p)")
    else:
        imports.append("from scipy.special import expit, logit")
        logit = "logit(p)" if found.limits == (0, 1) else "logit(p.clip({!r}, {!r}))".format(*found.limits)
        lines.append(f"mapped = expit({_line(found.intercept, found.slope, logit)})")
    return "\n".join([*imports, "", *lines])


def sql(found: Map, inputs: Inputs) -> str:
    """An expression that is NULL where the probability is NULL, NaN or not from 0 to 1, or the score is not finite."""
    p = _in_sql(inputs.prob, UNNAMED[0])
    if not (inputs.predicted or inputs.prob.steps):
        return _case(_branches(found, p, inputs.is_score))
    p = f"CAST({p} AS DOUBLE PRECISION)"
    if inputs.predicted:
        label = f"LOWER(TRIM(CAST({_in_sql(inputs.predicted, UNNAMED[1])} AS TEXT)))"
        positive, negative = (", ".join(f"LOWER({_literal(it)})" for it in side) for side in inputs.spellings)
        p = _case([f"WHEN {label} IN ({positive}) THEN {p}", f"WHEN {label} IN ({negative}) THEN 1 - {p}"])
    mapped = _case(_branches(found, "given_prob", inputs.is_score))
    return f"(SELECT {mapped}\nFROM (SELECT {p} AS given_prob) AS given)"


def _in_python(place: Place) -> str:
    column = f"data[{place.column!r}]" if isinstance(place.column, str) else f"data[list(data)[{place.column}]]"
    item = ("json.loads(cell)" if place.is_json else "cell") + "".join(f"[{step!r}]" for step in place.steps)
    return (
        f"[None if cell is None or isinstance(cell, float) else {item} for cell in {column}]" if place.steps else column
    )


def _in_sql(place: Place, unnamed: str) -> str:
    """The arrows of JSON reach into a cell alike in DuckDB, SQLite and PostgreSQL."""
    column = '"{}"'.format(place.column.replace('"', '""')) if isinstance(place.column, str) else unnamed
    *way, last = column, *(str(step) if isinstance(step, int) else _literal(step) for step in place.steps)
    return f"{' -> '.join(way)} ->> {last}" if way else column


def _branches(found: Map, p: str, is_score: bool) -> list[str]:
    # NaN sorts above every number, and so does the text for which SQLite takes the name of a column that it lacks.
    lowest, highest = ("-1e308", "1e308") if is_score else (0, 1)
    branches = [f"WHEN {p} < {lowest} OR {p} > {highest} THEN NULL"]
    if isinstance(found, PlattMap):
        # With an exponent a number is a float in every database. A decimal times a large score could overflow.
        line = f"{found.intercept:.15e} + {found.slope:.15e} * {p}"
        ends = f"WHEN {line} < -{_LARGEST_LOGIT} THEN 0.0", f"WHEN {line} > {_LARGEST_LOGIT} THEN 1.0"
        return [*branches, *ends, f"ELSE 1 / (1 + EXP(-({line})))"]
    if isinstance(found, IsotonicMap):
        branches.append(f"WHEN {p} <= {found.prob[0]!r} THEN {_digits(found.mapped[0])}")
        for (x0, y0), (x1, y1) in pairwise(zip(*found, strict=True)):
            rise = f" + {_digits(y1 - y0)} * ({p} - {x0!r}) / {_digits(x1 - x0)}" if y1 != y0 else ""
            branches.append(f"WHEN {p} <= {x1!r} THEN {_digits(y0)}{rise}")
        return [*branches, f"WHEN {p} <= {highest} THEN {_digits(found.mapped[-1])}"]
    (low, high), (least, most) = _safe_range(found), found(np.array(found.limits)).tolist()
    return [
        *branches,
        f"WHEN {p} <= {low!r} THEN {least!r}",
        f"WHEN {p} >= {high!r} THEN {most!r}",
        f"ELSE 1 / (1 + EXP(-({_line(found.intercept, found.slope, f'LN({p} / (1 - {p}))')})))",
    ]


def _safe_range(found: LogisticMap) -> list[float]:
    """The probabilities within the limits between which EXP is safe. Beyond them the map is as good as flat."""
    with np.errstate(divide="ignore"):
        ends = special.expit((np.array([-_LARGEST_LOGIT, _LARGEST_LOGIT]) - found.intercept) / found.slope)
    return sorted(ends.clip(*found.limits).tolist())


def _case(branches: Iterable[str]) -> str:
    return "\n".join(["CASE", *(f"  {branch}" for branch in branches), "END"])


def _literal(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))


def _line(intercept: float, slope: float, logit: str) -> str:
    factor = "" if abs(slope) == 1 else f"{_digits(abs(slope))} * "
    return f"{_digits(intercept)} {'-' if slope < 0 else '+'} {factor}{logit}"


def _digits(value: float) -> str:
    """Ten significant digits, always with a point or an exponent, since some databases divide whole numbers as such."""
    return repr(float(f"{value:.10g}"))


def _filled(numbers: Iterable[str]) -> str:
    return textwrap.fill(", ".join(numbers), 70, break_on_hyphens=False).replace("\n", "\n     ")
