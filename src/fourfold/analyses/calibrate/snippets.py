"""A map as Python and as SQL, to paste where the model is used. Users' names and labels are only ever quoted values."""

import textwrap
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from scipy import special

from fourfold.analyses.calibrate.columns import Inputs, Place
from fourfold.analyses.calibrate.maps import IsotonicMap, LogisticMap, Map

UNNAMED = "p", "predicted"
"""What SQL calls the probability and the predicted class, if their columns have no names."""
_LARGEST_LOGIT = 700
"""Beyond it EXP overflows, which some databases refuse."""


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
    else:
        imports.append("from scipy.special import expit, logit")
        logit = "logit(p)" if found.limits == (0, 1) else "logit(p.clip({!r}, {!r}))".format(*found.limits)
        lines.append(f"mapped = expit({_line(found.intercept, found.slope, logit)})")
    return "\n".join([*imports, "", *lines])


def sql(found: Map, inputs: Inputs) -> str:
    """An expression that is NULL where the probability is NULL, NaN or not from 0 to 1."""
    p = _in_sql(inputs.prob, UNNAMED[0])
    if not (inputs.predicted or inputs.prob.steps):
        return _case(_branches(found, p))
    p = f"CAST({p} AS DOUBLE PRECISION)"
    if inputs.predicted:
        label = f"LOWER(TRIM(CAST({_in_sql(inputs.predicted, UNNAMED[1])} AS TEXT)))"
        positive, negative = (", ".join(f"LOWER({_literal(it)})" for it in side) for side in inputs.spellings)
        p = _case([f"WHEN {label} IN ({positive}) THEN {p}", f"WHEN {label} IN ({negative}) THEN 1 - {p}"])
    return f"(SELECT {_case(_branches(found, 'given_prob'))}\nFROM (SELECT {p} AS given_prob) AS given)"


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


def _branches(found: Map, p: str) -> list[str]:
    # NaN sorts above every number, and so does the text for which SQLite takes the name of a column that it lacks.
    branches = [f"WHEN {p} < 0 OR {p} > 1 THEN NULL"]
    if isinstance(found, IsotonicMap):
        branches.append(f"WHEN {p} <= {found.prob[0]!r} THEN {_digits(found.mapped[0])}")
        for (x0, y0), (x1, y1) in pairwise(zip(*found, strict=True)):
            rise = f" + {_digits(y1 - y0)} * ({p} - {x0!r}) / {_digits(x1 - x0)}" if y1 > y0 else ""
            branches.append(f"WHEN {p} <= {x1!r} THEN {_digits(y0)}{rise}")
        return [*branches, f"WHEN {p} <= 1 THEN {_digits(found.mapped[-1])}"]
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
