"""`calibrate` with its options. It imports the computing when called, so that help is quick."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Unpack

from fourfold.analyses.declarations import Choice, analysis
from fourfold.analyses.options import LevelOptions, RowOptions, SeedOptions, method_of
from fourfold.core.confusion import Confusion
from fourfold.core.errors import refusal

if TYPE_CHECKING:
    from fourfold.analyses.calibrate.result import Calibration

MethodName = Literal["auto", "intercept", "logistic", "isotonic"]


class CalibrateOptions(RowOptions, LevelOptions, SeedOptions, total=False):
    method: Annotated[MethodName | None, Choice("NAME", among=MethodName, default="auto")]


_REFUSED = {
    "pred": "calibrate.refused.no-numbers",
    "order": "calibrate.refused.no-numbers",
    "threshold": "calibrate.refused.threshold",
    "by": "calibrate.refused.by",
    "prevalence": "calibrate.refused.prevalence",
    "interval": "calibrate.refused.intervals",
}


@analysis("calibrate.cli", refuses=_REFUSED)
def calibrate(data: Any = None, **options: Unpack[CalibrateOptions]) -> "Calibration":
    """Mend one model's probabilities, or turn its scores into some, and judge them on rows that the map has not seen.

    `method="auto"` takes the simplest map that mends a clear fault, or none. A score always gets one.

    >>> found = calibrate(truth=[1, 0, 1, 0], prob=[0.9, 0.9, 0.5, 0.5], count=[300, 300, 60, 540])
    >>> found.method
    'intercept'
    >>> found.apply([0.9, 0.5]).round(2).tolist()
    [0.5, 0.1]
    """
    from fourfold.analyses.calibrate.mend import mend
    from fourfold.analyses.inputs import declare

    if isinstance(data, Confusion) or options["prob"] is options["score"] is None:
        raise refusal("calibrate.refused.no-numbers")
    return mend(declare(data, options), str(options["method"]), method_of(options))
