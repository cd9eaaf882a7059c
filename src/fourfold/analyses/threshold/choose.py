"""Choose the threshold of one model, and say what to expect of it on new data."""

from dataclasses import replace

from fourfold.analyses.inputs import Setup
from fourfold.analyses.models import judged_by, specs_of
from fourfold.analyses.threshold.findings import model_findings, obstacles, selection_findings
from fourfold.analyses.threshold.objective import Objective, objective_from
from fourfold.analyses.threshold.optimism import OptimismCorrected, correct_for_optimism
from fourfold.analyses.threshold.result import ThresholdChoice
from fourfold.analyses.threshold.search import Search, Selection
from fourfold.core.arrays import Array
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
    objective = objective_from(spec, options["maximize"], cost_fp, cost_fn, options["require"], options["confidence"])
    judged_by(spec._replace(threshold=0.0), objective.metrics)
    with setup.open() as cohort:
        schema, classes = cohort.loaded.schema, pick(tabulate(cohort.dataset, (), setup.design.clustered), 0)
        data = cohort.describe(SufficientStatistics(setup.design, classes))
        if not classes.total_weight.all():
            raise refusal("threshold.refused.one-class", positives=data.positives, negatives=data.negatives)
        search = Search(cohort.dataset, setup.design, classes, objective)
        selection = search.best(objective)
        choice = ThresholdChoice(_data=data, _model=spec.name, _objective=objective, _scale=schema.scale(0))
        if selection is None:
            own = obstacles(search, objective, schema.scale(0))
        else:
            table = search.tabulate(selection.threshold)
            counts = _confusion(table.rows.astype(int))
            corrected, lacking = _corrected(search, objective, selection, options["resamples"], options["seed"])
            choice = replace(
                choice,
                _cut=selection.threshold,
                _bounds=[band.at(selection.table).item() for band in selection.bands],
                _confusion=_confusion(table.total_weight * schema.weight_unit) if setup.design.weighted else counts,
                _counts=counts,
                _apparent=objective.values(selection.table._replace(total_weight=table.total_weight[:, None])),
                _corrected=corrected,
            )
            own = [*selection_findings(objective, selection, corrected), *lacking]
        reviewed = model_findings(cohort, spec._replace(threshold=choice.threshold), objective)
    findings = [*(replace(finding, model=spec.name) for finding in own), *reviewed]
    return replace(choice, findings=tuple(sorted(findings, key=lambda finding: finding.severity != "warning")))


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


def _confusion(cells: Array) -> Confusion:
    return Confusion(**dict(zip(CELLS, cells.tolist(), strict=True)))
