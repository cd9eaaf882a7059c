"""How good is a binary classifier, really?

`evaluate` gives every metric with an interval; `compare`, `choose_threshold` and `gate` decide with that evidence;
`advise` and `explain` say which metric to trust. Plain functions such as `roc_auc` and `f1` return one number.

The names that this module exports, and those of `fourfold.plot`, are the whole public interface.
They are loaded on first use, so importing the package costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

from fourfold.core.version import VERSION

__version__ = VERSION

# Each name is here twice: for editors and type checkers, and in _HOMES for the running program.
if TYPE_CHECKING:
    from fourfold import plot as plot
    from fourfold.analyses.calibrate.api import calibrate as calibrate
    from fourfold.analyses.calibrate.result import Calibration as Calibration
    from fourfold.analyses.gate.api import gate as gate
    from fourfold.analyses.gate.result import GateResult as GateResult
    from fourfold.analyses.monitor.api import monitor as monitor
    from fourfold.analyses.monitor.result import Monitoring as Monitoring
    from fourfold.analyses.plan.api import plan as plan
    from fourfold.analyses.plan.result import Plan as Plan
    from fourfold.analyses.pool.api import pool as pool
    from fourfold.analyses.pool.result import Pooled as Pooled
    from fourfold.analyses.report.api import compare as compare
    from fourfold.analyses.report.api import evaluate as evaluate
    from fourfold.analyses.report.result import Comparison as Comparison
    from fourfold.analyses.report.result import Evaluation as Evaluation
    from fourfold.analyses.slices.api import find_slices as find_slices
    from fourfold.analyses.slices.result import SliceResult as SliceResult
    from fourfold.analyses.threshold.api import choose_threshold as choose_threshold
    from fourfold.analyses.threshold.result import ThresholdChoice as ThresholdChoice
    from fourfold.api.accumulator import Accumulator as Accumulator
    from fourfold.api.advice import advise as advise
    from fourfold.api.advice import explain as explain
    from fourfold.api.estimators import from_estimator as from_estimator
    from fourfold.api.functions import *  # noqa: F403
    from fourfold.api.scorer import scorer as scorer
    from fourfold.core.confusion import Confusion as Confusion
    from fourfold.core.confusion import Rates as Rates
    from fourfold.core.errors import InputError as InputError
    from fourfold.core.errors import UndefinedMetricWarning as UndefinedMetricWarning
    from fourfold.core.estimate import Estimate as Estimate
    from fourfold.results.report import Finding as Finding

_FUNCTIONS = "fourfold.api.functions"
_HOMES = {
    "Accumulator": "api.accumulator",
    "Calibration": "analyses.calibrate.result",
    "Comparison": "analyses.report.result",
    "Confusion": "core.confusion",
    "Estimate": "core.estimate",
    "Evaluation": "analyses.report.result",
    "Finding": "results.report",
    "GateResult": "analyses.gate.result",
    "InputError": "core.errors",
    "Monitoring": "analyses.monitor.result",
    "SliceResult": "analyses.slices.result",
    "Plan": "analyses.plan.result",
    "Pooled": "analyses.pool.result",
    "Rates": "core.confusion",
    "ThresholdChoice": "analyses.threshold.result",
    "UndefinedMetricWarning": "core.errors",
    "advise": "api.advice",
    "calibrate": "analyses.calibrate.api",
    "choose_threshold": "analyses.threshold.api",
    "compare": "analyses.report.api",
    "evaluate": "analyses.report.api",
    "explain": "api.advice",
    "find_slices": "analyses.slices.api",
    "from_estimator": "api.estimators",
    "gate": "analyses.gate.api",
    "monitor": "analyses.monitor.api",
    "plan": "analyses.plan.api",
    "pool": "analyses.pool.api",
    "scorer": "api.scorer",
}


def _load(name: str) -> Any:
    if name == "plot":
        return importlib.import_module("fourfold.plot")
    if name == "__all__":
        return sorted([*_HOMES, *_plain_functions()])
    if name.startswith("_") or (name not in _HOMES and name not in _plain_functions()):
        raise AttributeError(f"module 'fourfold' has no attribute {name!r}")
    home = importlib.import_module(f"fourfold.{_HOMES[name]}" if name in _HOMES else _FUNCTIONS)
    return globals().setdefault(name, getattr(home, name))


def _plain_functions() -> list[str]:
    members = vars(importlib.import_module(_FUNCTIONS)).items()
    return [name for name, it in members if getattr(it, "__module__", None) == _FUNCTIONS and name[0] != "_"]


def __dir__() -> list[str]:
    return [*_load("__all__"), "__version__", "plot"]


# A type checker that saw this would accept any misspelt name.
if not TYPE_CHECKING:
    __getattr__ = _load
