"""The axis of groups. Segments, folds and the like are runs of rows, and what is measured has one entry for each.

Groups are the last axis of every such array. All the rows together are one group.
"""

import dataclasses
import itertools
import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

import numpy as np

from fourfold.core.arrays import Array, Floats, Index
from fourfold.core.cached import cached_property

T = TypeVar("T")

_LONGEST_FOR_BLAS = 8192
"""BLAS shares longer sums among threads of its own, so that their last bits would depend on the machine's cores."""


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

    def dot(self, one: Floats, other: Floats, spare: Floats | None = None) -> Floats:
        """The sums of the products. Leading axes broadcast. The products may be written into a `spare` array."""
        if len(self.sizes) > 2 or one.shape[-1] < _LONGEST_FOR_BLAS:
            return self.sum(np.multiply(one, other, out=spare))
        return np.stack([_long_dot(one[..., part], other[..., part]) for part in self.slices()], axis=-1)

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


def _long_dot(one: Floats, other: Floats) -> Any:
    rest = one.shape[-1] % _LONGEST_FOR_BLAS
    pieces = (each[..., rest:].reshape(*each.shape[:-1], -1, _LONGEST_FOR_BLAS) for each in (one, other))
    return np.vecdot(*pieces).sum(axis=-1) + np.vecdot(one[..., :rest], other[..., :rest])


def pick(measured: T, groups: int | slice | Array) -> T:
    """What was measured in some of the groups, from any nested values. A single number drops the axis.

    A part that occurs in several places, as a table does in many statistics, is picked from only once.
    """
    done: dict[int, Any] = {}

    def walk(tree: Any) -> Any:
        if type(tree) is np.ndarray:
            return tree[groups] if tree.ndim == 1 else tree[..., groups]
        if (found := done.get(id(tree))) is None:
            parts, rebuilt = _form(tree.__class__)
            found = done[id(tree)] = rebuilt(tree, [it if it is None else walk(it) for it in parts(tree)])
        return found

    picked: T = walk(measured)
    return picked


def map_arrays(change: Callable[..., Any], *trees: Any) -> Any:
    """`change` applied to the arrays that lie at the same place in some nested values of the same form."""
    if isinstance(trees[0], np.ndarray):
        return change(*trees)
    parts, rebuilt = _form(trees[0].__class__)
    return rebuilt(trees[0], [map_arrays(change, *each) for each in zip(*map(parts, trees), strict=False)])


def concatenated(parts: Sequence[T]) -> T:
    """What was measured in several batches of groups, as if in one."""
    return parts[0] if len(parts) == 1 else map_arrays(lambda *arrays: np.concatenate(arrays, axis=-1), *parts)


@cache
def _form(kind: Any) -> tuple[Callable[[Any], Any], Callable[[Any, list[Any]], Any]]:
    """What reads the parts of a value of this type, and what makes a value like it from other parts.

    Anything else is the same for all groups. So is a frozen dataclass, such as a metric.
    """
    if issubclass(kind, tuple | list):
        return iter, lambda _, parts: getattr(kind, "_make", kind)(parts)
    if kind is dict:
        return dict.values, lambda like, parts: dict(zip(like, parts, strict=True))
    if hasattr(kind, "__dataclass_params__") and not kind.__dataclass_params__.frozen:
        return operator.attrgetter(*(it.name for it in dataclasses.fields(kind))), lambda _, parts: kind(*parts)
    return lambda _: (), lambda same, _: same
