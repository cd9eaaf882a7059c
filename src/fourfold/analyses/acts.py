"""When an option plays a part in a call. One that was given and played none gets the note `option-unused`.

An option's declaration names one of these functions as its `acts`. The others act whenever they are accepted.
"""

from typing import TYPE_CHECKING

from fourfold.analyses.declarations import Call
from fourfold.core.confusion import Rates

if TYPE_CHECKING:
    from fourfold.metrics.metric import Metric


def on_a_metric(name: str, call: Call) -> bool:
    """Whether a metric takes it. Expected values and `Rates` use the prevalence whatever their metrics."""
    expected = name == "prevalence" and (call.options.get("expect") is not None or isinstance(call.data, Rates))
    return expected or any(metric.takes(name) for metric in _metrics(call))


def on_flags(_: str, call: Call) -> bool:
    """Whether a metric needs a threshold. A report's 2×2 table and the correction for a partial truth always do."""
    if call.function == "evaluate" or call.options["partial_truth"]:
        return True
    return any(metric.needs_threshold for metric in _metrics(call))


def on_intervals(_: str, call: Call) -> bool:
    return call.options.get("interval") != "none" and not isinstance(call.data, Rates)


def on_the_method(name: str, call: Call) -> bool:
    """Only some metrics have exact intervals, and the gate's bounds are always the conservative ones."""
    if isinstance(call.data, Rates):
        return False
    if call.function == "gate":
        return call.options[name] not in ("exact", "conservative")
    methods = [estimate.method or "" for _, estimate in call.estimates if estimate]
    return call.options[name] != "exact" or any(it == "clopper-pearson" or it.endswith("-exact") for it in methods)


def on_resamples(name: str, call: Call) -> bool:
    """An analysis without `interval` draws resamples or folds anyway, and a search for slices splits the rows."""
    drawn = call.options.get("interval", "bootstrap") == "bootstrap" and call.options.get("resamples") != 0
    return (drawn and not isinstance(call.data, Rates)) or (name, call.function) == ("seed", "find_slices")


def on_requirements(_: str, call: Call) -> bool:
    return bool(call.options["require"])


def on_memory(_: str, call: Call) -> bool:
    """Whether the disk may be used, or a search for slices sizes its sample. Frames use it for a join or a rule."""
    from fourfold.io.paths import is_paths

    selects = call.options["id"] is not None or call.options["where"] is not None
    on_disk = is_paths(call.data) or hasattr(call.data, "sql_query") or call.options["engine"] == "duckdb"
    return selects or on_disk or call.function == "find_slices"


def _metrics(call: Call) -> list["Metric"]:
    from fourfold.metrics.names import find_metric

    return [find_metric(name) for name, _ in call.estimates]
