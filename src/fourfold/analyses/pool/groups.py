"""Read the groups, and find out whether they are centres, studies or readers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from fourfold.advice.phrases import info
from fourfold.analyses.declarations import column_title, declared, named_columns
from fourfold.analyses.inputs import Cohort, declare, with_missing
from fourfold.analyses.options import RowOptions, given_row_options
from fourfold.analyses.pool.likeness import BY, check_likeness
from fourfold.core.arrays import Floats, summed
from fourfold.core.confusion import CELLS
from fourfold.core.errors import refusal
from fourfold.core.groups import Groups
from fourfold.core.options import as_list
from fourfold.data.dataset import Dataset
from fourfold.data.roles import Field, Request
from fourfold.data.rows import ColumnKey, Rows
from fourfold.data.schema import Loaded
from fourfold.engines.clusters import clusters_of, without_clusters
from fourfold.inference.pooling import FEWEST_GROUPS
from fourfold.io.access import Access
from fourfold.io.load import load
from fourfold.results.report import Finding
from fourfold.wording import Message, Option

GroupKind = Literal["centres", "studies", "readers"]

_MOST_OVERLAP = 1.1
"""Groups count as independent while their shared cases could raise the variance of a mean by at most this factor."""
_OF_STUDIES = ("by", "where", "missing", "drop_missing")
"""The options about rows that apply to a table of studies, beside those about its file."""


class Grouped(NamedTuple):
    kind: GroupKind
    cohort: Cohort
    """The rows as each group's own intervals take them."""
    by_case: Cohort | None = None
    """For readers, the same rows in clusters that hold every reading of a case."""
    cases: tuple[int, int] = (0, 0)
    """For readers, how many different ones there are, and how many of those are positive."""
    lost: Mapping[str, Message] = {}
    """The groups that have no row left, each with the reason."""
    findings: Sequence[Finding] = ()


@contextmanager
def open_groups(data: Any, options: Mapping[str, Any]) -> Iterator[Grouped]:
    by = options["by"]
    if by is None or len(named := named_columns(by, column_title(by, "by"), data is not None)) != 1:
        raise refusal("pool.refused.no-by" if by is None else "pool.refused.several-by")
    if any(options[cell] is not None for cell in CELLS):
        with _open_studies(data, options, *named[0]) as studies:
            yield studies
        return
    if options["truth"] is None:
        raise refusal("pool.refused.no-truth")
    setup = declare(data, options)
    if ids := setup.access.id:
        name = ", ".join(column_title(column, "id") for column in ids)
        request = setup.request._replace(fields=(*setup.request.fields, Field(name, "id")))
        access = setup.access._replace(ids_recur=True)
        setup = setup._replace(request=request, columns=(*setup.columns, ids[0]), access=access)
    with setup.ready() as ready, ready.open() as cohort:
        yield _centres_or_readers(cohort)._replace(lost=_lost(cohort.loaded, "no-rows"))


def _lost(loaded: Loaded, reason: str) -> dict[str, Message]:
    (names,) = loaded.schema.account.lost_segments.values()
    return dict.fromkeys(names, Message(f"pool.reasons.{reason}"))


# Studies


@contextmanager
def _open_studies(data: Any, options: Mapping[str, Any], title: str, by: Any) -> Iterator[Grouped]:
    """Each table becomes four rows with counts."""
    if lacking := [Option(cell, ...) for cell in CELLS if options[cell] is None]:
        raise refusal("pool.refused.lacking-cells", options=lacking)
    of_files = [name for name, option in declared(RowOptions).items() if option.section == "files"]
    if unfit := [name for name in given_row_options(options) if name not in (*_OF_STUDIES, *of_files)]:
        raise refusal("pool.refused.not-with-studies", option=Option(unfit[0], ...))
    if data is None and (named := [name for name in ("by", *CELLS) if isinstance(options[name], str)]):
        raise refusal("options.name-without-data", option=Option(named[0], options[named[0]]))
    cells = [Field(column_title(options[cell], cell), "cell") for cell in CELLS]
    fields = (cells[0]._replace(role="no_truth"), *cells, Field(title, "by", group=title))
    fields = tuple(with_missing(field, as_list(options["missing"])) for field in fields)
    request = Request(fields, drop_missing=options["drop_missing"], may_lack_truth=True)
    access = Access(**{name: options[name] for name in of_files}, where=as_list(options["where"]))
    with load(data, request, [options["tp"], *map(options.get, CELLS), by], access) as loaded:
        (grouping,) = loaded.schema.groups("by")
        names = np.array(list(grouping.names.values()), object)
        rows, *counts = summed(loaded.dataset.scan(partial(_cells_by_study, len(names))))
    if rows.max() > 1:
        raise refusal("pool.refused.repeated-study", column=title, name=names[rows.argmax()], rows=int(rows.max()))
    if (count := np.count_nonzero(sizes := sum(counts))) < FEWEST_GROUPS:
        raise refusal("pool.refused.few-studies", column=title, count=count)
    lost = _lost(loaded, "blank") | dict.fromkeys(names[sizes == 0], Message("pool.reasons.empty"))
    as_rows = {name: option.default for name, option in declared(RowOptions).items()} | {
        "truth": np.repeat([1, 0, 1, 0], len(names)),
        "pred": {"test": np.repeat([1, 1, 0, 0], len(names))},
        "count": np.concatenate(counts),
        "by": {title: np.tile(names, len(CELLS))},
    }
    with declare(None, {**options, **as_rows})._replace(typed_table=True).open() as (setup, own):
        yield Grouped("studies", Cohort(setup, own._replace(files=loaded.files, selection=loaded.selection)), lost=lost)


def _cells_by_study(count: int, rows: Rows) -> Floats:
    """The number of rows, and then the four cells."""
    return np.array([np.bincount(BY.of(rows), weights, count) for weights in (None, *rows.roles["cell"])], float)


# Centres and readers


class _Overlap(NamedTuple):
    """How the groups share their cases, or their clusters."""

    distinct: int
    positive: int
    """Those that hold a positive row."""
    within_groups: int
    """How many there are if each counts once in each of its groups."""
    shared: bool
    conflicts: int
    """Those that are positive in one group and negative in another. It is 0 if any holds both classes in one group."""


def _centres_or_readers(cohort: Cohort) -> Grouped:
    (by,), setup = cohort.loaded.schema.groups("by"), cohort.setup
    if (count := len(by.names)) < FEWEST_GROUPS:
        raise refusal("pool.refused.few-groups", column=by.name, count=count, option=Option("by", by.name))
    clusters = _overlap(cohort.dataset, count) if setup.design.clustered else None
    if clusters and clusters.within_groups == count:
        # The groups are the clusters, which pooling allows for.
        cohort, clusters = _changed(cohort, cohort.dataset.derived(without_clusters), clustered=False), None
    ids = [column_title(column, "id") for column in setup.access.id]
    of_groups = [cohort.loaded.schema.request.fields[at].name for at in by.positions]
    by_id = cohort.dataset.derived(_in_clusters_by_id) if ids else cohort.dataset
    cases = _overlap(by_id, count) if ids else None
    if cases and cases.shared:
        if cases.conflicts:
            option = Option("id", ids + of_groups)
            raise refusal("pool.refused.two-truths", column=by.name, cases=cases.conflicts, option=option)
        if clusters and not clusters.shared:
            raise refusal("pool.refused.split-cases")
        by_case = cohort if clusters else _changed(cohort, by_id, clustered=True)
        return Grouped("readers", cohort, by_case, cases=(cases.distinct, cases.positive))
    # An id that includes the group says that each group numbers its own, so clusters of one name are not the same.
    if clusters and clusters.shared and not {*of_groups} <= {*ids}:
        name = column_title(setup.options["cluster"], "cluster")
        options = {"option": Option("id", name), "own": Option("id", [name, *of_groups])}
        raise refusal("pool.refused.shared-clusters", column=by.name, **options)
    findings: list[Finding] = []
    if cases and (repeats := cases.within_groups - cases.distinct):
        findings.append(info("shared-cases", column=by.name, repeats=repeats))
    if not cases and not clusters:
        findings += check_likeness(cohort.dataset, by.name, count, said_to_differ=setup.design.clustered)
    return Grouped("centres", cohort, findings=findings)


def _changed(cohort: Cohort, dataset: Dataset, clustered: bool) -> Cohort:
    setup = cohort.setup._replace(design=cohort.setup.design._replace(clustered=clustered))
    return Cohort(setup, cohort.loaded._replace(dataset=dataset))


def _in_clusters_by_id(rows: Rows) -> Rows:
    return replace(rows, cluster=ColumnKey("id").of(rows))


def _overlap(dataset: Dataset, count: int) -> _Overlap:
    whole = _cluster_counts(dataset)
    within = summed([each for _, each in dataset.split(BY, count, _cluster_counts)])
    shared, conflicts = whole[3] > _MOST_OVERLAP * within[3], 0 if within[2] else int(whole[2])
    return _Overlap(int(whole[0]), int(whole[1]), int(within[0]), bool(shared), conflicts)


def _cluster_counts(dataset: Dataset) -> Floats:
    """The number of clusters, of those with a positive and of those with both classes; and their squared sizes' sum."""

    def classes(rows: Rows) -> tuple[Floats, Floats]:
        return np.zeros(1), np.array([np.bincount(clusters_of(rows), side) for side in (rows.positive, ~rows.positive)])

    def counts(totals: Floats, _: Groups) -> Floats:
        columns = totals.any(axis=0), totals[0] > 0, totals.all(axis=0), totals.sum(axis=0) ** 2
        return np.array([column.sum() for column in columns], float)

    return dataset.scan_clusters(classes, counts)[1]
