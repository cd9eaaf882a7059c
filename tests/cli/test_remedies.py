"""A remedy works when it is typed. `support/remedies.py` has a case for each message that suggests one."""

import functools
import re
import shlex
import tomllib
from pathlib import Path

import pyarrow as pa
import pytest
from support.command import run
from support.remedies import COLUMNS, NOT_TYPED, REMEDIES, SHORT, write_files

import fourfold as ff
from fourfold.cli import PROGRAM
from fourfold.wording import Locale, Message, _worded

TERMINAL = Locale(flags=True)


@pytest.fixture(scope="module", autouse=True)
def _among_the_files(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("remedies"))
        write_files(folder)
        yield


@functools.cache
def outcome(*words):
    """How the command ended, and each message that it put into words."""
    said, text = {}, Message.text
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            Message, "text", lambda message, *args: said.setdefault(message.code, message) and text(message, *args)
        )
        return run(*words), said


def split(line):
    return [word for short in shlex.split(line) for word in (SHORT[short].split() if short in SHORT else [short])]


def remedied(command, remedy, message):
    values = {name: _worded(value, "", TERMINAL, str) for name, value in message.values.items()}
    words = split(remedy.format_map(values))
    if words[0] in PROGRAM.commands:
        return words
    kept, dropping = [], False
    for word in command:
        dropping = f"^{word[2:]}" in words if word.startswith("--") else dropping
        kept += [] if dropping else [word]
    return kept + [word for word in words if not word.startswith("^")]


@pytest.mark.parametrize(("code", "command", "remedy"), REMEDIES, ids=[case[0] for case in REMEDIES])
def test_the_remedy_works_when_it_is_typed(code, command, remedy):
    first, said = outcome(*split(command))
    assert code in said, first.err or first.out[:600]
    typed = remedied(split(command), remedy, said[code])
    second, then = outcome(*typed)
    assert second.status in (0, 1, 3), second.err
    assert code not in then
    assert "options.unused.note" not in then
    if remedy.split()[0] not in PROGRAM.commands:
        added = {word for word in typed if word.startswith("--")} - set(split(command))
        assert added <= set(re.findall(r"--[\w-]+", first.out + first.err)), "the case must follow the message"


def report(**options):
    return ff.evaluate({name: COLUMNS[name] for name in ("y", "p", "flag", "site", "grade")}, truth="y", **options)


def graded(order):
    return pa.DictionaryArray.from_arrays([0, 1], list(order), ordered=True)


ARRAYS = {"truth": COLUMNS["y"], "prob": COLUMNS["p"]}
IN_PYTHON = {
    "figures.needs.table": (lambda **it: ff.plot.confusion(report(score="p", **it)), {}, {"threshold": 0.5}),
    "figures.needs.scores": (
        lambda **it: report(**it).curve("roc"),
        {"pred": "flag"},
        {"score": "p", "metrics": ["roc_auc"]},
    ),
    "figures.needs.probabilities": (
        lambda **it: report(prob="p", **it).curve("reliability"),
        {"metrics": ["f1"]},
        {"metrics": ["f1", "log_loss"]},
    ),
    "figures.needs.segments": (lambda **it: ff.plot.segments(report(prob="p", **it)), {}, {"by": "site"}),
    "figures.metrics-without-thresholds": (
        lambda name: report(prob="p").curve(name, metrics=["f1"]),
        {"name": "roc"},
        {"name": "thresholds"},
    ),
    "gate.refused.no-requirement": (lambda **it: ff.gate(**ARRAYS, **it), {}, {"require": "recall>=0.8"}),
    "monitor.refused.no-time": (
        lambda **it: ff.monitor("logs.csv", prob="p", since="2025-02", **it),
        {},
        {"time": "day:week"},
    ),
    "monitor.refused.other-grades": (
        lambda **it: ff.monitor(
            {"s": graded("ab"), "day": ["2025-01"] * 2},
            score="s",
            time="day:month",
            reference={"s": graded("ba")},
            **it,
        ),
        {},
        {"order": "a,b"},
    ),
    "input.several-orders": (
        lambda **it: ff.evaluate(truth=[0, 1, 0, 1], score=pa.chunked_array([graded("ab"), graded("ba")]), **it),
        {},
        {"order": "a,b"},
    ),
    "selection.too-many-rules": (
        lambda **it: ff.evaluate("rows.csv", truth="y", prob="p", **it),
        {"where": [f"case!={case}" for case in range(5000)]},
        {"join": {"marks": {"case": COLUMNS["case"], "out": COLUMNS["half"]}}, "id": "case", "where": "out=0"},
    ),
    "labels.refused.figure": (
        lambda **it: ff.evaluate("wide.csv", truth=["a", "b"], prob="p_{}").curve("gains", **it),
        {},
        {"model": "b"},
    ),
    "options.no-metrics": (lambda **it: report(prob="p", **it), {"metrics": []}, {}),
    "options.needs.metrics": (lambda **it: report(prob="p", **it).metric("lift"), {}, {"metrics": ["lift"]}),
    "output.no-segments": (
        lambda **it: report(prob="p", **it).metric("f1", segment=("site", "east")),
        {},
        {"by": "site"},
    ),
    "output.bad-segment": (
        lambda **it: report(prob="p", by="site").metric("f1", **it),
        {"segment": "east"},
        {"segment": ("site", "east")},
    ),
    "selection.join-needs-names": (
        lambda **it: ff.evaluate("labels.csv", truth="y", prob="p", id="case", **it),
        {"join": [COLUMNS]},
        {"join": {"new": {name: COLUMNS[name] for name in ("case", "p")}}},
    ),
}


@pytest.mark.parametrize("code", IN_PYTHON)
def test_a_remedy_that_only_python_gives_works_too(code):
    call, refused, remedy = IN_PYTHON[code]
    with pytest.raises(ff.InputError) as caught:
        call(**refused)
    message = caught.value.args[0]
    assert code in [each.code for each in (message, *message.values.values()) if isinstance(each, Message)]
    call(**remedy)


def templates(table, code):
    if isinstance(table.get("en"), str):
        yield code, table["en"]
    for key, value in table.items():
        if isinstance(value, dict):
            yield from templates(value, f"{code}.{key}")


def test_every_message_that_suggests_something_has_a_case():
    suggests = re.compile(
        rf"\{{@\w+\}}|\{{example\}}|(with|use|try|[aA]dd|support|report|:) \{{(option|instead)\}}(?![ ,])"
        rf"|fourfold ({'|'.join(PROGRAM.commands)})\b"
    )
    is_help = re.compile(r"(^|\.)cli\.(?!errors|config)|\.flags\.")
    found = {
        code
        for path in Path(ff.__file__).with_name("wording").glob("*.toml")
        for code, text in templates(tomllib.loads(path.read_text(encoding="utf-8")), path.stem)
        if suggests.search(text) and not is_help.search(code)
    }
    excused = {code for codes in NOT_TYPED.values() for code in codes}
    untyped = found - {code for code, *_ in REMEDIES} - set(IN_PYTHON)
    assert untyped == excused, f"add or remove a case in support/remedies.py: {untyped ^ excused}"
