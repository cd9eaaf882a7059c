"""Each model against a baseline, on the same rows."""

from dataclasses import replace

from fourfold.advice.review import review
from fourfold.analyses.inputs import Setup
from fourfold.analyses.models import as_named, baseline_number, chosen_metrics, judged_by, narrowed, specs_of
from fourfold.analyses.report.assess import assess
from fourfold.core.errors import refusal
from fourfold.inference.method import Method
from fourfold.results.report import Report


def compare(setup: Setup, method: Method) -> Report:
    specs, metrics, baseline = specs_of(setup), setup.options["metrics"], setup.options["baseline"]
    if len(specs) < 2:
        raise refusal("options.one-model")
    base = 0 if baseline is None else baseline_number(baseline, specs)
    others = [number for number in range(len(specs)) if number != base]
    if metrics is None:
        chosen = [metric for metric in specs[base].metrics if metric.better != "neither"]
    else:
        chosen = chosen_metrics(metrics)
        for metric in chosen:
            if metric.better == "neither":
                raise refusal("options.no-direction", name=metric.name)
        judged_by(specs[base], chosen)
        narrowed([specs[number] for number in others], chosen)
    shown = narrowed(specs, chosen)
    for number in others:
        if not shown[number].metrics:
            raise refusal("options.nothing-in-common", model=specs[number].name, baseline=specs[base].name)
    with setup.open() as cohort:
        report = assess(cohort, specs, shown, method, metrics_named=metrics is not None, baseline=base)
    return review(replace(report, asked=as_named(metrics)))
