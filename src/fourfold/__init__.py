"""How good is a binary classifier, really?

`evaluate` gives every metric with an interval; `compare`, `choose_threshold` and `gate` decide with that evidence;
`advise` and `explain` say which metric to trust. Plain functions such as `roc_auc` and `f1` return one number.

The names that this module exports, and those of `fourfold.plot`, are the whole public interface.
They are loaded on first use, so importing the package costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from fourfold.api.accumulator import Accumulator as Accumulator
    from fourfold.api.advice import advise as advise
    from fourfold.api.advice import explain as explain
    from fourfold.api.analyses import compare as compare
    from fourfold.api.analyses import evaluate as evaluate
    from fourfold.api.functions import *  # noqa: F403
    from fourfold.api.gate import gate as gate
    from fourfold.api.scorer import scorer as scorer
    from fourfold.api.threshold import choose_threshold as choose_threshold
    from fourfold.core.confusion import Confusion as Confusion
    from fourfold.core.errors import InputError as InputError
    from fourfold.core.errors import UndefinedMetricWarning as UndefinedMetricWarning
    from fourfold.core.estimate import Estimate as Estimate

_HOMES = {
    "Accumulator": "api.accumulator",
    "Confusion": "core.confusion",
    "Estimate": "core.estimate",
    "InputError": "core.errors",
    "UndefinedMetricWarning": "core.errors",
    "advise": "api.advice",
    "choose_threshold": "api.threshold",
    "compare": "api.analyses",
    "evaluate": "api.analyses",
    "explain": "api.advice",
    "gate": "api.gate",
    "scorer": "api.scorer",
}


def __getattr__(name: str) -> Any:
    if name == "plot":
        return importlib.import_module("fourfold.plot")
    if name == "__all__":
        return sorted([*_HOMES, *_module("api.functions").__all__])
    if name.startswith("_") or (name not in _HOMES and name not in _module("api.functions").__all__):
        raise AttributeError(f"module 'fourfold' has no attribute {name!r}")
    return globals().setdefault(name, getattr(_module(_HOMES.get(name, "api.functions")), name))


def __dir__() -> list[str]:
    return [*__getattr__("__all__"), "__version__", "plot"]


def _module(name: str) -> Any:
    return importlib.import_module(f"fourfold.{name}")
