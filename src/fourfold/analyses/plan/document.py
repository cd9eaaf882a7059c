"""The size of a study, the intervals that it would get, and a sentence for its protocol."""

from collections.abc import Iterator

from fourfold.advice.phrases import noun
from fourfold.analyses.methods import series
from fourfold.analyses.plan.outcome import StudySize
from fourfold.metrics.names import find_metric
from fourfold.render.document import Document, Element, Paragraph, Section, Table, TableCell, Topic, Value, Words
from fourfold.results import numbers
from fourfold.wording import Message

_FEW_ROWS = 30


def plan_document(study: StudySize) -> Document:
    blocks: list[Element] = [_table(study), Topic(Message("plan.for-the-protocol"), [Paragraph(protocol(study))])]
    title, (kind, aim) = Message("plan.title"), _aim(study)
    size = Message("plan.size" if study.clusters is None else "plan.size-clusters", **study.sizes)
    methods = [Message(f"plan.method.{kind}")]
    if study.power and study.data:
        methods.append(Message("plan.method.assurance"))
    return Document(
        title,
        [Message("plan.answer", size=size, aim=Message(f"plan.aim.{kind}", **aim)), *_reservations(study, kind)],
        [Section(title, blocks)],
        study.findings,
        study.data,
        study.method.level,
        several_models=any(target.baseline for target in study.targets),
        methods=methods,
    )


def _aim(study: StudySize) -> tuple[str, dict[str, object]]:
    """What the study is planned for, "width" or "power", and the values for the sentences that say so."""
    said: dict[str, object] = {"level": numbers.level(study.method.level)}
    if study.power is None:
        return "width", said | {"metrics": series([target.noun for target in study.targets]), "width": study.width}
    requirements = series(list(dict.fromkeys(str(target.require) for target in study.targets)))
    return "power", said | {"power": numbers.level(study.power), "requirements": requirements}


def _reservations(study: StudySize, kind: str) -> Iterator[Message]:
    yield Message("plan.if-expected") if study.data is None else Message(f"plan.if-pilot.{kind}", n=study.data.n)
    if min(study.positives, study.n - study.positives, study.clusters or _FEW_ROWS) < _FEW_ROWS:
        yield Message("plan.small", few=_FEW_ROWS)


def _table(study: StudySize) -> Table:
    level, several = numbers.level(study.method.level), len({target.model for target in study.targets}) > 1
    header: list[Words] = [Message("text.metric"), *[Message("plan.in-pilot")] * bool(study.data)]
    rows: list[list[TableCell]] = []
    for target in study.targets:
        name: Words = target.require or find_metric(target.metric).title
        if target.baseline and not target.require:
            name = Message("plan.minus", metric=name, model=target.model, baseline=target.baseline)
        elif several:
            name = Message("text.about", models=target.model, finding=name)
        shown = (each for each in (target.pilot, target.planned) if each is not None)
        rows.append([name, *(Value(target.metric, each, target.baseline is not None) for each in shown)])
    return Table(Message("plan.intervals", level=level), [*header, Message("plan.with", n=study.n)], rows)


def protocol(study: StudySize) -> Message:
    """One sentence that a study's protocol can quote."""
    if study.data is None:
        values = [Message("plan.value", metric=noun(name), value=f"{it:g}") for name, it in study.expected.items()]
        basis = Message("plan.basis.expected", values=values, prevalence=numbers.level(study.prevalence or 0))
        if any(find_metric(target.metric).family == "ranking" for target in study.targets):
            basis = Message("plan.basis.binormal", basis=basis)
    else:
        values = [Message("plan.value", metric=it.noun, value=numbers.number(it.planned.value)) for it in study.targets]
        seen = series(list(dict.fromkeys(values)))
        basis = Message("plan.basis.pilot", n=study.data.n, positives=study.data.positives, values=seen)
    methods = series([Message(f"methods.{name}") for name in dict.fromkeys(it.planned.method for it in study.targets)])
    size = Message("plan.cases" if study.clusters is None else "plan.cases-clusters", **study.sizes)
    kind, aim = _aim(study)
    return Message(f"plan.protocol.{kind}", basis=basis, size=size, methods=methods, **aim)
