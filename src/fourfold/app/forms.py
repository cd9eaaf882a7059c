"""The fields of the forms, made from the declared options and from what the columns hold."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from fourfold.analyses.declarations import Choice, Column, Declaration, FilePath, MetricName, Section, Share, Switch
from fourfold.app.study import AT_FIRST, OF_A_TABLE, Study, key_of
from fourfold.data.roles import KINDS
from fourfold.io.preview import MOST_LABELS, Preview
from fourfold.io.proposal import evident_kind, likely_models, likely_positive, likely_truth, patterns
from fourfold.menu import Analysis
from fourfold.metrics.catalogue import CATALOGUE
from fourfold.wording import Message, entry, label

ON_DATA = ("join", "header", *OF_A_TABLE)
ON_COLUMNS = ("truth", "pos_label", "neg_label", *KINDS, "lower")
"""The options that the first two screens set for every question."""
_PERIODS = ("day", "week", "month", "quarter", "year")
_CUTS = {"dates": _PERIODS, **dict.fromkeys(("numbers", "whole-numbers", "probabilities"), ("q4",))}

Control = Literal["switch", "choice", "name", "labels", "rule", "pair", "file", "text"]
Choices = dict[str, Message | str]
"""What is sent for each choice, and what is shown."""


class Field(NamedTuple):
    analysis: str
    key: str
    option: Declaration
    control: Control
    """A `name` is chosen or typed. A `rule` is a name, a sign and a value, and a `pair` is a name and a value."""
    choices: Choices
    texts: list[str]

    @property
    def label(self) -> Message | str:
        return label(self.option.name)

    @property
    def hint(self) -> Message:
        """The help of the flag, unless that speaks of typing it."""
        name = self.option.name
        if name in entry("app.own-hints").get(self.analysis, ()):
            return Message(f"app.own-hints.{self.analysis}.{name}")
        return Message(f"app.hints.{name}" if name in entry("app.hints") else f"{self.option.words}.{name}")

    @property
    def is_set(self) -> bool:
        values = [self.parts(text)[2] if self.control == "pair" else text for text in self.texts]
        return any(values) and values != AT_FIRST.get(self.key)

    @property
    def is_share(self) -> bool:
        return isinstance(self.option, Share)

    @property
    def signs(self) -> dict[str, str]:
        equal = {"=": "=", "!=": "≠"} if self.option.section == "rows" else {}
        return equal | {">=": "≥", ">": ">", "<=": "≤", "<": "<"}

    def parts(self, text: str) -> tuple[str, ...]:
        """The name, the sign and the value of a rule or a pair."""
        if self.control == "pair":
            return text.rpartition("=")
        # A metric's name may hold an equals sign, as recall@fpr=1% does, and then that is no sign of its field.
        found = re.fullmatch(f"(.*?) *({'|'.join(self.signs)}) *(.*)", text)
        return found.groups() if found else (text, "", "")


class Form:
    """The fields of one analysis."""

    def __init__(self, study: Study, analysis: Analysis, columns: Sequence[Preview]) -> None:
        self._study, self._analysis, self._columns = study, analysis, {it.name: it for it in columns}
        self.fields = {it.name: self._field(key, it) for key, it in study.options(analysis).items()}

    def sections(self) -> dict[str, list[Field]]:
        """Those of the question's own screen. A refusal's and the ones that matter come `first`. The rest is folded."""
        rest = {name: it for name, it in self.fields.items() if screen_of(self._study, name) == "question"}
        own = [name for name, it in rest.items() if it.option.section == "own"]
        needed = [*blamed(self._study, self._analysis), *(name for name, it in rest.items() if it.option.required)]
        filled = [name for name in own if _is_own_column(rest[name].option) and rest[name].is_set]
        first = [
            rest.pop(name) for name in dict.fromkeys([*needed, *(self._analysis.first or own), *filled]) if name in rest
        ]
        others = sorted(rest.values(), key=lambda it: not it.option.common)
        folded = {name: [it for it in others if it.option.section == name] for name in get_args(Section)}
        folded["output"] = folded.pop("output")
        return {"first": first} | {name: fields for name, fields in folded.items() if fields}

    def remedies(self) -> list[Field]:
        """The fields that a refusal names, for an earlier screen that does not have them."""
        named = blamed(self._study, self._analysis)
        return [self.fields[it] for it in named if it in self.fields and screen_of(self._study, it) == "question"]

    def set_aside(self) -> list[Message | str]:
        """The choices that were made for another question, and that this one refuses."""
        refused = [it for it in self._analysis.options().values() if it.refused and it.name not in ON_COLUMNS]
        return [label(it.name) for it in refused if any(self._study[it.name])]

    def _field(self, key: str, option: Declaration) -> Field:
        control, choices = self._control(option)
        texts = [text for text in self._study[key] if text]
        if key not in self._study.texts and _is_own_column(option) and not self._study.predictions():
            # A table without predictions, such as one of studies, is proposed the column of the option's name.
            texts = [name for name in self._columns if name.lower() == option.name]
        if control == "pair" and not (texts or option.of_metrics):
            texts = [f"{model}=" for model in choices]
        return Field(self._analysis.name, key, option, control, choices, texts)

    def _control(self, option: Declaration) -> tuple[Control, Choices]:
        columns: Choices = {name: name for name in self._columns}
        models: Choices = {name: name for name in self._models()}
        metrics = self._metrics()
        has_several = len(self._study.predictions()) > 1 or any(self._study["model_column"])
        match option:
            case Switch():
                return "switch", {}
            case FilePath():
                return "file", {}
            case Choice():
                worded = entry("app.choices").get(option.name, ())
                names = option.suggestions()
                return "choice", {
                    it: Message(f"app.choices.{option.name}.{it}") if it in worded else it for it in names
                }
            case MetricName():
                return "name", metrics
            case Column():
                return "name", self._groups() if option.cuts else columns
            case Declaration(of_metrics=True):
                return "pair", metrics
            case Declaration(by_name=True) if has_several:
                return "pair", {name: name for name in models if self._study.predictions().get(name) != "pred"}
            case Declaration(metavar="COLUMN:PERIOD"):
                return "name", {
                    it: shown for it, shown in self._groups().items() if it.rpartition(":")[2] in _PERIODS and ":" in it
                }
            case Declaration(metavar="RULE"):
                return "rule", columns if option.section == "rows" else metrics
            case Declaration(metavar="MODEL"):
                return "name", models
            case Declaration(metavar="LABEL") if labels := self._labels(option):
                return "labels" if option.repeatable else "name", labels
        return "text", columns if "COLUMN" in option.metavar else {}

    def _metrics(self) -> Choices:
        """Those that this question can have of these predictions. Any other may be typed."""
        has_prob = "prob" in self._study.models(self._analysis).values()
        possible = [it for it in CATALOGUE.values() if not it.parameter and (has_prob or it.family != "probability")]
        return {it.name: it.title for it in possible if it.needs_threshold or not self._analysis.at_threshold}

    def _models(self) -> list[str]:
        """Those of a long table are the values of one of its columns."""
        named = [
            model
            for name in self._study["model_column"]
            if name in self._columns
            for model in self._columns[name].values
        ]
        return named[:MOST_LABELS] or list(self._study.models(self._analysis))

    def _groups(self) -> Choices:
        """The columns, and the usual ways of cutting those that have many values."""
        found: Choices = {}
        for name, column in self._columns.items():
            found[name] = name
            for cut in _CUTS.get(column.content, ()) if column.content == "dates" or len(column.values) > 4 else ():
                found[f"{name}:{cut}"] = Message(f"app.cuts.{cut}", column=name)
        return found

    def _labels(self, option: Declaration) -> Choices:
        """Of the predicted classes, or of the truth. None if there are too many to list."""
        predicted = [column for column, kind in self._study.models(self._analysis).items() if kind == "pred"]
        names = predicted if option.name.startswith("pred_") else self._study["truth"]
        counts = [self._columns[name].values for name in names if name in self._columns]
        labels = dict.fromkeys(value for each in counts for value in each)
        if len(labels) > MOST_LABELS:
            return {}
        return {it: Message("input.label", label=it, rows=sum(each[it] for each in counts)) for it in labels}


def screen_of(study: Study, option: str | None) -> str:
    """Where the field of an option is. The models of a long table each have a direction, which is asked with them."""
    is_of_a_column = option in ON_COLUMNS and not (option == "lower" and any(study["model_column"]))
    return "data" if option in ON_DATA else "columns" if is_of_a_column else "question"


def _is_own_column(option: Declaration) -> bool:
    return isinstance(option, Column) and option.section == "own"


def described(columns: Sequence[Preview]) -> Choices:
    """Each column with its first values."""
    return {it.name: Message("app.columns.described", column=it.name, values=it.examples) for it in columns}


def proposals(study: Study, columns: Sequence[Preview]) -> dict[str, list[str]]:
    """For the roles that have not been chosen, or were chosen among other columns, the likeliest."""
    by_name, found = {it.name: it for it in columns}, {}

    def is_open(key: str) -> bool:
        is_stale = any(study[key]) and not any(name in by_name or "{}" in name for name in study[key])
        return key not in study.texts or (is_stale and not study.is_confirmed)

    if is_open("truth") and (likely := likely_truth(columns)):
        found["truth"] = [likely.name]
    truth = next((by_name[name] for name in found.get("truth", study["truth"]) if name in by_name), None)
    if is_open("model") and (models := likely_models(columns, truth)):
        found |= {"kind": list(map(evident_kind, models)), "model": [it.name for it in models]}
    several = patterns(columns, [name for name in study["truth"] if name])
    if several and not any("{}" in name for name in study["model"]):
        found |= {"kind": list(map(evident_kind, several.values())), "model": list(several)}
    is_named = truth is None or study.is_confirmed or any(it in truth.values for it in study["pos_label"])
    if truth and not is_named and len(truth.values) <= MOST_LABELS:
        found["pos_label"] = [it] if (it := likely_positive(truth.values)) else []
    return found


def predictions(study: Study, columns: Sequence[Preview]) -> tuple[Choices, dict[str, str]]:
    """What may be chosen as a prediction, a column or one for each label or class, and the evident kind of each."""
    truths = [it for it in columns if it.name in study["truth"]]
    labels = list(truths[0].values) if len(truths) == 1 and len(truths[0].values) > 2 else [it.name for it in truths]
    several = patterns(columns, labels)
    words: Choices = {
        name: Message("app.columns.pattern", pattern=name, column=it.name) for name, it in several.items()
    }
    every = several | {it.name: it for it in columns}
    return words | described(columns), {name: evident_kind(it) for name, it in every.items()}


def blamed(study: Study, analysis: Analysis) -> list[str]:
    """The options that a refusal is about: those that it names, or else the one that holds the column that it names."""
    if study.problem is None:
        return []
    options, column = study.options(analysis).values(), study.problem.values.get("column")
    named = [name for name in study.problem.options() if any(it.name == name for it in options)]
    if "missing" in named and "drop_missing" not in named:  # The one is of no use without the other.
        named.insert(named.index("missing") + 1, "drop_missing")
    holding = [it.name for it in options if column in study[key_of(analysis, it)]]
    return named or (["prob"] if column in study["model"] else holding)
