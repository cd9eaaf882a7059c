"""The gate over several labels: each must pass on its own, so a good mean cannot hide a broken one."""

from dataclasses import replace

from fourfold.advice.phrases import noun
from fourfold.analyses.gate import decide
from fourfold.analyses.gate.result import Check, GateResult
from fourfold.analyses.inputs import Setup
from fourfold.core.errors import refusal
from fourfold.core.estimate import Estimate
from fourfold.data.labels import LABEL
from fourfold.inference.method import Method
from fourfold.wording import Message, Option


def gate(setup: Setup, method: Method) -> GateResult:
    """Passing takes every check, so the chance of a wrong pass needs no allowance for the number of labels."""
    results = {label: decide.gate(own, method) for label, own in setup.labels.items()}
    data, first = {label: it._data for label, it in results.items()}, next(iter(results.values()))
    checks = [_of_label(label, it, data[label].positives) for label, own in results.items() for it in own._checks]
    nothing = Estimate(float("nan"), _why=Message("gate.lacking.positives"))
    for label in setup.absent_classes:
        unseen = (Check(it.requirement, it.model, nothing, "pass", 0) for it in first._checks if it.by is None)
        checks += [_of_label(label, check, 0) for check in unseen]
    required = [check.requirement.metric.name for check in checks]
    if setup.is_multiclass and (misread := {"accuracy", "error_rate"}.intersection(required)):
        raise refusal("labels.refused.accuracy", metric=noun(min(misread)), example=Option("require", "recall>=0.8"))
    findings = setup.findings_of_labels({label: (it._data, it.findings) for label, it in results.items()}, required)
    checks.sort(key=lambda check: (check.by != LABEL, check.rank))
    return replace(first, _data=setup.describe_labels(data), findings=findings, _checks=checks)


def _of_label(label: str, check: Check, positives: int) -> Check:
    """Without positives not even a false positive rate passes, since a model that never flags would do as well."""
    if not positives and check.verdict == "pass":
        check = replace(check, verdict="inconclusive", lacking="positives")
    if check.by is None:
        return replace(check, by=LABEL, segment=label)
    if check.segment is None:
        return replace(check, by=f"{check.by} ({LABEL}={label})")
    return replace(check, by=f"{LABEL}+{check.by}", segment=f"{label}+{check.segment}")
