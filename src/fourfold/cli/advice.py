"""`fourfold advise` and `fourfold explain`, the commands that need no data."""

import sys
import unicodedata
from collections.abc import Sequence
from typing import Any

import click

import fourfold
from fourfold.analyses.declarations import MetricName, declared
from fourfold.cli.command import Command, Flag, Given, completions
from fourfold.cli.console import Console
from fourfold.cli.saving import JSON, as_json
from fourfold.core.errors import refusal
from fourfold.render.screen import INDENT
from fourfold.wording import Message


class Advise(Command):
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


class Explain(Command):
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
