"""Write docs/metrics.md from the catalogue and its wording: `python docs/make_metrics.py`."""

from itertools import groupby
from pathlib import Path

from fourfold.metrics.catalogue import CATALOGUE
from fourfold.metrics.metric import Metric

PAGE = Path(__file__).with_name("metrics.md")

_OPENING = """\
# Metrics

<!-- Written by docs/make_metrics.py from the catalogue and wording/metrics.toml. -->

`fourfold explain NAME` gives a metric's pitfalls, its source and its other English and Japanese names, all of which
work wherever a metric is named. 精度 is used for both precision and accuracy, so it is refused. To pick one, see
[Choosing a metric](choosing-a-metric.md).

TP and FN are the positives that are flagged and missed, and FP and TN the negatives that are flagged and cleared.
Higher is better unless the range says otherwise.
"""
_FAMILIES = {
    "threshold": ("Metrics of the 2×2 table", "They need `pred`, `prob`, or `score` with a `threshold`."),
    "ranking": ("Metrics of the ranking", "They need `score` or `prob`."),
    "probability": ("Metrics of the probabilities", "They need `prob`."),
}


def page() -> str:
    lines = [_OPENING]
    for family, metrics in groupby(CATALOGUE.values(), key=lambda metric: metric.family):
        heading, needs = _FAMILIES[family]
        lines += [f"## {heading}\n", f"{needs}\n", "| Name | Meaning | Formula | Range |", "|---|---|---|---|"]
        lines += [*map(_row, metrics), ""]
    return "\n".join(lines)


def _row(metric: Metric) -> str:
    name = f"`{metric.name}@{metric.parameter.name}=X`" if metric.parameter else f"`{metric.name}`"
    needs = f", with `{metric.option}`" if metric.option else ""
    scale = f"{metric.low:g} to {metric.high:g}".replace("inf", "∞")
    direction = {"higher": "", "lower": ", lower is better"}.get(metric.better, ", neither end is better")
    # The first sentence defines the metric.
    meaning = str(metric.about("meaning")).partition(". ")[0].removesuffix(".")
    cells = [name + needs, meaning, str(metric.about("formula")), scale + direction]
    return f"| {' | '.join(cell.replace('|', '&#124;') for cell in cells)} |"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
