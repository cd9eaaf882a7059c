"""Find where a model fails: read the features, search one part of the rows, and confirm on the other."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial

import numpy as np

from fourfold.advice.sizes import classes_needed
from fourfold.analyses.inputs import Cohort, Setup
from fourfold.analyses.models import judged_by, specs_of
from fourfold.analyses.report.assess import report_beside
from fourfold.analyses.slices.columns import FeatureColumns, breaks_a_rule
from fourfold.analyses.slices.confirm import Candidate, Slice, confirm
from fourfold.analyses.slices.features import Feature, feature_of
from fourfold.analyses.slices.result import SearchAccount, SliceResult
from fourfold.analyses.slices.sample import FEWEST, Sample, count_of, draw, split
from fourfold.analyses.slices.search import screens_for, search
from fourfold.analyses.slices.worst import worst_rows
from fourfold.core.arrays import Array
from fourfold.core.errors import refusal
from fourfold.core.progress import announce
from fourfold.data import where
from fourfold.data.columns import take
from fourfold.data.roles import Block, Column
from fourfold.data.schema import Schema, encode, kept_rows
from fourfold.inference.intervals import estimate
from fourfold.inference.measure import measure
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.study import ModelSpec
from fourfold.io.access import OpenSource
from fourfold.io.load import open_source
from fourfold.metrics.names import find_metric
from fourfold.wording import Option

Rules = list[tuple[int, where.Rule]]
"""A candidate's rules, each after the position of its column in the source."""


def find_slices(setup: Setup, method: Method) -> SliceResult:
    columns, worst = FeatureColumns(setup), setup.options["worst"]
    request, given = columns.request()
    setup = setup._replace(request=request, columns=tuple(given), access=setup.access._replace(revise=columns.revise))
    with setup.ready() as setup, ExitStack() as stack:
        spec = _model(setup, method)
        opened = setup.opened or stack.enter_context(open_source(setup.data, request, given, setup.access))
        if not (columns.by_name or worst):
            raise refusal("slices.refused.no-features")
        schema = opened.schema
        if spec.threshold is not None:
            spec = spec._replace(threshold=schema.scale(0).inner(spec.threshold))
        announce("slices.searching")
        sample = draw(opened.source, schema, setup.access.memory_limit, method.seed)
        slices, harder, account = _search(opened, sample, columns, spec, setup, method)
        rows = worst_rows(opened, sample.rows, spec.kind, worst) if worst else ()
        announce("options.measuring")
        cohort = Cohort(setup, opened.loaded())
        study = measure(cohort.dataset, [spec], setup.design, method)
        (reviewed,) = specs_of(setup)
        if spec.metrics[0].family != "threshold" and spec.kind != "pred":
            # The result shows no 2×2 table, so a finding about one would only puzzle.
            reviewed = reviewed.wanting([each for each in reviewed.metrics if each.family != "threshold"])
        findings = list(report_beside(cohort, [reviewed], [reviewed], method.level).findings)
    (metric,) = spec.metrics
    return SliceResult(
        slices=slices,
        harder=harder,
        worst=rows,
        findings=tuple(findings),
        _data=cohort.describe(study),
        _model=spec.name,
        _scale=schema.scale(0),
        _metric=metric.name,
        _threshold=schema.scale(0).value(spec.threshold) if metric.family == "threshold" else None,
        _overall=estimate(study.statistics[Key(metric.name, 0)], method),
        _search=account,
        _aliases=columns.aliases,
    )


def _model(setup: Setup, method: Method) -> ModelSpec:
    """The one model, with the one metric by which its slices are judged."""
    spec, *others = specs_of(setup)
    if setup.typed_table:
        raise refusal("slices.refused.no-features")
    if others:
        raise refusal("slices.refused.several-models", names=[each.name for each in (spec, *others)])
    if method.interval == "none":
        raise refusal("slices.refused.no-interval", option=Option("interval", "none"))
    name = setup.options["metric"]
    metric = find_metric(("balanced_accuracy" if spec.kind == "pred" else "roc_auc") if name is None else name)
    if metric.describes_fit or (metric.better == "neither" and metric.ideal is None):
        raise refusal("slices.refused.no-direction", name=metric.name)
    if metric.counts_rows:
        raise refusal("slices.refused.count", name=metric.name, example=f"{metric.name.partition('=')[0]}=5%")
    spec = judged_by(spec, [metric])
    if not metric.smooth:
        raise refusal("slices.refused.no-test", name=metric.name)
    return spec


def _search(
    opened: OpenSource, sample: Sample, columns: FeatureColumns, spec: ModelSpec, setup: Setup, method: Method
) -> tuple[tuple[Slice, ...], tuple[Slice, ...], SearchAccount]:
    """The slices, the harder groups, and what was searched."""
    searched, confirming = halves = split(sample.rows, method.seed)
    # Each half needs enough of each class on which the metric rests, or else enough rows.
    needed = [[side == "positives"] for side in classes_needed(spec.names)] or [[True, False]]
    if any(count_of(it.rows, np.isin(it.rows.positive, sides)) < FEWEST for it in halves for sides in needed):
        return (), (), SearchAccount([], {}, 0, 0, not sample.is_whole)
    schema, skipped = opened.schema, dict.fromkeys(columns.nested, "nested")
    features: dict[int, Feature] = {}
    for at, column in sample.features.items():
        field = schema.request.fields[at]
        title = columns.aliases.get(field.name, field.name)
        found = "name" if breaks_a_rule(title) else feature_of(title, field, take(column, searched.at), columns.named)
        if isinstance(found, Feature):
            features[at] = found
        else:
            skipped[field.name] = found
    places, screens = {each.name: at for at, each in features.items()}, screens_for(searched.rows, spec)
    while True:
        proposed = [
            (number, [(places[rule.column], rule) for rule in rules])
            for number, screen in enumerate(screens if features else ())
            for rules in search(list(features.values()), screen)
        ]
        sizes, doubts = zip(*opened.source.scan(partial(_sizes, [it for _, it in proposed], schema)), strict=True)
        if not (unclear := set().union(*doubts)):
            break
        # Text among a column's numbers, outside the searched rows, would make `where` refuse these rules.
        features = {at: each for at, each in features.items() if at not in unclear}
        skipped |= {schema.request.fields[at].name: "mixed" for at in unclear}
    candidates = []
    for (screen, rules), n in zip(proposed, np.sum(sizes, axis=0).tolist(), strict=True):
        inside = (_outcomes(rules, schema, sample.features) == where.YES).all(axis=0)[confirming.at]
        candidates.append(Candidate([*setup.access.where, *(str(rule) for _, rule in rules)], n, inside, screen))
    names = [schema.request.fields[at].name for at in features]
    account = SearchAccount(names, skipped, count_of(searched.rows), count_of(confirming.rows), not sample.is_whole)
    return *confirm(confirming.rows, candidates, spec, setup.design, method), account


def _outcomes(rules: Rules, schema: Schema, columns: Mapping[int, Column]) -> Array:
    """What each rule says of each row. The code of the option `where` decides it, so both select the same rows."""
    return np.array([where.outcomes(rule, schema.request.fields[at], columns[at]) for at, rule in rules])


def _sizes(candidates: Sequence[Rules], schema: Schema, block: Block) -> tuple[list[int], set[int]]:
    """Each candidate's number of rows in a block, and the columns with a cell that some rule cannot compare."""
    rows, kept = encode(schema, block), kept_rows(schema, block)
    columns = {at: take(block[at], kept) for at in {at for rules in candidates for at, _ in rules}}
    sizes, unclear = [], set()
    for rules in candidates:
        outcomes = _outcomes(rules, schema, columns)
        sizes.append(count_of(rows, (outcomes == where.YES).all(axis=0)))
        unclear |= {at for (at, _), found in zip(rules, outcomes, strict=True) if where.UNCLEAR in found}
    return sizes, unclear
