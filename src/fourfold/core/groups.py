"""The axis of groups. Segments, folds and the like are runs of rows, and what is measured has one entry for each.

Groups are the last axis of every such array. All the rows together are one group.
"""

import dataclasses
import itertools
import operator
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, TypeVar

import numpy as np

from fourfold.core.arrays import Array, Floats, Index

T = TypeVar("T")

_LONG = 8192
"""From so many rows on, a loop over one or two groups is quicker than an array of products."""


class Groups:
    """Consecutive runs of some rows. `offsets` holds where each starts, and where the last ends. A run may be empty.

    No sum mixes the rows of two groups, so a group's digits do not depend on the sizes of the others' values.
    """

    def __init__(self, offsets: Index) -> None:
        self.offsets, self.sizes, self._one = offsets, offsets[1:] - offsets[:-1], len(offsets) == 2
        self._starts, self._all_filled = offsets[:-1], np.count_nonzero(self.sizes) == len(self.sizes)

    @classmethod
    def one(cls, rows: int) -> "Groups":
        return cls(np.array([0, rows]))

    @classmethod
    def of_sizes(cls, sizes: Sequence[int] | Index) -> "Groups":
        return cls(np.append(0, np.cumsum(sizes)))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def numbers(self) -> Index:
        """The group of each row."""
        return np.arange(len(self)).repeat(self.sizes)

    def slices(self) -> list[slice]:
        return list(itertools.starmap(slice, itertools.pairwise(self.offsets.tolist())))

    def among(self, chosen: Index) -> "Groups":
        """The groups of the rows at these rising positions."""
        return Groups(chosen.searchsorted(self.offsets))

    def spread(self, values: Array) -> Array:
        """From one value for each group, an array that broadcasts against the rows."""
        return values if self._one else values.repeat(self.sizes, axis=-1)

    def reduce(self, operation: np.ufunc, values: Array, empty: float) -> Floats:
        """`operation` over the rows of each group, or `empty` for a group without any."""
        if self._all_filled:
            return operation.reduceat(values, self._starts, -1, np.float64)
        found, filled = np.full((*values.shape[:-1], len(self)), empty, np.float64), self.sizes.nonzero()[0]
        found[..., filled] = operation.reduceat(values, self.offsets[filled], -1, np.float64)
        return found

    def sum(self, values: Array) -> Floats:
        return self.reduce(np.add, values, 0.0)

    def dot(self, one: Floats, other: Floats) -> Floats:
        """The sums of the products. Leading axes broadcast."""
        if len(self.sizes) > 2 or one.shape[-1] < _LONG:
            return self.sum(one * other)
        # BLAS would share a sum among threads of its own, so that its last bits would depend on the machine's cores.
        return np.stack([np.einsum("...i,...i", one[..., part], other[..., part]) for part in self.slices()], axis=-1)

    def tally(self, codes: Array, kinds: int, weights: Floats | None = None) -> Floats:
        """The total weight of the rows that have each code from 0, with shape (kinds, groups)."""
        if weights is None and kinds <= 8:
            count: Any = np.count_nonzero if self._one else self.sum
            return np.array([count(codes == code) for code in range(kinds)], np.float64).reshape(kinds, -1)
        if weights is not None and weights.ndim > 1:
            members = ((codes == code).nonzero()[0] for code in range(kinds))
            return np.array([self.among(at).sum(weights.take(at, axis=-1)) for at in members])
        places = codes if self._one else self.numbers * kinds + codes
        return np.bincount(places, weights, kinds * len(self)).reshape(-1, kinds).T.astype(np.float64, order="C")

    def running(self, terms: Array) -> Floats:
        """Running sums that start again in each group, from a 0 of its own. So each group is one entry longer."""
        sums = np.zeros((*terms.shape[:-1], terms.shape[-1] + len(self)))
        for number, part in enumerate(self.slices(), 1):
            np.add.accumulate(terms[..., part], -1, np.float64, sums[..., part.start + number : part.stop + number])
        return sums


def map_arrays(change: Callable[..., Any], first: T, *others: T) -> T:
    """`change` applied to the arrays that lie at the same place in some nested values of the same form.

    Whatever holds no array is the same for all groups, and is taken from the first. So is a frozen dataclass, such as
    a metric. A part that occurs in several places, as a table does in many statistics, is changed only once.
    """
    done: dict[int, Any] = {}

    def walk(tree: Any, *more: Any) -> Any:
        if tree is None:
            return None
        if isinstance(tree, np.ndarray):
            return change(tree, *more)
        if more or id(tree) not in done:
            done[id(tree)] = rebuilt(tree, *more)
        return done[id(tree)]

    def rebuilt(tree: Any, *more: Any) -> Any:
        if isinstance(tree, tuple | list):
            return getattr(tree, "_make", type(tree))(map(walk, tree, *more))
        if isinstance(tree, dict):
            return dict(zip(tree, map(walk, tree.values(), *(map(each.get, tree) for each in more)), strict=True))
        kind: Any = type(tree)
        if (fields := _fields(kind)) is None:
            return tree
        return kind(*map(walk, *map(fields, (tree, *more))))

    changed: T = walk(first, *others)
    return changed


@cache
def _fields(kind: Any) -> Callable[[Any], tuple[Any, ...]] | None:
    """What reads the fields of a dataclass that is not frozen."""
    if not dataclasses.is_dataclass(kind) or kind.__dataclass_params__.frozen:  # type: ignore[union-attr]
        return None
    return operator.attrgetter(*(field.name for field in dataclasses.fields(kind)))


def pick(measured: T, groups: int | slice | Array) -> T:
    """What was measured in some of the groups. A single number drops the axis."""
    return map_arrays(lambda array: array[..., groups][()], measured)


def concatenated(parts: Sequence[T]) -> T:
    """What was measured in several batches of groups, as if in one."""
    return parts[0] if len(parts) == 1 else map_arrays(lambda *arrays: np.concatenate(arrays, axis=-1), *parts)
