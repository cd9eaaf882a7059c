"""From the options that say where the data is and what it means, to checked rows."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from fourfold.advice.labels import class_findings, label_findings
from fourfold.analyses.declarations import column_title, named_columns
from fourfold.analyses.options import given_row_options
from fourfold.analyses.patterns import truth_of, with_labels
from fourfold.core.confusion import CELLS, Confusion, Rates
from fourfold.core.errors import refusal
from fourfold.core.groups import pick
from fourfold.core.options import as_list
from fourfold.core.progress import announce
from fourfold.data.cells import as_number
from fourfold.data.dataset import Dataset
from fourfold.data.labels import MAX_MODELS, as_side
from fourfold.data.roles import COST_ROLES, KINDS, Field, Kind, Request
from fourfold.data.rows import ColumnKey
from fourfold.data.scale import AS_GIVEN
from fourfold.data.schema import Loaded
from fourfold.engines.clusters import without_clusters
from fourfold.inference.cell_sums import tabulate
from fourfold.inference.fold_layout import layout_of
from fourfold.inference.measure import measure_batch
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.spanning import Spanning, Split, split
from fourfold.inference.statistic import Design, FoldLayout
from fourfold.inference.study import ModelSpec, SufficientStatistics
from fourfold.inference.verification import MOST_MODELS, covariates_of
from fourfold.io.access import Access, OpenSource
from fourfold.io.load import load, open_source
from fourfold.metrics.stops import for_segments
from fourfold.results.report import Data, Finding
from fourfold.wording import Message, Option

DEFAULT_THRESHOLD = 0.5
_SIDES = ("pos_label", "neg_label", "pred_pos_label", "pred_neg_label")

_Model = tuple[Kind, str, Any]
"""A model's kind, its name and its column."""


class Setup(NamedTuple):
    """What the options amount to, before any data is read."""

    data: Any
    options: Mapping[str, Any]
    """Every option of the analysis, checked or at its default."""
    request: Request
    columns: tuple[Any, ...]
    access: Access
    models: tuple[ModelSpec, ...] = ()
    """With no metrics yet, and with their thresholds in the user's units until `Cohort.scaled` has translated them."""
    defaulted: frozenset[str] = frozenset()
    """The models whose threshold is the default."""
    design: Design = Design()
    typed_table: bool = False
    opened: OpenSource | None = None
    """A long table or several labels, which have been read already."""
    labels: Mapping[str, "Setup"] = {}
    """Each of several labels, as an analysis of it alone would have it. Its models are named by their patterns."""
    among: int = 1
    """For one of those, the number of labels."""

    @property
    def absent_classes(self) -> tuple[str, ...]:
        return self.opened.absent_classes if self.opened else ()

    @property
    def is_multiclass(self) -> bool:
        return len(self.request.classes) > 2

    def findings_of_labels(
        self, labels: Mapping[str, tuple[Data, Sequence[Finding]]], metrics: Sequence[str] = ()
    ) -> tuple[Finding, ...]:
        """From each label's rows and findings, for an answer that rests on these metrics."""
        return tuple(label_findings(labels, class_findings(self.absent_classes, metrics if self.is_multiclass else ())))

    def describe_labels(self, labels: Mapping[str, Data]) -> Data:
        """The rows that have any label, given those of each."""
        with self.open() as shared:
            classes = pick(tabulate(shared.dataset, (), self.design.clustered), 0)
            return shared.describe(SufficientStatistics(self.design, classes)).over_labels(labels)

    @contextmanager
    def ready(self) -> Iterator["Setup"]:
        """The setup with its models and labels. The rows may name those, and are then read now, and only once."""
        if self.access.model_column is None and not (self.request.labels or self.access.by_class):
            yield self
            return
        with open_source(self.data, self.request, self.columns, self.access) as opened:
            if self.access.model_column is None:
                yield _with_labels(self._replace(opened=opened))
                return
            models = [(it.role, it.name) for it in opened.schema.request.fields if it.role in KINDS]
            _falling(self.options, [name for kind, name in models if kind == "score"])
            yield _with_models(self._replace(opened=opened), models)

    @contextmanager
    def open(self) -> Iterator["Cohort"]:
        arguments = self.data, self.request, self.columns, self.access
        with nullcontext(self.opened.loaded()) if self.opened else load(*arguments) as loaded:
            announce("options.measuring")
            # The covariates of a partial truth and the layout of the folds are read from the rows.
            design, dataset, groups = self.design, loaded.dataset, loaded.schema.groups
            if design.partial_truth:
                specs = Cohort(self, loaded).scaled(self.models)
                design = design._replace(covariates=covariates_of(dataset, specs, groups("by")))
            if design.folds:
                columns = [asked.name for asked in self.request.fields if asked.role == "fold"]
                design = design._replace(folds=layout_of(dataset, groups("fold")[0], columns))
            yield Cohort(self._replace(design=design), loaded)


class Cohort(NamedTuple):
    """The rows that are analysed, with what the options say about them."""

    setup: Setup
    loaded: Loaded

    @property
    def dataset(self) -> Dataset:
        return self.loaded.dataset

    def scaled(self, specs: Iterable[ModelSpec]) -> tuple[ModelSpec, ...]:
        """These models with their thresholds on the inner axis, which the rows' scores are on."""
        scales = {spec.name: self.loaded.schema.scale(number) for number, spec in enumerate(self.setup.models)}
        return tuple(
            spec if spec.threshold is None else spec._replace(threshold=scales[spec.name].inner(spec.threshold))
            for spec in specs
        )

    def describe(self, study: SufficientStatistics) -> Data:
        """All the rows."""
        schema = self.loaded.schema
        made_of = {it.name: tuple(schema.request.fields[at] for at in it.positions) for it in schema.groups("by")}
        return self.describe_segments(study)[0]._replace(
            dropped=schema.account.dropped,
            files=self.loaded.files,
            file_rows=self.loaded.file_rows,
            account=None if self.setup.typed_table else schema.account,
            selection=self.loaded.selection,
            periods={each.name: each.period for each in schema.groups("by") if each.period},
            cuts={by: fields for by, fields in made_of.items() if len(fields) > 1 or fields[0].cut},
            uneven_labels=study.strata.uneven if study.strata else (),
        )

    def describe_segments(self, study: SufficientStatistics) -> list[Data]:
        """The rows of each of the study's groups."""
        classes, design = study.classes, study.design
        truth = None if self.setup.typed_table else self.setup.request.fields[0].name
        labelled = int(study.strata.labelled.sum()) if study.strata else None
        share = classes.total_weight[0] / classes.total_weight.sum(axis=0)
        columns = np.reshape([classes.rows[0], share, classes.units, *classes.effective_sizes()], (5, -1)).tolist()
        return [
            Data(
                n,
                round(positives) or int(positives > 0),
                truth,
                self.loaded.schema.classes[0],
                prevalence,
                design.weighted,
                round(units) if design.clustered else None,
                effective[0],
                effective[1],
                study.folds,
                labelled,
            )
            for n, positives, prevalence, units, *effective in zip(study.sizes, *columns, strict=True)
        ]

    def measure(
        self,
        specs: Sequence[ModelSpec],
        method: Method,
        baseline: int | None,
        gaps: Sequence[Key],
        sweeps: bool = False,
        conservative: bool = False,
        by_row: bool = False,
    ) -> tuple[SufficientStatistics, dict[str, tuple[tuple[str, ...], Split]]]:
        """All the rows, and for each `by` its segments' names and batches. They will be compared in the `gaps`.

        With `by_row` all the rows keep their axis of groups, and `by_cluster` holds each row's influences instead.
        """
        how: dict[str, Any] = {"specs": self.scaled(specs), "design": self.setup.design, "method": method}
        how |= {"baseline": baseline, "conservative": conservative}
        keys = tuple(Key(name, number) for number, spec in enumerate(specs) for name in spec.names)
        of_rows = Spanning(keys, by_row=True) if by_row and method.interval != "none" else None
        (batch,), segments = measure_batch(self.dataset, sweeps=sweeps, spanning=of_rows, **how), {}
        whole = batch.of_group(0)
        spanning = of_rows or Spanning.of(gaps, whole, method.interval)
        if sweeps and (count := sum(len(by.names) for by in self.loaded.schema.groups("by"))):
            how["sweeps"] = for_segments([model.sweep for model in whole.models], count)
        work = partial(measure_batch, spanning=spanning, **how)
        for column, by in enumerate(self.loaded.schema.groups("by")):
            announce("options.measuring-segments", column=by.name)
            groups = ColumnKey("by", column), len(by.names)
            found = split(self.dataset, *groups, work, spanning)
            if whole.design.clustered and whole.classes.units > 1 and found.has_one_cluster_each:
                # Each segment is a cluster, as a centre is. Its own value then varies only with its rows.
                plain = partial(work, design=whole.design._replace(clustered=False), spanning=of_rows)
                found = split(self.dataset.derived(without_clusters), *groups, plain, of_rows)
            segments[by.name] = tuple(by.names.values()), found
        return batch if by_row else whole, segments


def declare(data: Any, options: Mapping[str, Any], *, labels: bool = False) -> Setup:
    """Check the options about rows against each other. Each is there, and has passed its own check.

    Several labels are refused, unless the analysis takes `labels`.
    """
    if isinstance(data, Confusion):
        return _typed_table(data, options)
    if isinstance(data, Rates):
        raise refusal("rates.refused.needs-counts")
    if options["truth"] is None:
        raise refusal("options.no-truth")
    has_data = data is not None
    options = {**options, "truth": truth_of(options["truth"], has_data)}
    folds, ids = (_several_columns(options[name], name, has_data) for name in ("fold", "id"))
    access = Access(**{name: options[name] for name in Access._fields if name in options})._replace(
        id=[column for _, column in ids],
        fold=[column for _, column in folds],
        where=as_list(options["where"]),
        lower=list(map(str, as_list(options["lower"]))),
    )
    models = _models(options, has_data)
    if access.model_column is not None:
        if not access.id:
            raise refusal("selection.long-needs-id")
        is_by_name = any(isinstance(options[name], Mapping) for name in ("prob_of", "order"))
        if len(models) > 1 or not isinstance(models[0][2], str | int) or is_by_name:
            raise refusal("selection.long-needs-one")
    wanted = [
        (Field(column_title(options["truth"], "truth"), "truth"), options["truth"]),
        *_predictions(models, options),
    ]
    for role in ("sample_weight", "count", "cluster", *COST_ROLES):
        # A cost may also be one number for all the rows.
        if (column := options.get(role)) is not None and not (role in COST_ROLES and isinstance(column, Number)):
            wanted.append((Field(column_title(column, role), role), column))
    wanted += [(Field(name, "fold"), column) for name, column in folds]
    if folds and ids:
        wanted.append((Field(", ".join(column_title(column, name) for name, column in ids), "id"), ids[0][1]))
    if options["by"] is not None:
        # These come last, because one such as sex+site becomes several fields once the columns are known.
        segments = dict(named_columns(options["by"], column_title(options["by"], "by"), has_data))
        wanted += [(Field(name, "by", group=name), column) for name, column in segments.items()]
    for asked, column in wanted:
        if isinstance(column, str) and not has_data:
            raise refusal("options.name-without-data", option=Option(asked.role, column))
    sides: dict[str, Any] = {side: options[side] and as_side(options[side]) for side in _SIDES}
    request = Request(
        tuple(with_missing(asked, as_list(options["missing"])) for asked, _ in wanted),
        **sides,
        drop_missing=options["drop_missing"],
        partial_truth=options["partial_truth"],
    )
    request, columns, access = with_labels(request, [column for _, column in wanted], access, options, labels)
    setup = Setup(data, options, request, tuple(columns), access)
    if request.labels or access.by_class:
        return setup._replace(models=tuple(ModelSpec(name, kind, None) for kind, name, _ in models))
    return setup if access.model_column is not None else _with_models(setup, [model[:2] for model in models])


def _with_labels(setup: Setup) -> Setup:
    """A threshold may be given for a column, for a label or for a model. The first of these that has one counts."""
    assert setup.opened is not None
    models, given = [(spec.kind, spec.name) for spec in setup.models], setup.options["threshold"]
    if not (opened := setup.opened.labels):
        return _with_models(setup, models)
    names = {
        label: {
            name: (it.schema.request.fields[at].name, label, name)
            for at, (kind, name) in enumerate(models, 1)
            if kind != "pred"
        }
        for label, it in opened.items()
    }
    known = {name: 0 for own in names.values() for each in own.values() for name in each}
    by_name, labels = _thresholds(setup.options, list(known)), {}
    for label, own in names.items():
        found = {model: next((by_name[it] for it in each if it in by_name), None) for model, each in own.items()}
        options = {**setup.options, "threshold": given if given is None else found}
        one = setup._replace(
            options=options, request=opened[label].schema.request, opened=opened[label], among=len(opened)
        )
        labels[label] = _with_models(one, models)
    for at, (_, name) in enumerate(models):
        lacking = [names[label][name][0] for label, it in labels.items() if not it.models[at].has_table]
        if 0 < len(lacking) < len(labels):
            raise refusal(
                "labels.refused.no-threshold", column=lacking[0], example=Option("threshold", {lacking[0]: "X"})
            )
    return next(iter(labels.values()))._replace(options=setup.options, opened=setup.opened, labels=labels)


def _with_models(setup: Setup, models: Sequence[tuple[Any, str]]) -> Setup:
    """Each model is a kind and a name."""
    thresholds = _thresholds(setup.options, [name for kind, name in models if kind != "pred"])
    defaults = {name: DEFAULT_THRESHOLD for kind, name in models if kind == "prob" and name not in thresholds}
    for kind, name in models:
        # A score may have grades or value labels, which only its column can tell.
        if name in thresholds and kind == "prob":
            AS_GIVEN.inner(thresholds[name])
    specs = tuple(ModelSpec(name, kind, (thresholds | defaults).get(name), ()) for kind, name in models)
    design = _design(setup.options, bool(setup.access.fold), specs)
    return setup._replace(models=specs, defaulted=frozenset(defaults), design=design)


def _several_columns(given: Any, option: str, has_data: bool) -> list[tuple[str, Any]]:
    """As `named_columns`, for an option that also takes a list of arrays or a whole frame."""
    if hasattr(given, "columns"):
        return [(str(name), given[name]) for name in given.columns]
    if isinstance(given, list | tuple) and given and all(np.ndim(column) == 1 for column in given):
        return [(column_title(column, f"{option} {number}"), column) for number, column in enumerate(given, 1)]
    return [] if given is None else named_columns(given, option, has_data)


def _design(options: Mapping[str, Any], has_folds: bool, specs: Sequence[ModelSpec]) -> Design:
    weighted, clustered = options["sample_weight"] is not None, options["cluster"] is not None
    if options["partial_truth"]:
        for other, given in (("fold", has_folds), ("sample_weight", weighted), ("cluster", clustered)):
            if given:
                raise refusal("designs.refused.together", option=Option("partial_truth", ...), other=Option(other, ...))
        if not (flagging := sum(spec.has_table for spec in specs)):
            raise refusal("designs.refused.no-flags", models=specs[0].name)
        if flagging > MOST_MODELS:
            raise refusal("designs.refused.many-models", limit=MOST_MODELS)
    return Design(weighted, clustered, FoldLayout() if has_folds else None, options["partial_truth"])


def _models(options: Mapping[str, Any], has_data: bool) -> list[_Model]:
    given = [kind for kind in KINDS if options[kind] is not None]
    models = [
        (kind, name, column)
        for kind in given
        for name, column in named_columns(options[kind], "model" if len(given) == 1 else kind, has_data)
    ]
    names = [name for _, name, _ in models]
    if not 0 < len(models) <= MAX_MODELS:
        raise refusal("options.too-many-models" if models else "options.no-model", limit=MAX_MODELS)
    if repeated := [name for name in names if names.count(name) > 1]:
        raise refusal("options.repeated-model", name=repeated[0])
    if "pred" not in given and options["prob_of"] is None:
        if options["pred_pos_label"] is not None:
            raise refusal("options.pred-positive-without-pred")
        if options["pred_neg_label"] is not None:
            raise refusal("options.pred-negative-without-pred")
    return models


def _predictions(models: list[_Model], options: Mapping[str, Any]) -> list[tuple[Field, Any]]:
    """A field and a column for each model, and then for each predicted class that `prob_of` names."""
    scores, probs = ([name for kind, name, _ in models if kind == wanted] for wanted in ("score", "prob"))
    falling = _falling(options, scores) if options["model_column"] is None else {}
    grades = for_each_model("order", options["order"], scores)
    predicted = for_each_model("prob_of", options["prob_of"], probs)
    wanted, classes = [], {}
    for kind, name, column in models:
        of_class = None
        if (labels := predicted.get(name)) is not None:
            of_class = labels if isinstance(labels, str) else f"prob_of {name}"
            classes[of_class] = Field(of_class, "prob_of"), labels
        title, order = column if isinstance(column, str) else name, tuple(grades.get(name, ()))
        wanted.append((Field(title, kind, lower=name in falling, grades=order, prob_of=of_class), column))
    return wanted + list(classes.values())


def _falling(options: Mapping[str, Any], scores: Sequence[str]) -> dict[str, bool]:
    return for_each_model("lower", dict.fromkeys(map(str, as_list(options["lower"])), True) or None, scores)


def _thresholds(options: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    """The command splits NAME=VALUE at its last equals sign, which may be part of a grade such as >=10."""
    given, grades = options["threshold"], as_list(options["order"])
    if isinstance(given, Mapping) and grades:
        typed = {f"{name}={value}": (name, value) for name, value in given.items()}
        if len(typed) == 1 and (grade := next(iter(typed))) in grades:
            return for_each_model("threshold", grade, names)
        named = {f"{name}={grade}": (name, grade) for name in names for grade in grades}
        given = dict(named.get(text, as_split) for text, as_split in typed.items())
    return for_each_model("threshold", given, names)


def with_missing(asked: Field, missing: list[Any]) -> Field:
    """The field with the values that mean missing. A code such as 9 does not apply to ids, folds or counts."""
    if unusable := [word for word in missing if not isinstance(word, Hashable)]:
        raise refusal("input.bad-positive", option=Option("missing", unusable[0]))
    words = (word.item() if isinstance(word, np.generic) else word for word in missing)
    numbered = asked.role in ("id", "fold", "count", "cell")
    return asked._replace(missing=tuple(word for word in words if not numbered or as_number(word) is None))


def for_each_model(option: str, value: Any, names: Sequence[str]) -> dict[str, Any]:
    """An option that takes one value for all of these models, or one for each by name."""
    if value is None:
        return {}
    if not names:
        raise refusal("options.applies-to-no-model", remedy=Message(f"options.applies.{option}"))
    if not isinstance(value, Mapping):
        return dict.fromkeys(names, value)
    if unknown := [name for name in value if str(name) not in names]:
        raise refusal("options.unknown-model", option=Option(option, unknown[0]), known=list(names))
    return {str(name): each for name, each in value.items() if each is not None}


def _typed_table(table: Confusion, options: Mapping[str, Any]) -> Setup:
    """A table is four rows with counts."""
    if given := given_row_options(options):
        value = options[given[0]]
        raise refusal("options.not-with-table", option=Option(given[0], value if isinstance(value, str) else ...))
    cells = [getattr(table, cell) for cell in CELLS]
    if not any(cells):
        raise refusal("input.empty-table")
    if any(cell % 1 for cell in cells):
        raise refusal("input.fractional-table")
    rows = {**options, "truth": [1, 0, 1, 0], "pred": [1, 1, 0, 0], "count": cells}
    return declare(None, rows)._replace(typed_table=True)
