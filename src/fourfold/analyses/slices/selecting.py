"""The rows that a candidate's rules select. The code that decides `where` decides them, so both select the same."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from fourfold.core.arrays import Mask
from fourfold.data import where
from fourfold.data.columns import take
from fourfold.data.roles import Block, Column, Source
from fourfold.data.rows import Rows
from fourfold.data.schema import Schema, encode, kept_rows
from fourfold.data.where import Rule

Rules = list[tuple[int, Rule]]
"""A candidate's rules, each after the position of its column in the source."""


def selected(rules: Rules, schema: Schema, columns: Mapping[int, Column]) -> tuple[Mask, set[int]]:
    """The rows that meet the rules, and the columns with a cell that a rule cannot compare."""
    outcomes = [(at, where.outcomes(rule, schema.request.fields[at], columns[at])) for at, rule in rules]
    chosen = np.all([found == where.YES for _, found in outcomes], axis=0)
    return np.asarray(chosen), {at for at, found in outcomes if (found == where.UNCLEAR).any()}


def sizes(candidates: Sequence[Rules], source: Source, schema: Schema) -> tuple[list[int], set[int]]:
    """Each candidate's number of rows in all the data, and the columns that some rule cannot compare."""
    counts, unclear = zip(*source.scan(partial(_sizes_in_block, candidates, schema)), strict=True)
    return np.sum(counts, axis=0).tolist(), set().union(*unclear)


def _sizes_in_block(candidates: Sequence[Rules], schema: Schema, block: Block) -> tuple[list[int], set[int]]:
    rows, kept = encode(schema, block), kept_rows(schema, block)
    columns = {at: take(block[at], kept) for at in {at for rules in candidates for at, _ in rules}}
    found = [selected(rules, schema, columns) for rules in candidates]
    return [count_of(rows, chosen) for chosen, _ in found], {at for _, unclear in found for at in unclear}


def count_of(rows: Rows, chosen: Mask | slice = slice(None)) -> int:
    """The number of these rows, each standing for its count."""
    return len(rows.positive[chosen]) if rows.count is None else int(rows.count[chosen].sum())
