"""The commands that analyse data. Each calls the public function of its analysis, and has that function's options."""

from collections.abc import Callable, Collection
from typing import Any

import click

from fourfold.analyses.calibrate.api import calibrate
from fourfold.analyses.declarations import Number, Switch, analysis_of
from fourfold.analyses.gate.api import gate
from fourfold.analyses.options import ProbabilityOptions, RowOptions
from fourfold.analyses.plan.api import plan
from fourfold.analyses.report.api import compare, evaluate
from fourfold.analyses.slices.api import find_slices
from fourfold.analyses.threshold.api import choose_threshold
from fourfold.cli.command import Command, Flag, Given
from fourfold.cli.config import CONFIG
from fourfold.cli.console import Console
from fourfold.cli.saving import FIGURES, OUTPUT, check_outputs, save, show
from fourfold.core.confusion import CELLS, Confusion
from fourfold.core.errors import refusal

_FILES = click.Argument(["data"], metavar="FILE...", nargs=-1, required=True, type=click.Path(readable=False))
_PILOT = click.Argument(["data"], metavar="[FILE...]", nargs=-1, type=_FILES.type)
_VERDICT_STATUS = {"pass": 0, "fail": 1, "inconclusive": 3}


def _command(
    name: str,
    function: Callable[..., Any],
    *more: click.Parameter,
    words: str | None = None,
    without: Collection[str] = (),
    adapt: Callable[[dict[str, Any]], None] = lambda _: None,
    status: Callable[[Any], int] = lambda _: 0,
) -> Command:
    """The command of a public function.

    `more` is what the command takes beside the function's options and the usual outputs. `adapt` turns such flags
    into options, in place. `status` gives the exit status of a result.
    """
    analysis = analysis_of(function)
    flags = [Flag(each) for each in analysis.options.values() if each.name not in without]
    if name in ("report", "plan"):
        # Without a truth, a report lists the columns, and a plan starts from expected values.
        next(each for each in flags if each.name == "truth").required = False

    def run(console: Console, given: Given) -> int:
        if name == "report" and not given.keys() & {"truth", "prob", "score", "pred"}:
            from fourfold.cli.columns import list_columns

            list_columns(console, given)
            return 2
        given = dict(given)
        check_outputs(given, given.get("data", ()))
        adapt(given)
        options = {option: value for option, value in given.items() if option in analysis.options}
        with console.progress():
            result = function(given.get("data") or None, **options)
            save(console, given, result)
        show(console, given, result)
        return status(result)

    return Command(name, words or analysis.words, [*flags, *OUTPUT, *more, CONFIG], run)


def _typed_table(given: dict[str, Any]) -> None:
    given["data"] = Confusion(**{cell: given[cell] for cell in CELLS})


def _as_observed(given: dict[str, Any]) -> None:
    if given.get("as_observed") and given.setdefault("confidence", None) is not None:
        raise refusal("threshold.refused.two-confidences")


COMMANDS = [
    _command("report", evaluate, _FILES, *FIGURES),
    _command(
        "table",
        evaluate,
        *(Flag(Number("N", name=cell, required=True)) for cell in CELLS),
        *FIGURES,
        words="cli.table",
        without={*RowOptions.__annotations__, *ProbabilityOptions.__annotations__},
        adapt=_typed_table,
    ),
    _command("compare", compare, _FILES),
    _command(
        "threshold",
        choose_threshold,
        _FILES,
        Flag(Switch(name="as_observed", words="threshold.cli")),
        adapt=_as_observed,
        status=lambda choice: int(choice.threshold is None),
    ),
    _command("slices", find_slices, _FILES),
    _command("calibrate", calibrate, _FILES),
    _command("gate", gate, _FILES, status=lambda result: _VERDICT_STATUS[result.verdict]),
    _command("plan", plan, _PILOT),
]
