"""The rows that a candidate's rules select. The code that decides `where` decides them, so both select the same."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fourfold.analyses.slices.sample import Sample
from fourfold.core.arrays import Mask
from fourfold.data import where
from fourfold.data.columns import take
from fourfold.data.roles import Block, Column, Field, Source
from fourfold.data.rows import Rows
from fourfold.data.schema import Schema, encode, kept_rows
from fourfold.data.where import Rule

Conditions = list[tuple[int, Rule]]
"""A candidate's rules, each after the number of its feature."""


class Selected(NamedTuple):
    members: list[Mask]
    """Each candidate's rows in the sample."""
    sizes: list[int]
    """Each candidate's number of rows in all the data."""
    unclear: set[int]
    """The features with a cell that a rule cannot compare."""


def select(
    candidates: list[Conditions],
    sample: Sample,
    source: Source,
    schema: Schema,
    positions: Sequence[int],
) -> Selected:
    """`positions` are those of the features among the source's columns."""
    fields = [schema.request.fields[at] for at in positions]
    selected = _apply(candidates, fields, sample.rows, sample.features)
    if sample.is_whole or not candidates:
        return selected
    sizes, unclear = zip(*source.scan(partial(_sizes_in_block, schema, positions, candidates, fields)), strict=True)
    return Selected(selected.members, np.sum(sizes, axis=0).tolist(), set().union(*unclear))


def _apply(candidates: list[Conditions], fields: Sequence[Field], rows: Rows, features: Sequence[Column]) -> Selected:
    conditions = {condition for candidate in candidates for condition in candidate}
    outcomes = {(at, rule): where.outcomes(rule, fields[at], features[at]) for at, rule in conditions}
    members = [np.all([outcomes[each] == where.YES for each in candidate], axis=0) for candidate in candidates]
    unclear = {at for (at, _), found in outcomes.items() if (found == where.UNCLEAR).any()}
    return Selected(members, [count_of(rows, chosen) for chosen in members], unclear)


def _sizes_in_block(
    schema: Schema, positions: Sequence[int], candidates: list[Conditions], fields: Sequence[Field], block: Block
) -> tuple[list[int], set[int]]:
    kept = kept_rows(schema, block)
    return _apply(candidates, fields, encode(schema, block), [take(block[at], kept) for at in positions])[1:]


def count_of(rows: Rows, chosen: Mask | None = None) -> int:
    """The number of these rows, each standing for its count."""
    if rows.count is None:
        return len(rows) if chosen is None else int(np.count_nonzero(chosen))
    return int(rows.count.sum(where=True if chosen is None else chosen))
