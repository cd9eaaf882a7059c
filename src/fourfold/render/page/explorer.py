"""The stops of the threshold slider, formatted here so that the script only swaps text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fourfold.advice.phrases import is_percentage
from fourfold.core.confusion import CELLS
from fourfold.metrics.names import find_metric
from fourfold.render.figures.curves import PLANES
from fourfold.render.page.pictures import Picture
from fourfold.results import numbers
from fourfold.results.report import Model
from fourfold.wording import Locale

_USUAL = ("recall", "specificity", "precision", "npv", "accuracy", "balanced_accuracy", "f1", "mcc")
_STOPS_IN_ALL, _FEWEST_STOPS = 2400, 20


class Panel(NamedTuple):
    """One model's 2×2 table at each stop, by rising threshold. A model without scores has one stop."""

    model: Model
    metrics: list[str]
    start: int
    texts: dict[str, list[str]]
    """By `threshold`, cell or metric, what to show at each stop."""
    points: dict[str, list[str | None]]
    """By picture, where each stop lies; None where it is undefined."""

    @property
    def opening(self) -> dict[str, str]:
        return {name: texts[self.start] for name, texts in self.texts.items()}


def panels(models: Sequence[Model], pictures: Sequence[Picture], locale: Locale) -> list[Panel]:
    most = max(_STOPS_IN_ALL // max(sum(model.sweep is not None for model in models), 1), _FEWEST_STOPS)
    return [_panel(model, pictures, most, locale) for model in models]


def _panel(model: Model, pictures: Sequence[Picture], most: int, locale: Locale) -> Panel:
    metrics, drawn = _metrics(model), [name for picture in pictures for name in PLANES[picture.kind]]
    thresholds, columns, start = model.curves.slider(model.threshold, most, [*metrics, *drawn])
    # A threshold keeps every digit, since a rounded one would give other counts.
    texts = {"threshold": list(map(model.scale.text, thresholds))}
    texts |= {cell: list(map(numbers.count, columns[cell].tolist())) for cell in CELLS}
    for name in metrics:
        texts[name] = list(map(numbers.number, columns[name].tolist()))
        if locale.terms == "clinical" and is_percentage(name):
            texts[name] = [numbers.proportion(text).text(locale) for text in texts[name]]
    points = {
        picture.kind: [f"{x:.1f} {y:.1f}" if np.isfinite(x + y) else None for x, y in picture.place(columns)]
        for picture in pictures
    }
    return Panel(model, metrics, start, texts, points)


def _metrics(model: Model) -> list[str]:
    """The few that were asked for, or else the usual ones and those that an option added."""
    own = [name for name in model.metrics if find_metric(name).family == "threshold"]
    return own if 0 < len(own) <= len(_USUAL) else [*_USUAL, *(name for name in own if find_metric(name).option)]
