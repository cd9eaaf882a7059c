"""Choose the threshold of one model, and say what to expect of it on new data."""

from dataclasses import replace

from fourfold.analyses.inputs import Setup
from fourfold.analyses.models import judged_by, specs_of
from fourfold.analyses.threshold.findings import model_findings, obstacles, selection_findings
from fourfold.analyses.threshold.objective import Objective, objective_from
from fourfold.analyses.threshold.optimism import correct_for_optimism
from fourfold.analyses.threshold.outcome import ChosenThreshold, OptimismCorrected
from fourfold.analyses.threshold.result import ThresholdChoice
from fourfold.analyses.threshold.search import Search, Selection
from fourfold.core.confusion import CELLS, Confusion
from fourfold.core.errors import refusal
from fourfold.core.groups import pick
from fourfold.core.progress import announce
from fourfold.data.roles import COST_ROLES
from fourfold.inference.cell_sums import tabulate
from fourfold.inference.study import SufficientStatistics
from fourfold.results.report import Finding
from fourfold.wording import Message


def choose_threshold(setup: Setup) -> ThresholdChoice:
    if len(setup.models) > 1:
        raise refusal("threshold.refused.several-models", names=[model.name for model in setup.models])
    (spec,), options = specs_of(setup), setup.options
    columns = {field.role: field.name for field in setup.request.fields}
    cost_fp, cost_fn = (columns.get(role, options[role]) for role in COST_ROLES)
    maximize, resamples, seed = options["maximize"], options["resamples"], options["seed"]
    objective = objective_from(spec, maximize, cost_fp, cost_fn, options["require"], options["confidence"])
    judged_by(spec._replace(threshold=0.0), objective.metrics)
    with setup.open() as cohort:
        classes = pick(tabulate(cohort.dataset, (), setup.design.clustered), 0)
        data = cohort.describe(SufficientStatistics(setup.design, classes))
        if not classes.total_weight.all():
            raise refusal("threshold.refused.one-class", positives=data.positives, negatives=data.negatives)
        search = Search(cohort.dataset, setup.design, classes, objective)
        selection = search.best(objective)
        bounds = selection and [band.at(selection.table).item() for band in selection.bands]
        choice = ChosenThreshold(
            data=data,
            scale=cohort.loaded.schema.scale(0),
            model=spec.name,
            objective=objective if objective.requirements else objective._replace(confidence=None),
            bounds=bounds or [None] * len(objective.requirements),
            default_objective=maximize is None and objective.costs is None,
        )
        if selection is None:
            own = obstacles(search, objective, choice.scale)
        else:
            table = search.tabulate(selection.threshold)
            counts = _confusion(table.rows.astype(int).tolist())
            weights = _confusion((table.total_weight * cohort.loaded.schema.weight_unit).tolist())
            corrected, lacking = _corrected(search, objective, selection, resamples, seed)
            choice = replace(
                choice,
                threshold=selection.threshold,
                confusion=weights if setup.design.weighted else counts,
                counts=counts,
                apparent=objective.values(selection.table._replace(total_weight=table.total_weight[:, None])),
                corrected=corrected,
            )
            own = [*selection_findings(objective, selection, corrected), *lacking]
        reviewed = model_findings(cohort, spec._replace(threshold=choice.scale.value(choice.threshold)), objective)
    findings = [*(replace(finding, model=spec.name) for finding in own), *reviewed]
    findings.sort(key=lambda finding: finding.severity != "warning")
    return ThresholdChoice(replace(choice, findings=tuple(findings)))


def _corrected(
    search: Search, objective: Objective, selection: Selection, resamples: int | None, seed: int
) -> tuple[OptimismCorrected | None, list[Finding]]:
    """The values corrected for optimism, or the finding that says why there are none."""
    if resamples == 0:
        why = Message("threshold.uncorrected.not-asked")
    elif (rows := search.dataset.in_memory()) is None:
        why = Message("threshold.uncorrected.too-large")
    else:
        announce("threshold.resampling")
        if corrected := correct_for_optimism(search, rows, objective, selection, resamples, seed):
            return corrected, []
        why = Message("threshold.uncorrected.too-small")
    return None, [Finding("no-expected-performance", "info", why)]


def _confusion(cells: list[float]) -> Confusion:
    return Confusion(**dict(zip(CELLS, cells, strict=True)))
