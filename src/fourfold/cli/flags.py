"""The flags that several commands share, each declared once."""

from typing import TYPE_CHECKING, get_args

import click

from fourfold.cli.command import Flag, Given
from fourfold.cli.values import PATH, OneOf, complete_goal, complete_metric, number, number_per_model
from fourfold.inference.method import IntervalKind, Method

if TYPE_CHECKING:
    from fourfold.analyses.inputs import Inputs

THRESHOLD = Flag("threshold", "[NAME=]X", "columns", multiple=True, callback=number_per_model)
BY = Flag("by", "COLUMN", "columns", multiple=True)
INPUT = (
    click.Argument(["data"], metavar="FILE...", nargs=-1, required=True, type=PATH),
    Flag("truth", "COLUMN", "columns", required=True),
    Flag("pos_label", "LABEL", "columns"),
    Flag("prob", "COLUMN", "columns", multiple=True),
    Flag("score", "COLUMN", "columns", multiple=True),
    Flag("pred", "COLUMN", "columns", multiple=True),
    Flag("pred_pos_label", "LABEL", "columns"),
    Flag("sample_weight", "COLUMN", "columns"),
    Flag("count", "COLUMN", "columns"),
    Flag("cluster", "COLUMN", "columns"),
    Flag("drop_missing", "", "columns"),
    Flag("encoding", "NAME", "files"),
    Flag("sheet", "NAME", "files"),
    Flag("memory_limit", "SIZE", "files"),
    Flag("engine", "NAME", "files", type=OneOf(["auto", "duckdb", "spark"])),
    Flag("master", "URL", "files"),
)
"""What every command that reads rows takes. It adds `THRESHOLD` and `BY` where they apply."""

INTERVAL = Flag("interval", "KIND", "intervals", type=OneOf(get_args(IntervalKind)))
LEVEL = Flag("level", "X", "intervals", callback=number)
RESAMPLES = Flag("resamples", "N", "intervals", callback=number)
SEED = Flag("seed", "N", "intervals", callback=number)
METHOD = (INTERVAL, LEVEL, RESAMPLES, SEED)

GOAL = Flag("goal", "GOAL", "metrics", shell_complete=complete_goal)
METRICS = Flag("metrics", "NAME", "metrics", multiple=True, shell_complete=complete_metric)
BETA = Flag("beta", "X", "metrics", callback=number)
K = Flag("k", "[NAME=]N", "metrics", multiple=True, callback=number_per_model)
PREVALENCE = Flag("prevalence", "X", "metrics", callback=number)

JSON = Flag("json", "", "output")
HTML = Flag("html", "PATH", "output", type=PATH)
CSV = Flag("csv", "PATH", "output", type=PATH)
FIGURES = (
    Flag("figures", "DIR", "output", type=PATH),
    Flag("figure_format", "FORMAT", "output", type=OneOf(["svg", "png", "pdf"])),
)


def inputs(given: Given) -> "Inputs":
    """The rows that the flags describe."""
    from fourfold.analyses.inputs import Inputs

    named = {str(param.name): given.get(str(param.name)) for param in (*INPUT, THRESHOLD, BY)}
    return Inputs(**{name: value for name, value in named.items() if value is not None})


def method(given: Given) -> Method:
    from fourfold.analyses.options import method_from

    return method_from(given.get("interval"), given.get("level"), given.get("resamples"), given.get("seed"))
