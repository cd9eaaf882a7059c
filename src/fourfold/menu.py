"""The analyses that the command and the app offer. Each has the options of its public function."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import fourfold
from fourfold.analyses.declarations import Declaration, Number, Switch, options_of
from fourfold.analyses.options import ProbabilityOptions, RowOptions
from fourfold.core.confusion import CELLS, Confusion
from fourfold.core.errors import refusal


class Analysis(NamedTuple):
    name: str
    """Of its command."""
    function: str
    words: str
    """The table of the wording that holds its help."""
    files: Literal["needed", "optional", "none"] = "needed"
    more: tuple[Declaration, ...] = ()
    """What it takes beside the function's options. `run` reads these."""
    first: tuple[str, ...] = ()
    """The options that the app's form shows unfolded, in their order. By default, those of the section "own"."""
    one_model: bool = False
    figures: bool = False
    """Whether its figures can be saved as files."""

    def options(self) -> dict[str, Declaration]:
        without = RowOptions.__annotations__ | ProbabilityOptions.__annotations__ if self.files == "none" else {}
        options = options_of(getattr(fourfold, self.function))
        return {it.name: it for it in (*options.values(), *self.more) if it in self.more or it.name not in without}

    def run(self, given: Mapping[str, Any]) -> Any:
        """The result for the options that were given, with the paths of the files as `data`."""
        function = getattr(fourfold, self.function)
        options = {name: value for name, value in given.items() if name in options_of(function)}
        if "as_observed" in given and options.setdefault("confidence", None) is not None:
            raise refusal("threshold.refused.two-confidences")
        if self.files == "none":
            return function(Confusion(**{cell: given[cell] for cell in CELLS}), **options)
        return function(list(given.get("data", ())) or None, **options)


_CELLS = tuple(Number("N", name=cell, required=True) for cell in CELLS)
_AS_OBSERVED = (Switch(name="as_observed", words="threshold.cli"),)

ANALYSES = (
    Analysis("report", "evaluate", "cli.report", first=("threshold", "by", "prevalence"), figures=True),
    Analysis("table", "evaluate", "cli.table", "none", _CELLS, figures=True),
    Analysis("compare", "compare", "cli.compare", first=("baseline", "threshold")),
    Analysis("threshold", "choose_threshold", "threshold.cli", more=_AS_OBSERVED, one_model=True),
    Analysis("slices", "find_slices", "slices.cli", one_model=True),
    Analysis("calibrate", "calibrate", "calibrate.cli", one_model=True),
    Analysis("gate", "gate", "gate.cli", first=("require", "baseline", "threshold", "by")),
    Analysis("plan", "plan", "plan.cli", "optional", first=("expect", "prevalence", "width", "require")),
)
