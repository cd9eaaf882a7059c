"""What a model scores that ignores its input."""

import math
from collections.abc import Iterable

from fourfold.metrics.catalogue import CATALOGUE, Parameters
from fourfold.metrics.threshold import Cells


def trivial_scores(names: Iterable[str], prevalence: float, parameters: Parameters) -> dict[str, float]:
    """The best of flagging everyone, nobody or at random; for probabilities, always predicting the prevalence."""
    if not 0 < prevalence < 1:
        return {}
    p, q = prevalence, 1 - prevalence
    constant = {
        "roc_auc": 0.5,
        "average_precision": p,
        "ks": 0.0,
        "log_loss": -p * math.log(p) - q * math.log(q),
        "brier": p * q,
    }
    blind = [Cells(share * p, share * q, (1 - share) * p, (1 - share) * q) for share in (0, 0.5, 1)]
    scores = {}
    for name in names:
        if (metric := CATALOGUE[name]).family == "threshold":
            values = [float(metric.ratio(table, parameters).value) for table in blind]
            scores[name] = (max if metric.better == "higher" else min)(filter(math.isfinite, values), default=math.nan)
        elif name in constant:
            scores[name] = constant[name]
    return scores
