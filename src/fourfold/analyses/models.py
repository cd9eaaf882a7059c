"""Which metrics each model gets, decided before any data is read."""

from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

from fourfold.analyses.declarations import column_title
from fourfold.analyses.inputs import Setup, for_each_model
from fourfold.analyses.requirements import Requirement
from fourfold.core.errors import refusal
from fourfold.core.options import as_list
from fourfold.data.roles import COST_ROLES
from fourfold.inference.moments import Key
from fourfold.inference.study import ModelSpec
from fourfold.metrics.catalogue import CATALOGUE
from fourfold.metrics.metric import Metric, Parameters
from fourfold.metrics.names import find_metric, in_order
from fourfold.results.report import Model
from fourfold.wording import Option

_PARAMETERS = {name for metric in CATALOGUE.values() for name in (metric.option, *metric.optional)}


def parameters_of(options: Mapping[str, Any]) -> Parameters:
    """The options that were given and that some metric takes. A column is among the rows, so only its name is kept."""
    given = {name: value for name, value in options.items() if value is not None and name in _PARAMETERS}
    columns = [name for name in COST_ROLES if not isinstance(given.get(name, 0), Number)]
    return given | {name: column_title(given[name], name) for name in columns}


def specs_of(setup: Setup) -> list[ModelSpec]:
    """Each model with every metric that a report gives it."""
    shared = dict(parameters_of(setup.options))
    probs = [model.name for model in setup.models if model.kind == "prob"]
    own = {name: {"k": k} for name, k in for_each_model("k", shared.pop("k", None), probs).items()}
    if own and setup.design.weighted:
        raise refusal("options.k-with-weights")
    if own and (setup.design.folds or setup.design.partial_truth):
        raise refusal("designs.refused.k", option=Option("fold" if setup.design.folds else "partial_truth", ...))
    specs = [model._replace(parameters=shared | own.get(model.name, {})) for model in setup.models]
    usual = [each for each in CATALOGUE.values() if each.reported]
    # With a partial truth the share of positives is no longer a count, and is often what the study is for.
    usual += [CATALOGUE["prevalence"]] * setup.design.partial_truth
    return [spec.wanting([each for each in usual if not spec.lacks(each)]) for spec in specs]


def require_metric(spec: ModelSpec, metric: Metric) -> None:
    if remedy := spec.lacks(metric):
        raise refusal("options.unavailable-metric", name=metric.name, model=spec.name, remedy=remedy)


def judged_by(spec: ModelSpec, metrics: Sequence[Metric]) -> ModelSpec:
    """The model with the metrics on which a verdict will rest.

    Beside a given prevalence, the sample's own precision would be taken for that at the prevalence. It is allowed only
    if the latter is asked for too, which shows that the user tells them apart.
    """
    names = {metric.name for metric in metrics}
    for metric in metrics:
        require_metric(spec, metric)
        stem = f"{metric.stem}_at_prevalence"
        adjusted = stem + metric.name.removeprefix(metric.stem)
        if "prevalence" in spec.parameters and stem in CATALOGUE and adjusted not in names:
            given = Option("prevalence", spec.parameters["prevalence"])
            raise refusal("options.other-prevalence", name=metric.name, adjusted=adjusted, option=given)
    return spec.wanting(metrics)


def as_named(metrics: Any) -> tuple[str, ...]:
    """The keys of the metrics that the option names, in the user's order."""
    return tuple(find_metric(name).name for name in as_list(metrics))


def chosen_metrics(metrics: Any) -> list[Metric]:
    """The metrics that the option names, in the order of a report."""
    names = in_order(as_named(metrics))
    if not names:
        raise refusal("options.no-metrics")
    return list(map(find_metric, names))


def narrowed(specs: Sequence[ModelSpec], metrics: Sequence[Metric]) -> list[ModelSpec]:
    """The models with only these metrics. Each must exist for at least one model."""
    for metric in metrics:
        if all(spec.lacks(metric) for spec in specs):
            require_metric(specs[0], metric)
    return [spec.wanting([metric for metric in metrics if not spec.lacks(metric)]) for spec in specs]


def judged_models(
    setup: Setup, wanted: Sequence[tuple[Metric, bool]], baseline: int | None
) -> tuple[list[ModelSpec], list[list[Key]]]:
    """The models with the metrics that a gate or a plan needs, and each metric's key in every model but the baseline.

    `wanted` pairs each metric with whether it is judged by its difference from the baseline.
    """
    specs = [
        judged_by(spec, [metric for metric, relative in wanted if relative or number != baseline])
        for number, spec in enumerate(specs_of(setup))
    ]
    judged = [number for number in range(len(specs)) if number != baseline]
    return specs, [[Key(it.name, at, baseline if relative else None) for at in judged] for it, relative in wanted]


def baseline_for(setup: Setup, requirements: Sequence[Requirement]) -> int | None:
    """The place of the baseline, which must be named if a requirement refers to it."""
    named, first = setup.options["baseline"], setup.models[0].name
    relative = [each.text for each in requirements if each.relative]
    number = None if named is None else model_number("baseline", named, setup.models)
    if len(setup.models) < 2 and (relative or named is not None):
        raise refusal("gate.refused.one-model", name=first)
    if relative and named is None:
        raise refusal("gate.refused.no-baseline", text=relative[0], example=Option("baseline", first))
    return number


def model_number(option: str, name: Any, models: Sequence[ModelSpec | Model]) -> int:
    """The place of the model that an option names."""
    names = [model.name for model in models]
    if str(name) not in names:
        raise refusal("options.unknown-model", option=Option(option, name), known=names)
    return names.index(str(name))
