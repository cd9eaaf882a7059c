"""The commands. Each calls the public function of its name or analysis, and has that function's options."""

import sys
import unicodedata
from collections.abc import Sequence
from typing import Any

import click

import fourfold
from fourfold.analyses.declarations import MetricName, Number, Switch, declared
from fourfold.cli.command import Command, Flag, Given, completions
from fourfold.cli.config import CONFIG
from fourfold.cli.console import Console
from fourfold.cli.saving import FIGURES, JSON, OUTPUT, as_json, check_outputs, publish, unused_outputs
from fourfold.core.errors import refusal
from fourfold.core.options import whole
from fourfold.menu import ANALYSES, Analysis
from fourfold.render.screen import INDENT
from fourfold.wording import Message

_PATH = click.Path(readable=False)
_FILES = {
    "needed": [click.Argument(["data"], metavar="FILE...", nargs=-1, required=True, type=_PATH)],
    "optional": [click.Argument(["data"], metavar="[FILE...]", nargs=-1, type=_PATH)],
    "none": [],
}


class _Analyse(Command):
    def __init__(self, analysis: Analysis) -> None:
        super().__init__(analysis.name, analysis.words)
        self._analysis = analysis

    def own_params(self) -> Sequence[click.Parameter]:
        analysis = self._analysis
        flags = {name: Flag(option) for name, option in analysis.options().items()}
        if self.name == "report":
            flags["truth"].required = False  # Without it, the columns are listed.
        return [*flags.values(), *OUTPUT, *_FILES[analysis.files], *FIGURES * analysis.figures, CONFIG]

    def run(self, console: Console, given: Given) -> int:
        if self.name == "report" and not given.keys() & {"truth", "prob", "score", "pred"}:
            from fourfold.cli.columns import list_columns

            list_columns(console, given)
            return 2
        check_outputs(given, given.get("data", ()))
        with console.progress():
            result = self._analysis.run(given)._noted([*console.unused, *unused_outputs(given)])
            text = publish(console, given, result)
        console.print(text)
        return int(result._status)


class _App(Command):
    def own_params(self) -> Sequence[click.Parameter]:
        port, no_browser = Number("N", name="port", words=self.words), Switch(name="no_browser", words=self.words)
        return [*_FILES["optional"], Flag(port), Flag(no_browser)]

    def run(self, console: Console, given: Given) -> None:
        from fourfold.app.server import serve

        port, lang = whole("port", given.get("port", 0)), console.locale.lang if console.typed_languages else ""
        serve(given["data"], port, lang, "no_browser" not in given, lambda it: console.print(it.text(console.locale)))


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
    _App("app", "app.cli"),
    *map(_Analyse, ANALYSES),
    _Advise("advise", "cli.advise"),
    _Explain("explain", "cli.explain"),
]
