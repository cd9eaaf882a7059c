"""Find where a model fails: read the features, search one part of the rows, and confirm on the other."""

from collections.abc import Sequence
from typing import NamedTuple

from fourfold.analyses.inputs import Cohort, Setup
from fourfold.analyses.models import judged_by, specs_of
from fourfold.analyses.report.assess import report_findings
from fourfold.analyses.slices.columns import Columns, breaks_a_rule
from fourfold.analyses.slices.confirm import confirm, screens_for, split
from fourfold.analyses.slices.features import Feature, feature_of
from fourfold.analyses.slices.outcome import Search, Slice, Slicing
from fourfold.analyses.slices.result import SliceResult
from fourfold.analyses.slices.sample import Sample, draw
from fourfold.analyses.slices.search import search
from fourfold.analyses.slices.selecting import Conditions, count_of, select
from fourfold.analyses.slices.worst import worst_rows
from fourfold.core.errors import refusal
from fourfold.core.progress import announce
from fourfold.data.columns import take
from fourfold.data.roles import Source
from fourfold.data.rows import Rows
from fourfold.data.schema import Schema
from fourfold.inference.intervals import estimate
from fourfold.inference.measure import ModelSpec, measure
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.statistic import Design
from fourfold.io.load import open_source
from fourfold.metrics.names import find_metric
from fourfold.wording import Option


def find_slices(setup: Setup, method: Method) -> SliceResult:
    spec, worst = _model(setup, method, setup.options["metric"]), setup.options["worst"]
    columns = Columns(setup, setup.options["features"])
    with open_source(setup.data, *columns.first_request(), setup.access, columns.revise) as source:
        if not (columns.names or worst):
            raise refusal("slices.refused.no-features")
        schema = source.schema
        if spec.threshold is not None:
            spec = spec._replace(threshold=schema.scale(0).inner(spec.threshold))
        announce("slices.searching")
        positions = [at for at, field in enumerate(schema.request.fields) if field.role == "feature"]
        sample = draw(source.source, schema, positions, _room(setup.access.memory_limit), method.seed)
        finder = _Finder(source.source, schema, positions, sample, spec, setup.design, method)
        slices, harder, account = finder.find(columns, list(setup.access.where))
        rows = worst_rows(source, schema, sample.rows, spec.kind, worst) if worst else None
        announce("options.measuring")
        cohort = Cohort(setup, source.loaded())
        study = measure(cohort.dataset, [spec], setup.design, method)
        (reviewed,) = specs_of(setup)
        if spec.metrics[0].family != "threshold":
            # The result shows no 2×2 table, so a finding about one would only puzzle.
            reviewed = reviewed.wanting([each for each in reviewed.metrics if each.family != "threshold"])
        findings = report_findings(cohort, [reviewed], [reviewed], method.level)
    data, (name,) = cohort.describe(study), spec.names
    outcome = Slicing(
        slices=slices,
        harder=harder,
        worst=rows,
        given_rules=len(setup.access.where),
        findings=tuple(findings),
        data=data,
        model=spec.name,
        scale=schema.scale(0),
        metric=name,
        threshold=schema.scale(0).value(spec.threshold) if spec.metrics[0].family == "threshold" else None,
        overall=estimate(study.statistics[Key(name, 0)], method),
        search=account,
        method=method,
    )
    return SliceResult(outcome)


def _model(setup: Setup, method: Method, name: str | None) -> ModelSpec:
    """The one model, with the one metric by which its slices are judged."""
    spec, *others = specs_of(setup)
    if setup.typed_table:
        raise refusal("slices.refused.no-features")
    if others:
        raise refusal("slices.refused.several-models", names=[each.name for each in (spec, *others)])
    if method.interval == "none":
        raise refusal("slices.refused.no-interval", option=Option("interval", "none"))
    metric = find_metric(("balanced_accuracy" if spec.kind == "pred" else "roc_auc") if name is None else name)
    if metric.describes_fit or (metric.better == "neither" and metric.ideal is None):
        raise refusal("slices.refused.no-direction", name=metric.name)
    if metric.counts_rows:
        raise refusal("slices.refused.count", name=metric.name, example=f"{metric.name.partition('=')[0]}=5%")
    spec = judged_by(spec, [metric])
    if not metric.smooth:
        raise refusal("slices.refused.no-test", name=metric.name)
    return spec


def _room(memory_limit: str | int | None) -> int | None:
    """The bytes that a sample may take. Reading a limit needs DuckDB, which is slow to import."""
    if memory_limit is None:
        return None
    from fourfold.engines.database import in_bytes

    return in_bytes(memory_limit) // 2


class _Finder(NamedTuple):
    source: Source
    schema: Schema
    positions: Sequence[int]
    """Of the features among the source's columns."""
    sample: Sample
    spec: ModelSpec
    design: Design
    method: Method

    def find(self, columns: Columns, given_rules: list[str]) -> tuple[tuple[Slice, ...], tuple[Slice, ...], Search]:
        sample = self.sample
        searched, confirming = split(sample.rows, self.method.seed)
        if not (searched.is_usable and confirming.is_usable):
            return (), (), Search((), {}, {}, 0, 0, not sample.is_whole)
        features: dict[int, Feature] = {}
        skipped = dict.fromkeys(columns.nested, "nested")
        for number, (name, column) in enumerate(zip(columns.names, sample.features, strict=True)):
            title = columns.aliases.get(name, name)
            field, part = self.schema.request.fields[self.positions[number]], take(column, searched.at)
            found = "name" if breaks_a_rule(title) else feature_of(title, field, part, named=columns.named)
            if isinstance(found, Feature):
                features[number] = found
            else:
                skipped[name] = found
        while True:
            candidates, screened = self._candidates(features, searched.rows)
            members, sizes, unclear = select(candidates, sample, self.source, self.schema, self.positions)
            if not unclear:
                break
            # Text among a column's numbers, outside the searched rows, would make `where` refuse these rules.
            for number in unclear:
                del features[number]
                skipped[columns.names[number]] = "mixed"
        passed = confirm(
            confirming.rows, [each[confirming.at] for each in members], screened, self.spec, self.design, self.method
        )
        rules = [given_rules + [str(rule) for _, rule in candidate] for candidate in candidates]
        slices, harder = (
            tuple(Slice(rules[at], sizes[at], inside, rest, p_adjusted, n) for at, n, inside, rest, p_adjusted in found)
            for found in passed
        )
        names = tuple(columns.names[number] for number in features)
        counts = count_of(searched.rows), count_of(confirming.rows)
        return slices, harder, Search(names, skipped, columns.aliases, *counts, not sample.is_whole)

    def _candidates(self, features: dict[int, Feature], rows: Rows) -> tuple[list[Conditions], list[int]]:
        """Their rules, and which of the screens proposed each."""
        numbers, bins = list(features), [each.bins for each in features.values()]
        candidates, screened = [], []
        for number, screen in enumerate(screens_for(rows, self.spec) if features else ()):
            for each in map(sorted, search(bins, screen)):
                if rules := [(numbers[at], rule) for at, *ends in each for rule in features[numbers[at]].rules(*ends)]:
                    candidates.append(rules)
                    screened.append(number)
        return candidates, screened
