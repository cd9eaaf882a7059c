"""`fourfold advise`: the metric that fits a purpose."""

import sys
import unicodedata
from typing import TYPE_CHECKING

from fourfold.cli import flags
from fourfold.cli.command import Flag, Given, command
from fourfold.cli.console import Console
from fourfold.cli.values import number
from fourfold.core.errors import refusal
from fourfold.render.screen import INDENT
from fourfold.wording import Message

if TYPE_CHECKING:
    from fourfold.advice.guide import Choice, Question

_PREVALENCE = Flag("prevalence", "X", "metrics", words="cli.advise.prevalence", callback=number)


@command("cli.advise", flags.GOAL, _PREVALENCE, flags.JSON)
def advise(console: Console, given: Given) -> None:
    from fourfold.advice import guide
    from fourfold.render.plain_advice import advice_dict, guide_dict
    from fourfold.render.text.advice import advice_text, guide_text

    goal, prevalence = given["goal"], guide.checked_prevalence(given["prevalence"])
    if goal is None and console.interactive:
        goal = _interview(console, guide.FIRST_QUESTION)
    if goal is None:
        console.show([guide.advise(each, prevalence) for each in guide.GOALS], given["json"], guide_dict, guide_text)
    else:
        console.show(guide.advise(goal, prevalence), given["json"], advice_dict, advice_text)


def _interview(console: Console, step: "Question | str") -> str:
    """The goal that the answers lead to."""
    while not isinstance(step, str):
        step = _ask(console, step).then
        console.aside("\n")
    return step


def _ask(console: Console, question: "Question") -> "Choice":
    choices = {str(place): choice for place, choice in enumerate(question.choices, 1)}
    screen = console.screen()
    screen.heading(question.text)
    for key, choice in choices.items():
        screen.item(f"{key}.", choice.text, INDENT)
    console.aside(f"{screen}\n")
    while True:
        console.aside(screen.words(Message("cli.answer", last=len(choices))) + " ")
        if not (line := sys.stdin.readline()):
            console.aside("\n")
            raise refusal("cli.errors.no-answer")
        # A Japanese keyboard types full-width digits.
        if (answer := unicodedata.normalize("NFKC", line).strip()) in choices:
            return choices[answer]
