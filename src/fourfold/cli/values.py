"""How the text after a flag becomes a value. Whether the value makes sense is for the analyses to say."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import click

from fourfold.core.errors import refusal
from fourfold.wording import flag

PATH = click.Path(readable=False)
"""Unchecked, but a shell completes it."""


class OneOf(click.Choice[str]):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if value not in self.choices:
            raise refusal("cli.errors.not-a-choice", flag=_name(param), value=value, choices=list(self.choices))
        return str(value)


def number(_context: click.Context, param: click.Parameter, text: str | None) -> float | None:
    """A callback for a flag that takes one number."""
    return None if text is None else _parse(text, param)


def number_per_model(
    _context: click.Context, param: click.Parameter, texts: Sequence[str]
) -> float | dict[str, float] | None:
    """A callback for a flag that takes one number for all models, or is repeated as NAME=NUMBER."""
    if len(texts) == 1 and "=" not in texts[0]:
        return _parse(texts[0], param)
    numbers: dict[str, float] = {}
    for text in texts:
        # A name may contain "=", but a number cannot.
        name, equals, value = text.rpartition("=")
        if not equals or name in numbers:
            raise refusal("cli.errors.per-model", flag=_name(param), values=list(texts))
        numbers[name] = _parse(value, param)
    return numbers or None


def complete_goal(_context: click.Context, _param: click.Parameter, start: str) -> list[str]:
    from fourfold.advice.guide import GOALS

    return [goal for goal in GOALS if goal.startswith(start)]


def complete_metric(_context: click.Context, _param: click.Parameter, start: str) -> list[str]:
    from fourfold.metrics.catalogue import CATALOGUE

    return [name for name in CATALOGUE if name.startswith(start)]


def _parse(text: str, param: click.Parameter) -> float:
    try:
        value = float(text)
    except ValueError:
        raise refusal("cli.errors.not-a-number", flag=_name(param), value=text) from None
    # Whole numbers stay integers, since a float would round those beyond 2**53.
    with suppress(ValueError):
        return int(text) if math.isfinite(value) else value
    return value


def _name(param: click.Parameter | None) -> str:
    return flag(str(param and param.name))
