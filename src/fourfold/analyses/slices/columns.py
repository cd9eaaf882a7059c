"""Which columns of the data are read as features, and what a rule calls them."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from fourfold.analyses.declarations import column_title, named_columns
from fourfold.analyses.inputs import Setup
from fourfold.core.errors import refusal
from fourfold.data.roles import Field, Request
from fourfold.io.frames import header_of
from fourfold.io.joined import InputTable, column_names
from fourfold.io.names import fold, readings, usable_names
from fourfold.wording import Option


class FeatureColumns:
    """The features to read: those that the user named, or else every column that has no other role."""

    def __init__(self, setup: Setup) -> None:
        features, has_data = setup.options["features"], setup.data is not None
        self._setup, self.named = setup, features is not None
        self.by_name = _given(features, has_data) if self.named else {}
        if not has_data and (name := next((it for it in self.by_name.values() if isinstance(it, str)), None)):
            raise refusal("options.name-without-data", option=Option("features", name))
        self.aliases: dict[str, str] = {}
        self.nested: list[str] = []

    def request(self) -> tuple[Request, Sequence[Any]]:
        """The analysis's own request and columns, followed by the features that are known so far."""
        request, columns = self._setup.request, self._setup.columns
        fields = (*request.fields, *(Field(name, "feature", request.fields[0].missing) for name in self.by_name))
        return request._replace(fields=fields), (*columns, *self.by_name.values())

    def revise(self, tables: Sequence[InputTable]) -> tuple[Request, Sequence[Any]]:
        """The same once the columns of the data are known."""
        header = column_names(tables)
        if not self.named:
            self._add_unused(header, [each for table in tables for each in table.nested])
        positions = {} if self._setup.access.join else {name: f"@{at}" for at, name in enumerate(header, 1)}
        self.aliases = {name: positions[name] for name in self.by_name if breaks_a_rule(name) and name in positions}
        return self.request()

    def _add_unused(self, header: list[str], nested: list[bool]) -> None:
        access, keys = self._setup.access, list(map(fold, header))
        taken = (it for it in (*self._setup.columns, *access.id, access.model_column) if isinstance(it, str | int))
        used, repeats = {fold(column) for name in taken for column, _ in readings(name)}, Counter(keys)
        for at, (name, key) in enumerate(zip(header, keys, strict=True), 1):
            # After a join, each table has its own copy of the id, and a table's name may hold dots.
            own = {key, f"@{at}", *(key[dot + 1 :] for dot, sign in enumerate(key) if sign == "." and access.join)}
            if used.isdisjoint(own) and nested[at - 1]:
                self.nested.append(name)
            elif used.isdisjoint(own):
                title = name if repeats[key] == 1 else f"@{at}"
                self.by_name[title] = title


def _given(features: Any, has_data: bool) -> dict[str, Any]:
    """The features by name. A whole data frame or matrix of them gives each of its columns."""
    if len(getattr(features, "shape", ())) != 2:
        return dict(named_columns(features, column_title(features, "feature"), has_data))
    if isinstance(features, np.ndarray):
        return {f"x{at}": column for at, column in enumerate(features.T)}
    header, take = header_of(features)
    return dict(zip(usable_names(header), take(list(range(len(header)))), strict=True))


def breaks_a_rule(name: str) -> bool:
    """Whether the name holds an operator, at which a rule about this column would be split."""
    return re.search(r"[<>=]|!\s*$", name) is not None
