"""`fourfold advise` and `fourfold explain`, the commands that need no data."""

import sys
import unicodedata
from typing import TYPE_CHECKING

import click

from fourfold.analyses.declarations import MetricName, declared
from fourfold.analyses.report.api import EvaluateOptions
from fourfold.cli.command import Command, Flag, Given, completions
from fourfold.cli.console import Console
from fourfold.cli.saving import JSON
from fourfold.core.errors import refusal
from fourfold.render.screen import INDENT
from fourfold.wording import Message

if TYPE_CHECKING:
    from fourfold.api.advice import Definition, Guidance


def _advise(console: Console, given: Given) -> None:
    from fourfold.advice import guide
    from fourfold.api.advice import advise

    goal, prevalence = given.get("goal"), guide.checked_prevalence(given.get("prevalence"))
    if goal is None and console.interactive:
        goal = guide.FIRST_QUESTION
        while goal in guide.QUESTIONS:
            goal = _ask(console, goal, guide.QUESTIONS[goal])
    _show(console, given, advise(goal, prevalence))


def _show(console: Console, given: Given, answer: "Guidance | Definition") -> None:
    if "json" in given:
        console.print_json(answer.to_dict(console.lang))
    else:
        console.print(answer._text(console.locale, console.styled))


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


def _explain(console: Console, given: Given) -> None:
    from fourfold.analyses.guide import catalogue_document
    from fourfold.api.advice import explain
    from fourfold.render.text import write_text

    if given["name"]:
        # A name of several words needs no quotes.
        _show(console, given, explain(" ".join(given["name"])))
    elif "json" in given:
        raise refusal("cli.errors.missing", name="NAME")
    else:
        console.print(write_text(catalogue_document(), console.locale, console.styled))


_OPTIONS = declared(EvaluateOptions, "cli.advise")
_NAME = click.Argument(
    ["name"],
    metavar="[NAME]",
    nargs=-1,
    shell_complete=lambda _context, _param, start: completions(MetricName(), start),
)
ADVICE_COMMANDS = [
    Command("advise", "cli.advise", [Flag(_OPTIONS["goal"]), Flag(_OPTIONS["prevalence"]), JSON], _advise),
    Command("explain", "cli.explain", [_NAME, JSON], _explain),
]
