"""Read the logs and their reference, and number the rows by their period."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, time
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fourfold.advice.phrases import info
from fourfold.analyses.inputs import Cohort, Setup, declare
from fourfold.analyses.options import given_row_options
from fourfold.core.arrays import Array, Mask
from fourfold.core.errors import refusal
from fourfold.data.cells import as_span, folded
from fourfold.data.cuts import PERIODS, Period, period_start
from fourfold.data.groups import too_many_groups
from fourfold.data.labels import MAX_SEGMENTS
from fourfold.data.roles import Field, Request, Role
from fourfold.data.rows import Rows
from fourfold.data.where import parse
from fourfold.io.access import Access
from fourfold.io.joined import InputTable, name_tables
from fourfold.io.load import load
from fourfold.io.names import fold, is_position
from fourfold.io.paths import is_paths
from fourfold.results.report import Finding
from fourfold.wording import Option

_ABOUT_THE_TRUTH = ("pos_label", "neg_label", "unmatched", "partial_truth")
_MAY_LACK = ("truth", "sample_weight", "count", "cluster")
"""The columns of the logs that a reference need not have."""


class Logs(NamedTuple):
    """In both cohorts, the first column of `by` holds each row's period. The reference is one period."""

    watched: Cohort | None
    """None if no row has come since the reference."""
    reference: Cohort
    periods: list[str]
    """The names of all from the first to the newest, with rows or without."""
    source: Cohort
    """All the rows of the logs, as they were read."""
    findings: Sequence[Finding] = ()


def declare_logs(data: Any, options: Mapping[str, Any]) -> Setup:
    """The usual setup, with the dates as its last field. Any row may lack its truth, and so may all."""
    column, period = _time_axis(options)
    if data is None:
        raise refusal("selection.needs-data", option=Option("time", ...))
    given = [name for name in given_row_options(options) if name in _ABOUT_THE_TRUTH]
    if given and options["truth"] is None:
        raise refusal("monitor.refused.no-truth", needing=Option(given[0], ...))
    setup = declare(data, {**options, "truth": column if options["truth"] is None else options["truth"]})
    if len(setup.models) > 1:
        raise refusal("monitor.refused.one-model", models=[model.name for model in setup.models])
    fields, columns = setup.request.fields, (*setup.columns, column)
    fields += (Field(column, "time", fields[0].missing, cut=period),)
    request = setup.request._replace(fields=fields, partial_truth=True, may_lack_truth=True)
    if options["truth"] is None:
        setup, (request, columns) = setup._replace(options=options), _without_truth(request, columns)
    return setup._replace(request=request, columns=columns)


def _time_axis(options: Mapping[str, Any]) -> tuple[str, Period]:
    text, since = options["time"], options["since"]
    if not isinstance(text, str):
        raise refusal("monitor.refused.no-time", example=Option("time", "timestamp:week"))
    column, _, unit = text.rpartition(":")
    if not column or folded(unit) not in PERIODS:
        example = Option("time", f"{column or text}:{'day' if column else 'week'}")
        raise refusal("monitor.refused.period", option=Option("time", text), periods=list(PERIODS), example=example)
    if (since is None) == (options["reference"] is None):
        raise refusal("monitor.refused.no-reference" if since is None else "monitor.refused.two-references")
    if since is None:
        return column, Period(folded(unit))
    if (span := as_span(str(since))) is None or (span.moment and span.moment.time() != time()):
        raise refusal("monitor.refused.since", option=Option("since", since), example=Option("since", "2025-03-03"))
    return column, Period(folded(unit), span.first)


def _without_truth(request: Request, columns: Sequence[Any]) -> tuple[Request, tuple[Any, ...]]:
    fields = Field(request.fields[1].name, "no_truth"), *request.fields[1:]
    return request._replace(fields=fields), (columns[1], *columns[1:])


@contextmanager
def open_logs(setup: Setup) -> Iterator[Logs]:
    apart = setup.options["reference"] is not None
    access = _for_tables(setup.access, lambda name: None if apart and name == "reference" else name)
    with load(setup.data, setup.request, setup.columns, access) as loaded:
        source, axis = Cohort(setup, loaded), setup.request.fields[-1]
        present = list(loaded.schema.groups("time")[0].names.values())
        # A period whose rows were all dropped, or had no partner, is silent too.
        periods = _calendar(axis, [*present, *loaded.schema.account.lost_segments["time"]])
        places = {name: at for at, name in enumerate(periods)}
        numbers = np.array([places.get(name, -1) for name in present], np.int16)
        watched = _renumbered(source, numbers) if numbers.max() >= 0 else None
        if not apart:
            if numbers[0] >= 0:
                since = Option("since", setup.options["since"])
                raise refusal("monitor.refused.empty-reference", option=since, first=present[0])
            yield Logs(watched, _renumbered(source, np.where(numbers < 0, 0, -1).astype(np.int16)), periods, source)
            return
        reference = _Reference(setup)
        with load(setup.options["reference"], setup.request, setup.columns, reference.access()) as other:
            if other.schema.scale(0).grades != loaded.schema.scale(0).grades:
                raise refusal("monitor.refused.other-grades", column=setup.models[0].name)
            roles = {field.role for field in other.schema.request.fields}
            design = setup.design._replace(weighted="sample_weight" in roles, clustered="cluster" in roles)
            notes = [info("reference-lacks", options=reference.lacking)] if reference.lacking else []
            yield Logs(watched, _renumbered(Cohort(setup._replace(design=design), other), None), periods, source, notes)


def _calendar(axis: Field, names: Sequence[str]) -> list[str]:
    """The periods from that of `since`, or else the first of these, to the last."""
    period = axis.cut
    assert isinstance(period, Period)
    starts = sorted(map(period_start, names))
    days, last = [starts[0] if period.since == date.min else period.start(period.since)], starts[-1]
    while days[-1] < last:
        if len(days) == MAX_SEGMENTS:
            raise too_many_groups([axis], ())
        days.append(period.after(days[-1]))
    return list(map(period.name, days))


def _renumbered(cohort: Cohort, numbers: Array | None) -> Cohort:
    dataset = cohort.dataset.derived(partial(_in_periods, numbers))
    return cohort._replace(loaded=cohort.loaded._replace(dataset=dataset))


def _in_periods(numbers: Array | None, rows: Rows) -> Rows:
    """The rows whose group has a number other than -1, with that for a period. Without numbers, all are of one."""
    periods = np.zeros(len(rows), np.int16) if numbers is None else numbers.take(rows.roles["time"][0])
    roles: dict[Role, tuple[Array, ...]] = {**rows.roles, "by": (periods,)}
    roles.pop("time", None)
    return keep(replace(rows, roles=roles), periods >= 0)


def keep(rows: Rows, chosen: Mask) -> Rows:
    return rows if chosen.all() else rows[np.flatnonzero(chosen)]


class _Reference:
    """Reads a reference as the logs are read, but for its dates and for the columns that it lacks."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self.lacking: list[Option] = []
        """The options that apply only to the logs."""

    def access(self) -> Access:
        setup, data = self._setup, self._setup.options["reference"]
        rules = [it for it in setup.access.where if fold(parse(it).column) != fold(setup.columns[-1])]
        access = setup.access._replace(where=rules, revise=self._fields, narrow=self._tables)
        first, *joined = tables = name_tables(data, access.join)
        if not any(is_paths(table.data) for table in tables):
            return access._replace(encoding=None, sheet=None, header=True, totals=True)
        names = {"reference": first.name or "data"} | {fold(table.name): table.name for table in joined}
        return _for_tables(access, names.get)

    def _tables(self, tables: Sequence[InputTable], access: Access) -> tuple[Sequence[InputTable], Access]:
        """It is joined only if it has the ids, and lacks a column of the truth or the model."""
        has = partial(_has, tables[:1])
        if all(map(has, self._setup.columns[:2])) or not all(map(has, access.id)):
            tables, access = tables[:1], access._replace(id=(), unmatched=None)
        rules = [it for it in access.where if _has(tables, parse(it).column)]
        self.lacking += [Option("where", it) for it in access.where if it not in rules]
        return tables, access._replace(where=rules)

    def _fields(self, tables: Sequence[InputTable]) -> tuple[Request, Sequence[Any]]:
        request, columns = self._setup.request, self._setup.columns[:-1]
        if not _has(tables, columns[0]):
            request, columns = _without_truth(request, columns)
        pairs = list(zip(request.fields, columns, strict=False))
        kept = [(field, it) for field, it in pairs if field.role not in _MAY_LACK or _has(tables, it)]
        self.lacking += [Option(field.role, field.name) for field, _ in pairs if field not in (it for it, _ in kept)]
        return request._replace(fields=tuple(field for field, _ in kept)), [column for _, column in kept]


def _has(tables: Sequence[InputTable], column: Any) -> bool:
    """Whether a table has the column, under any of the ways to name it. Values that were given belong to the logs."""
    if not isinstance(column, str | int):
        return False
    names = (str(column), str(column).rpartition(":")[0])
    return is_position(column) or any(it.has(it.own_name(name) or name) for it in tables for name in names if name)


def _for_tables(access: Access, table_of: Callable[[str], str | None]) -> Access:
    """Of the options that name tables, only the entries for which there is a table here, under its name."""
    changed: dict[str, Any] = {}
    for option in "encoding", "sheet":
        if isinstance(given := getattr(access, option), Mapping):
            changed[option] = {name: each for key, each in given.items() if (name := table_of(fold(key)))} or None
    return access._replace(**changed)
