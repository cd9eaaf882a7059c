"""`fourfold table`: every metric for a 2×2 table that is typed in."""

from fourfold.cli import flags
from fourfold.cli.command import Flag, Given, command
from fourfold.cli.console import Console
from fourfold.cli.report import OUTPUT, show_report
from fourfold.cli.saving import check_outputs
from fourfold.cli.values import number

_CELLS = [Flag(cell, "N", required=True, callback=number) for cell in ("tp", "fp", "fn", "tn")]


@command("cli.table", *_CELLS, flags.GOAL, flags.METRICS, flags.BETA, flags.PREVALENCE, *flags.METHOD, *OUTPUT)
def table(console: Console, given: Given) -> None:
    from fourfold.analyses.inputs import Inputs
    from fourfold.core.confusion import CELLS, Confusion

    check_outputs(given, ())
    show_report(console, given, Inputs(data=Confusion(**{cell: given[cell] for cell in CELLS})))
