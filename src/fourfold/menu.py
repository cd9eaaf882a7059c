"""The analyses that the command and the app offer. Each has the options of its public function."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import fourfold
from fourfold.analyses.declarations import Declaration, Number, Share, Switch, options_of
from fourfold.analyses.options import ProbabilityOptions, RowOptions
from fourfold.core.confusion import CELLS, Confusion, Rates
from fourfold.core.errors import refusal
from fourfold.core.options import share
from fourfold.wording import Option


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
    """Whether it judges a single prediction, so that the app asks which."""
    needs_truth: bool = True
    at_threshold: bool = False
    """Whether its metrics all depend on a threshold, so that the app offers no others."""
    figures: bool = False
    """Whether its figures can be saved as files."""

    def options(self) -> dict[str, Declaration]:
        of_rows = {*RowOptions.__annotations__, *ProbabilityOptions.__annotations__, "zones"}
        without = of_rows if self.files == "none" else ()
        options = options_of(getattr(fourfold, self.function))
        if not self.needs_truth:
            options = options | {"truth": replace(options["truth"], required=False)}
        return {it.name: it for it in (*options.values(), *self.more) if it in self.more or it.name not in without}

    def run(self, given: Mapping[str, Any]) -> Any:
        """The result for the options that were given, with the paths of the files as `data`."""
        function = getattr(fourfold, self.function)
        options = {name: value for name, value in given.items() if name in options_of(function)}
        if "as_observed" in given and options.setdefault("confidence", None) is not None:
            raise refusal("threshold.refused.two-confidences")
        if self.files == "none":
            return function(_typed_in(given), **options)
        return function(list(given.get("data", ())) or None, **options)


def _typed_in(given: Mapping[str, Any]) -> Confusion | Rates:
    """The four cells, or else the two rates."""
    cells, rates = ([it.name for it in group if it.name in given] for group in (_CELLS, _RATES))
    if cells and rates:
        raise refusal("rates.refused.both", cell=Option(cells[0], ...), rate=Option(rates[0], ...))
    values = {name: share(name, given[name]) if rates else given[name] for name in cells + rates}
    if "sensitivity" in values and values.setdefault("recall", values["sensitivity"]) != values.pop("sensitivity"):
        raise refusal("rates.refused.two-recalls")
    if missing := [name for name in (("recall", "specificity") if rates else CELLS) if name not in values]:
        raise refusal("rates.refused.incomplete", missing=Option(missing[0], ...))
    return Rates(**values) if rates else Confusion(**values)


_CELLS = tuple(Number("N", name=cell) for cell in CELLS)
_RATES = tuple(
    Share("X", name=name, words="rates.flags", in_app=name != "sensitivity")
    for name in ("recall", "sensitivity", "specificity")
)
_TYPED_FIRST = (*CELLS, "recall", "specificity", "prevalence")
_AS_OBSERVED = (Switch(name="as_observed", words="threshold.cli"),)
_WATCHED = ("time", "since", "reference", "require", "threshold")
_PLANNED = ("expect", "prevalence", "width", "require")
_AIMS = ("require", "maximize", "cost_fp", "cost_fn")

ANALYSES = (
    Analysis("report", "evaluate", "cli.report", first=("threshold", "by", "prevalence"), figures=True),
    Analysis("table", "evaluate", "cli.table", "none", (*_CELLS, *_RATES), first=_TYPED_FIRST, figures=True),
    Analysis("compare", "compare", "cli.compare", first=("baseline", "threshold")),
    Analysis("pool", "pool", "pool.cli", first=("by", "id", "threshold"), needs_truth=False, figures=True),
    Analysis(
        "threshold",
        "choose_threshold",
        "threshold.cli",
        more=_AS_OBSERVED,
        first=_AIMS,
        one_model=True,
        at_threshold=True,
    ),
    Analysis("slices", "find_slices", "slices.cli", one_model=True),
    Analysis("calibrate", "calibrate", "calibrate.cli", one_model=True),
    Analysis("gate", "gate", "gate.cli", first=("require", "baseline", "threshold", "by")),
    Analysis("monitor", "monitor", "monitor.cli", first=_WATCHED, one_model=True, needs_truth=False, figures=True),
    Analysis("plan", "plan", "plan.cli", "optional", first=_PLANNED, needs_truth=False),
)
BY_NAME = {analysis.name: analysis for analysis in ANALYSES}
