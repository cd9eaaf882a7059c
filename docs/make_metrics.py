"""Write docs/metrics.md from the catalogue and its wording: `python docs/make_metrics.py`."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from fourfold.metrics.catalogue import CATALOGUE
from fourfold.metrics.metric import Metric
from fourfold.metrics.names import other_names
from fourfold.wording import Locale

PAGE = Path(__file__).with_name("metrics.md")

_OPENING = """\
# Metrics

<!-- Written by docs/make_metrics.py from the catalogue and wording/metrics.toml. -->

Every metric can be asked for by any of the names listed here, whatever its case, width or spacing. `fourfold explain
NAME` shows the same in English or Japanese. 精度 is used for both precision and accuracy, so it is refused wherever
one metric must be chosen. To pick a metric, see [Choosing a metric](choosing-a-metric.md).

| | Predicted positive | Predicted negative |
|---|---|---|
| **Actually positive** | TP | FN |
| **Actually negative** | FP | TN |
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
        lines += [f"## {heading}\n", f"{needs}\n"]
        for metric in metrics:
            lines += _section(metric)
    return "\n".join(lines)


def _section(metric: Metric) -> Iterator[str]:
    names = dict.fromkeys(
        [*other_names(metric.name, "en"), metric.title.text(Locale("ja")), *other_names(metric.name, "ja")]
    )
    direction = "" if metric.better == "neither" else f"; {metric.better} is better"
    yield f"### {metric.title}\n"
    yield f"{metric.about('meaning')}\n"
    yield f"- **Name:** `{metric.name}{f'@{metric.parameter.name}=X' if metric.parameter else ''}`" + (
        f" (needs `{metric.option}`)" if metric.option else ""
    )
    yield f"- **Formula:** {metric.about('formula')}"
    yield f"- **Range:** {metric.low:g} to {metric.high:g}".replace("inf", "∞") + direction
    yield f"- **Also called:** {', '.join(name for name in names if name != str(metric.title))}"
    yield f"- **Pitfalls:** {metric.about('pitfalls')}\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
