"""Choose the threshold of one model, and say why none qualifies or where the choice may mislead."""

import bisect
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fourfold.advice.phrases import noun, worded
from fourfold.analyses.inputs import Cohort, Setup
from fourfold.analyses.models import judged_by, specs_of
from fourfold.analyses.report.assess import report_beside
from fourfold.analyses.requirements import Requirement
from fourfold.analyses.threshold.objective import ROUNDING, Objective, common_limit, objective_from
from fourfold.analyses.threshold.optimism import OptimismCorrected, correct_for_optimism
from fourfold.analyses.threshold.passable import passable
from fourfold.analyses.threshold.result import ThresholdChoice
from fourfold.analyses.threshold.search import Profile, Search, Selection
from fourfold.core.confusion import confusion_of
from fourfold.core.errors import InputError, refusal
from fourfold.core.groups import pick
from fourfold.core.progress import announce
from fourfold.data.scale import Scale
from fourfold.inference.cell_sums import tabulate
from fourfold.inference.method import Method
from fourfold.inference.simultaneous import Tables
from fourfold.inference.study import ModelSpec, SufficientStatistics
from fourfold.metrics.catalogue import CATALOGUE
from fourfold.results.numbers import number, percent
from fourfold.results.report import Finding, Report
from fourfold.wording import Message, Option, joined

_STEADY = 0.8
"""Requirements are barely met if a smaller share of the resamples has a threshold."""
_THIN = 3
"""The unflagged rows were sampled thinly if a true negative weighs so many times as much as a false positive."""

_SMALL = [step / 10**digits for digits in (6, 5, 4, 3) for step in (1, 2, 5)]
_SHARES = sorted({*_SMALL, *(step / 100 for step in range(1, 100)), *(round(1 - gap, 6) for gap in _SMALL)})
_RATIOS = [float(f"{step}e{power}") for power in range(-4, 3) for step in range(10, 100)]
"""The round numbers to which a requirement may be loosened, for metrics up to 1 and for those without a limit."""


def choose_threshold(setup: Setup) -> ThresholdChoice:
    if len(setup.models) > 1:
        raise refusal("threshold.refused.several-models", names=[model.name for model in setup.models])
    (spec,), options = specs_of(setup), setup.options
    objective = objective_from(spec, options["maximize"], options["require"], options["confidence"])
    if objective.confidence and setup.among > 1:
        objective = objective._replace(confidence=1 - (1 - objective.confidence) / setup.among)
    judged_by(spec._replace(threshold=0.0), objective.metrics)
    with setup.open() as cohort:
        schema, classes = cohort.loaded.schema, pick(tabulate(cohort.dataset, (), setup.design.clustered), 0)
        data = cohort.describe(SufficientStatistics(setup.design, classes))
        choice = ThresholdChoice(_data=data, _model=spec.name, _objective=objective, _scale=schema.scale(0))
        if not classes.total_weight.all():
            said = Message("threshold.refused.one-class", positives=data.positives, negatives=data.negatives)
            if setup.among == 1:
                raise InputError(said)
            return replace(choice, findings=(Finding("small-sample", "warning", said),))
        search, scale = Search(cohort.dataset, setup.design, classes, objective), choice._scale
        selection = search.best(objective)
        if selection is None:
            own = _obstacles(search, objective, scale)
        else:
            table = search.tabulate(selection.threshold)
            counts = confusion_of(table.rows.astype(int))
            corrected, why = correct_for_optimism(search, objective, selection, options["resamples"], options["seed"])
            expected = corrected.expected if corrected else {}
            choice = replace(
                choice,
                _cut=selection.threshold,
                _short=selection.shown(scale),
                _bounds=[band.at(selection.table).item() for band in selection.bands],
                _confusion=confusion_of(table.total_weight * schema.weight_unit) if setup.design.weighted else counts,
                _counts=counts,
                _apparent=objective.values(selection.table._replace(total_weight=table.total_weight[:, None])),
                _corrected=corrected,
                _trivial=min(objective.value(objective.name, it).item() for it in _blind(selection.table)),
                _passable=passable(cohort, spec._replace(threshold=selection.threshold), objective, expected),
            )
            own = list(_selection_findings(objective, selection, corrected))
            own += [Finding("no-expected-performance", "info", why)] if why else []
        report = _report_at(cohort, spec._replace(threshold=choice.shortest), objective)
        sweep = report.models[0].sweep
        profile = sweep and Profile(objective, search.tables_at(objective, sweep.threshold), selection)
    findings = [*(replace(finding, model=spec.name) for finding in own), *map(_reworded, report.findings)]
    findings.sort(key=lambda finding: finding.severity != "warning")
    return replace(choice, findings=tuple(findings), _report=report, _profile=profile)


def _report_at(cohort: Cohort, spec: ModelSpec, objective: Objective) -> Report:
    """A report at the chosen threshold. Accuracy and F1 do not count against a choice that ignored them."""
    judged = {"recall", "specificity", "precision", *({"accuracy"} & {objective.name})}
    metrics = [each for each in CATALOGUE.values() if each.reported and not spec.lacks(each)]
    shown = spec.wanting([each for each in metrics if each.family != "threshold" or each.name in judged])
    chosen = cohort._replace(setup=cohort.setup._replace(defaulted=frozenset()))
    return report_beside(chosen, [spec.wanting(metrics)], [shown], Method().level)


def _reworded(finding: Finding) -> Finding:
    """A report's remedy for flagging everything is to check the threshold, which here is the best there is."""
    own = finding.code == "flags-everything"
    return replace(finding, severity="warning", _words=Message("threshold.flags-everything")) if own else finding


def _obstacles(search: Search, objective: Objective, scale: Scale) -> list[Finding]:
    """Why no threshold qualifies, and the nearest requirements that one would."""
    announce("threshold.explaining")
    observed = objective._replace(confidence=None)
    if objective.confidence is not None and (selection := search.best(observed)):
        names = dict.fromkeys(each.metric.name for each in objective.requirements)
        seen = {name: worded(number(objective.value(name, selection.table).item()), name) for name in names}
        values = [Message("threshold.has", metric=noun(name), value=value) for name, value in seen.items()]
        table, threshold = search.tabulate(selection.threshold), scale.text(selection.shown(scale))
        said = {"threshold": threshold, "values": values, "level": 100 * objective.confidence}
        code, why = "too-few-rows", Message("threshold.obstacle.sample", flagged=int(table.rows[:2].sum()), **said)
        _, of_fp, _, of_tn = table.total_weight / np.maximum(table.rows, 1)
        if of_tn > _THIN * of_fp > 0 and common_limit(it.metric for it in objective.requirements) != "false-alarms":
            share = table.missed_row_weights(search.weight_ratio)[2] / search.classes.total_weight[0]
            why = joined([why, Message("threshold.obstacle.thin", share=percent(share))])
    elif unmet := [
        each.words() for each in objective.requirements if not search.best(observed._replace(requirements=(each,)))
    ]:
        code, why = "out-of-reach", Message("threshold.obstacle.model", requirements=unmet)
    else:
        code, why = "requirements-conflict", Message("threshold.obstacle.conflict")
    return [Finding(code, "warning", why), *_attainable(search, objective)]


def _selection_findings(
    objective: Objective, selection: Selection, corrected: OptimismCorrected | None
) -> Iterator[Finding]:
    """Where the objective or the requirements may not give what the user has in mind."""
    if side := common_limit(objective.metrics):
        example = Option("require", "specificity>=0.8" if side == "misses" else "recall>=0.8")
        said = Message("threshold.one-sided", metric=noun(objective.name), example=example)
        yield Finding("one-sided-objective", "warning", said)
    yield from _nobody_is_better(objective, selection.table)
    if objective.requirements and objective.confidence is None:
        yield Finding("as-observed", "warning", Message("threshold.as-observed"))
    if objective.requirements and corrected and (share := corrected.offered / corrected.resamples) < _STEADY:
        yield Finding("barely-met", "info", Message("threshold.barely-met", share=percent(share)))
    uses_prevalence = any(metric.takes("prevalence") for metric in objective.metrics)
    if "prevalence" in objective.parameters and not uses_prevalence:
        yield Finding("prevalence-unused", "info", Message("threshold.prevalence-unused"))


def _blind(table: Tables) -> tuple[Tables, Tables]:
    """The tables of flagging nobody, and everyone."""
    nobody = table.map(lambda cells: np.concatenate([np.zeros((2, 1)), cells[:2] + cells[2:]]))
    return nobody, nobody.map(lambda cells: np.roll(cells, 2, axis=0))


def _nobody_is_better(objective: Objective, table: Tables) -> Iterator[Finding]:
    """Flagging nobody is no observed score, so the search never offers it."""
    nobody, _ = _blind(table)
    if objective.met_as_observed(nobody) and objective.gain(nobody) > objective.gain(table) + ROUNDING:
        chosen, instead = (number(objective.value(objective.name, cells).item()) for cells in (table, nobody))
        if objective.cost:
            said = Message("threshold.nobody.cost", chosen=chosen, instead=instead)
        else:
            said = Message("threshold.nobody.metric", metric=noun(objective.name), chosen=chosen, instead=instead)
        yield Finding("flag-nobody", "warning", said)


def _attainable(search: Search, objective: Objective) -> Iterator[Finding]:
    """Each requirement in turn, loosened by round steps until a search succeeds."""
    for at, requirement in enumerate(objective.requirements):
        looser, others = _looser(requirement), (*objective.requirements[:at], *objective.requirements[at + 1 :])
        objectives = [objective._replace(requirements=(each, *others)) for each in looser]
        if objectives and search.best(objectives[-1]):
            first = bisect.bisect_left(objectives, True, key=lambda each: search.best(each) is not None)
            said = Message("threshold.attainable", text=requirement.text, option=Option("require", looser[first].text))
            yield Finding("attainable", "info", said)


def _looser(requirement: Requirement) -> list[Requirement]:
    _, metric, sign, bound, *_ = requirement
    steps = _SHARES if metric.high == 1 else _RATIOS
    steps = [step for step in steps[::-1] if step < bound] if requirement.is_floor else [s for s in steps if s > bound]
    return [Requirement(f"{metric.name}{sign}{step:g}", metric, sign, step) for step in steps]
