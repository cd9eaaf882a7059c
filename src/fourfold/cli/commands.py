"""The commands. Each calls the public function of its name or analysis, and has that function's options."""

import sys
import unicodedata
from collections.abc import Sequence
from typing import Any

import click

import fourfold
from fourfold.analyses.declarations import MetricName, Number, Switch, declared, options_of
from fourfold.analyses.options import ProbabilityOptions, RowOptions
from fourfold.cli.command import Command, Flag, Given, completions
from fourfold.cli.config import CONFIG
from fourfold.cli.console import Console
from fourfold.cli.saving import FIGURES, JSON, OUTPUT, as_json, check_outputs, publish, unused_outputs
from fourfold.core.confusion import CELLS, Confusion
from fourfold.core.errors import refusal
from fourfold.render.screen import INDENT
from fourfold.wording import Message

_FILES = click.Argument(["data"], metavar="FILE...", nargs=-1, required=True, type=click.Path(readable=False))
_PILOT = click.Argument(["data"], metavar="[FILE...]", nargs=-1, type=_FILES.type)
_CELLS = [Flag(Number("N", name=cell, required=True)) for cell in CELLS]
_AS_OBSERVED = Flag(Switch(name="as_observed", words="threshold.cli"))


class _Analyse(Command):
    """`more` is what it takes beside the function's options and the outputs."""

    def __init__(self, name: str, function: str, words: str, *more: click.Parameter) -> None:
        super().__init__(name, words)
        self._function, self._more = function, more

    def own_params(self) -> Sequence[click.Parameter]:
        without = RowOptions.__annotations__ | ProbabilityOptions.__annotations__ if self.name == "table" else {}
        options = options_of(getattr(fourfold, self._function))
        flags = {name: Flag(option) for name, option in options.items() if name not in without}
        if self.name in ("report", "plan"):
            # Without a truth, a report lists the columns, and a plan starts from expected values.
            flags["truth"].required = False
        return [*flags.values(), *OUTPUT, *self._more, CONFIG]

    def run(self, console: Console, given: Given) -> int:
        if self.name == "report" and not given.keys() & {"truth", "prob", "score", "pred"}:
            from fourfold.cli.columns import list_columns

            list_columns(console, given)
            return 2
        function, files = getattr(fourfold, self._function), list(given.get("data", ()))
        check_outputs(given, files)
        if "as_observed" in given and given.setdefault("confidence", None) is not None:
            raise refusal("threshold.refused.two-confidences")
        data = Confusion(**{cell: given[cell] for cell in CELLS}) if self.name == "table" else files or None
        options = {name: value for name, value in given.items() if name in options_of(function)}
        with console.progress():
            result = function(data, **options)._noted([*console.unused, *unused_outputs(given)])
            text = publish(console, given, result)
        console.print(text)
        return int(result._status)


class _Advise(Command):
    def own_params(self) -> Sequence[click.Parameter]:
        from fourfold.analyses.report.api import EvaluateOptions

        options = declared(EvaluateOptions, self.words)
        return [Flag(options["goal"]), Flag(options["prevalence"]), JSON]

    def run(self, console: Console, given: Given) -> None:
        from fourfold.advice import guide

        goal, prevalence = given.get("goal"), guide.checked_prevalence(given.get("prevalence"))
        if goal is None and console.interactive:
            goal = guide.FIRST_QUESTION
            while goal in guide.QUESTIONS:
                goal = _ask(console, goal, guide.QUESTIONS[goal])
        _show(console, given, fourfold.advise(goal, prevalence))


class _Explain(Command):
    def own_params(self) -> Sequence[click.Parameter]:
        name = click.Argument(
            ["name"], metavar="[NAME]", nargs=-1, shell_complete=lambda _, __, start: completions(MetricName(), start)
        )
        return [name, JSON]

    def run(self, console: Console, given: Given) -> None:
        from fourfold.api.advice import catalogue_document
        from fourfold.render.text import write_text

        if given["name"]:
            # A name of several words needs no quotes.
            _show(console, given, fourfold.explain(" ".join(given["name"])))
        elif "json" in given:
            raise refusal("cli.errors.missing", name="NAME")
        else:
            console.print(write_text(catalogue_document(), console.locale, console.styled))


def _show(console: Console, given: Given, answer: Any) -> None:
    console.print(as_json(answer, console) if "json" in given else answer._text(console.locale, console.styled))


def _ask(console: Console, question: str, answers: dict[str, str]) -> str:
    """Where the user's answer leads."""
    choices = {str(place): answer for place, answer in enumerate(answers, 1)}
    screen = console.screen()
    screen.heading(Message(f"guide.ask.{question}"))
    for key, answer in choices.items():
        screen.item(f"{key}.", Message(f"guide.{answer}"), INDENT)
    console.aside(f"{screen}\n")
    while True:
        console.aside(screen.words(Message("cli.answer", last=len(choices))) + " ")
        if not (line := sys.stdin.readline()):
            console.aside("\n")
            raise refusal("cli.errors.no-answer")
        # A Japanese keyboard types full-width digits.
        if (typed := unicodedata.normalize("NFKC", line).strip()) in choices:
            console.aside("\n")
            return answers[choices[typed]]


COMMANDS = [
    _Analyse("report", "evaluate", "cli.report", _FILES, *FIGURES),
    _Analyse("table", "evaluate", "cli.table", *_CELLS, *FIGURES),
    _Analyse("compare", "compare", "cli.compare", _FILES),
    _Analyse("threshold", "choose_threshold", "threshold.cli", _FILES, _AS_OBSERVED),
    _Analyse("slices", "find_slices", "slices.cli", _FILES),
    _Analyse("calibrate", "calibrate", "calibrate.cli", _FILES),
    _Analyse("gate", "gate", "gate.cli", _FILES),
    _Analyse("plan", "plan", "plan.cli", _PILOT),
    _Advise("advise", "cli.advise"),
    _Explain("explain", "cli.explain"),
]
