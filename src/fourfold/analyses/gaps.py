"""The gaps between the segments of a `by`, as a report and the gate give them."""

from collections.abc import Mapping, Sequence

from fourfold.inference.estimates import Estimates
from fourfold.inference.gaps import gaps_between
from fourfold.inference.measure import ModelSpec, SufficientStatistics
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.results.report import Gap

_USUAL = ("roc_auc", "recall", "specificity", "precision")


def gap_keys(shown: Sequence[ModelSpec], metrics_named: bool) -> list[Key]:
    """The metrics whose gaps a report gives: those that the user named, or else the usual few."""
    return [
        Key(name, number)
        for number, spec in enumerate(shown)
        for name in (spec.names if metrics_named else _USUAL)
        if name in spec.names
    ]


def named_gaps(
    by: str,
    names: Sequence[str],
    batches: Sequence[SufficientStatistics],
    estimates: Mapping[Key, Estimates],
    keys: Sequence[Key],
    specs: Sequence[ModelSpec],
    method: Method,
) -> list[Gap]:
    gaps = []
    for key, found in gaps_between(batches, keys, method, inferred=estimates).items() if keys else ():
        highest, lowest = [names[at] for at in found.extremes or ()] or (None, None)
        clearest = found.clearest and (names[found.clearest[0]], names[found.clearest[1]])
        model = specs[key.model].name
        gaps.append(
            Gap(by, model, key.metric, found.estimate, highest, lowest, found.p_value, clearest, found.left_out)
        )
    return gaps
