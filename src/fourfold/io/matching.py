"""Join staged tables, in the same way in memory, on disk and on Spark.

The rows are shuffled into buckets of ids that fit in memory. Within a bucket, NumPy pairs them and looks for repeats.
The first table sends only its keys, and the partners' cells are shuffled back to its batches, which keeps its order.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fourfold.core.arrays import Array, Index
from fourfold.data.arrow import to_arrow, to_numpy
from fourfold.data.ids import words_of
from fourfold.data.roles import Labels
from fourfold.data.where import NO, UNCLEAR, YES, outcomes
from fourfold.engines.memory import first_equal
from fourfold.engines.store import Engine, Store, first_rows, positions_of
from fourfold.io.batches import Batches, batch_of, columns_of
from fourfold.io.ids import Found, repeats, similar
from fourfold.io.staging import Plan, least

MOST_ROWS = 2**48
"""A row's place among all the tables is this times its table's number, plus its own number."""
_BYTES_PER_CELL = 16
"""A bucket may take so many bytes for each cell of a partition."""

Tally = dict[Hashable, Found]
"""What was found in some rows, by its name, which for a table or a rule comes with that one's number."""


class Bucket(NamedTuple):
    partners: pa.RecordBatch
    """For each row `r0` that the first table sent, its partners' columns and the `outcome` of all the rules."""
    lone: dict[int, pa.RecordBatch]
    """For each joined table, the rows that meet its rules and that the first lacks."""
    tally: Tally


def total(tallies: Iterable[Tally]) -> Tally:
    found: Tally = defaultdict(Found)
    for name, (times, rows) in (item for tally in tallies for item in tally.items()):
        found[name] = Found(found[name].times + times, min(filter(None, (found[name].rows, rows)), default=()))
    return found


def among(rows: Index) -> Found:
    return Found(len(rows), (int(rows.min()),)) if len(rows) else Found()


def match(engine: Engine, plan: Plan, tables: Sequence[Batches]) -> Store[Bucket]:
    """Bring equal and similar ids of the staged tables together."""
    size = sum(size for table in tables for size in table.scan(lambda _, batch: batch.nbytes))
    count = engine.partitions(-(-size // (_BYTES_PER_CELL * engine.columns)))

    def scatter(table: int, _: int, run: list[pa.RecordBatch]) -> Iterator[tuple[int, tuple[int, pa.RecordBatch]]]:
        keeps_cells = table == 0 and plan.tables[0].keys.model is None
        names = [name for name in run[0].schema.names if not (keeps_cells and re.fullmatch("[co][0-9]+|leader", name))]
        batch = pa.concat_batches([each.select(names) for each in run])
        keys = words_of(to_numpy(batch["_folded" if "_folded" in names else "_id"]))[1]
        rows = dict(positions_of(np.where(to_numpy(batch["_sent"]), (keys % count).view(np.intp), -1)))
        # Even an empty part is sent, so that each bucket has the columns of every table.
        return ((home, (table, batch.take(to_arrow(rows.get(home, np.arange(0)))))) for home in range(count))

    def gather(_: int, parts: list[tuple[int, pa.RecordBatch]]) -> list[Bucket]:
        batches = [pa.concat_batches([part for _, part in own]) for _, own in groupby(parts, itemgetter(0))]
        parts.clear()
        return [_matched(plan, batches)]

    return engine.shuffle(count, *((table, partial(scatter, at)) for at, table in enumerate(tables))).changed(gather)


def with_partners(engine: Engine, first: Batches, buckets: Store[Bucket]) -> Batches:
    """The rows of the first table with their partners, in order."""
    starts = np.array(list(first_rows(first).values()))

    def own_rows(_: int, run: list[pa.RecordBatch]) -> Iterator[tuple[int, pa.RecordBatch]]:
        return ((int(starts.searchsorted(batch["r0"][0].as_py())), _without_keys(batch)) for batch in run)

    def partners(_: int, run: list[Bucket]) -> Iterator[tuple[int, pa.RecordBatch]]:
        batch = pa.concat_batches([bucket.partners for bucket in run])
        homes = starts.searchsorted(to_numpy(batch["r0"]), "right") - 1
        return ((home, batch.take(to_arrow(at))) for home, at in positions_of(homes))

    return engine.shuffle(len(starts), (first, own_rows), (buckets, partners)).changed(_with_partners)


def _matched(plan: Plan, batches: list[pa.RecordBatch]) -> Bucket:
    tally, lone = Tally(), {}
    with_folds = next((number for number, table in enumerate(plan.tables) if table.keys.fold), None)
    ids = _numbered([to_numpy(batch["_id"]) for batch in batches])
    names = ("_case" if table.keys.fold else "_id" for table in plan.tables)
    cases = (
        ids if with_folds is None else _numbered([to_numpy(it[name]) for it, name in zip(batches, names, strict=True)])
    )
    if plan.has_similar_ids:
        places = [to_numpy(batch[f"r{at}"]) + at * MOST_ROWS for at, batch in enumerate(batches)]
        folded = [to_numpy(batch["_folded"]) for batch in batches]
        tally["similar"] = similar(*map(np.concatenate, (ids, folded, places)))
    for number, table in enumerate(plan.tables):
        if table.keys.model is not None:
            batches[number], rows = _widened(plan, number, batches[number], cases[number], tally)
            ids[number], cases[number] = ids[number][rows], cases[number][rows]

    # For each table, its row in each joined row. The first table that has the folds may have several rows for an id,
    # and later ones are matched on its folds.
    paired = [np.arange(len(batches[0]))]
    for number, batch in enumerate(batches[1:], 1):
        if with_folds is not None and number > with_folds and plan.tables[number].keys.fold:
            left, right = pairs(np.append(cases[with_folds], 0)[paired[with_folds]], cases[number])
            lacking = paired[0][left[right < 0]]
            elsewhere = lacking[np.isin(ids[0][lacking], ids[number])]
            tally["other fold", number] = among(to_numpy(batches[0]["r0"])[elsewhere])
        else:
            left, right = pairs(ids[0][paired[0]], ids[number])
        paired = [*(rows[left] for rows in paired), right]
        is_lone, rows = np.bincount(right + 1, minlength=len(batch) + 1)[1:] == 0, to_numpy(batch[f"r{number}"])
        lone[number] = batch.filter(to_arrow(is_lone & (to_numpy(batch["outcome"]) == YES)))
        tally["repeated", number] = repeats(cases[number], rows)
        tally["matched", number], tally["lone", number] = among(rows[~is_lone]), among(rows[is_lone])
        tally["lone id", number] = among(rows[is_lone & to_numpy(batch["has_id"])])
    partners = _joined(plan, batches, paired)
    is_kept = np.bincount(paired[0][to_numpy(partners["outcome"]) == YES], minlength=len(batches[0])) > 0
    tally["repeated", 0] = repeats(cases[0][is_kept], to_numpy(batches[0]["r0"])[is_kept])
    return Bucket(partners, lone, tally)


def _joined(plan: Plan, batches: Sequence[pa.RecordBatch], paired: Sequence[Index]) -> pa.RecordBatch:
    """The columns of these rows of each table side by side."""
    found, *others = map(columns_of, map(_without_keys, batches), paired)
    has_id, said = to_numpy(found["has_id"]), [to_numpy(found["outcome"])]
    for number, (columns, rows) in enumerate(zip(others, paired[1:], strict=True), 1):
        found = columns | found
        for at in plan.tables[number].rules:
            if_lone = np.where(has_id, _outcome_if_lone(plan, number, at), plan.rules[at].outcome_if_missing)
            found[f"o{at}"] = np.where(rows < 0, if_lone, to_numpy(columns[f"o{at}"])).astype(np.int8)
            said.append(found[f"o{at}"])
    return batch_of(found | {"outcome": least(len(has_id), said), "is_unmatched": has_id & (paired[plan.owner(0)] < 0)})


def _outcome_if_lone(plan: Plan, number: int, position: int) -> int:
    """What a rule about a joined table says of an id that it lacks, whose truth may be `unmatched`."""
    table, rule = plan.tables[number], plan.rules[position]
    if (label := plan.label_if_lone(table, at := table.rules[position])) is None:
        return rule.outcome_if_missing
    return YES if outcomes(rule, table.fields[at], Labels(np.arange(1), [label]))[0] == YES else NO


def _with_partners(_: int, parts: list[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """A batch of the first table with its partners. The rows of a long table that speak for no case are left out."""
    own, *others = parts
    if others:
        partners, start = pa.concat_batches(others), own["r0"][0].as_py()
        left, right = pairs(to_numpy(own["leader"]) - start, to_numpy(partners["r0"]) - start)
        found = right >= 0
        yield batch_of(columns_of(own, left[found]) | columns_of(partners.drop_columns("r0"), right[found]))


def _widened(plan: Plan, number: int, long: pa.RecordBatch, cases: Index, tally: Tally) -> tuple[pa.RecordBatch, Index]:
    """A row for each case of a long table, with the cells and the row `r{t}.{m}` of each model; and where those lay."""
    table, positions = plan.tables[number], np.arange(len(long))
    models, outcome, rows = (to_numpy(long[name]) for name in ("_model", "outcome", f"r{number}"))
    is_kept = (outcome == YES) & (models >= 0)
    predictions = first_equal(cases[is_kept] * len(plan.models) + models[is_kept])
    tally["repeated prediction"] = repeats(predictions, rows[is_kept])
    # One row speaks for each case: one that leaves a rule undecided, so that it is refused, or else a kept one.
    order = np.argsort(np.select([outcome == UNCLEAR, is_kept, outcome == YES], [0, 1, 2], 3), kind="stable")
    speakers = np.empty_like(order)
    speakers[order] = order[first_equal(cases[order])]
    for position in table.supplies:
        if f"_{position}" in long.schema.names:
            cells = to_numpy(long[f"_{position}"])
            differs = np.flatnonzero(is_kept & is_kept[speakers] & (cells != cells[speakers]))
            pairs_of_rows = zip(rows[speakers[differs]].tolist(), rows[differs].tolist(), strict=True)
            tally["disagrees", position] = Found(len(differs), min(pairs_of_rows, default=()))
    chosen = np.flatnonzero(speakers == positions)
    wide = columns_of(long, chosen)
    first_positions = {at: position for position, at in table.supplies.items() if plan.fields[position].model == 0}
    for model in range(len(plan.models)):
        found, own = np.full(len(long), -1), is_kept & (models == model)
        found[speakers[own]] = positions[own]
        of_model = columns_of(long, found[chosen])
        wide[f"r{number}.{model}"] = of_model[f"r{number}"]
        for position, at in table.supplies.items():
            if plan.fields[position].model == model:
                wide[f"c{position}"] = of_model[f"c{first_positions[at]}"]
    return batch_of(wide), chosen


def _without_keys(batch: pa.RecordBatch) -> pa.RecordBatch:
    return batch.select([name for name in batch.schema.names if not name.startswith("_")])


def _numbered(keys: Sequence[Array]) -> list[Index]:
    """The keys of several tables as numbers from 1."""
    return np.split(first_equal(np.concatenate(keys)) + 1, np.cumsum(list(map(len, keys)))[:-1])


def pairs(left: Index, right: Index) -> tuple[Index, Index]:
    """A left join on small numbers: the positions of each pair, in the order of both sides, with -1 for no partner.

    >>> [it.tolist() for it in pairs(np.array([2, 0, 1]), np.array([1, 2, 1]))]
    [[0, 1, 2, 2], [1, -1, 0, 2]]
    """
    sizes = np.bincount(right, minlength=left.max(initial=0) + 1)
    if sizes.max() <= 1:
        partners = np.full(len(sizes), -1)
        partners[right] = np.arange(len(right))
        return np.arange(len(left)), partners[left]
    each = np.maximum(sizes[left], 1)
    rows = np.repeat(np.arange(len(left)), each)
    places = np.arange(len(rows)) + ((sizes.cumsum() - sizes)[left] - (each.cumsum() - each))[rows]
    return rows, np.where(sizes[left[rows]], right.argsort(kind="stable").take(places, mode="clip"), -1)
