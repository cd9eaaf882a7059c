"""What has been released keeps working: names, signatures, flags, exit statuses and JSON keys.

released.txt holds one promise a line. No line may be removed or changed. After an addition to the interface, append
its lines with `python tests/promise/test_interface.py`.
"""

import contextlib
import dataclasses
import inspect
import io
import json
import tempfile
from pathlib import Path

import numpy as np

import fourfold as ff
from fourfold import plot
from fourfold.cli import PROGRAM, main
from fourfold.metrics.catalogue import CATALOGUE

RELEASED = Path(__file__).with_name("released.txt")
RNG = np.random.default_rng(0)
PROB = RNG.uniform(0.05, 0.95, 400)
TRUTH = RNG.random(400) < PROB
COMMANDS = {
    "report": "report FILE --truth y --prob old --prob new --by site --beta 2 --k 2 --prevalence 0.1",
    "table": "table --tp 0 --fp 0 --fn 10 --tn 990",
    "compare": "compare FILE --truth y --prob old --prob new --by site",
    "threshold": "threshold FILE --truth y --prob new --require recall>=0.8",
    "threshold by cost": "threshold FILE --truth y --prob new --cost-fp 1 --cost-fn 2",
    "threshold unmet": "threshold FILE --truth y --prob new --require precision>=0.999",
    "gate passed": "gate FILE --truth y --prob old --prob new --baseline old --require roc_auc>=baseline --by site",
    "gate failed": "gate FILE --truth y --prob new --require recall>=0.99",
    "gate inconclusive": "gate FILE --truth y --prob new --threshold 1 --require precision>=0.5",
    "report at a point": "report FILE --truth y --prob new --metrics recall@fpr=0.1",
    "calibrate": "calibrate FILE --truth y --prob new --method logistic",
    "calibrate by points": "calibrate FILE --truth y --prob new --method isotonic",
    "pool": "pool FILE --truth y --prob old --prob new --by ward",
    "slices": "slices FILE --truth y --prob new --worst 1",
    "plan": "plan --prevalence 0.1 --expect recall=0.8 --width 0.1",
    "monitor": "monitor FILE --truth y --prob new --time day:month --since 2025-02",
    "advise": "advise --goal positives",
    "advise without a goal": "advise",
    "explain": "explain recall",
    "explain ambiguous": "explain 精度",
    "bad input": "report FILE --truth nothing --prob new",
    "bad usage": "report --nothing",
}


def signature(name, function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = (
            f"position {position}" if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD else parameter.kind.name.lower()
        )
        default = "required" if parameter.default is parameter.empty else f"default {parameter.default!r}"
        yield f"argument {name}({parameter.name}): {place}, {default}"


def members(name, kind):
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    ours = [each for each in kind.__mro__ if each.__module__.startswith("fourfold")]
    for member in sorted({*(member for each in ours for member in vars(each)), *fields}):
        if not member.startswith("_"):
            yield f"name {name}.{member}"
            if inspect.isfunction(getattr(kind, member, None)):
                yield from signature(f"{name}.{member}", getattr(kind, member))


def public_objects():
    """Exported names, and the types that the functions return."""
    rows = {"truth": TRUTH, "prob": PROB}
    returned = {
        "evaluate": ff.evaluate(**rows),
        "compare": ff.compare(truth=TRUTH, prob={"a": PROB, "b": PROB}),
        "pool": ff.pool(**rows, by=np.arange(400) % 3),
        "choose_threshold": ff.choose_threshold(**rows),
        "gate": ff.gate(**rows, require="recall>=0.5"),
        "advise": ff.advise("ranking"),
        "explain": ff.explain("recall"),
        "roc_curve": ff.roc_curve(TRUTH, PROB),
        "pr_curve": ff.pr_curve(TRUTH, PROB),
    }
    objects = {name: getattr(ff, name) for name in ff.__all__}
    objects |= {f"plot.{name}": getattr(plot, name) for name in plot.__all__}
    return objects | {f"{name}()": type(result) for name, result in returned.items()}


def python_promises():
    for name, thing in public_objects().items():
        yield f"name {name}"
        if inspect.isclass(thing):
            yield from members(name, thing)
        if inspect.isfunction(thing) or name in ("Confusion", "Rates", "Accumulator"):
            yield from signature(name, thing)
    yield from (f"metric {name}" for name in CATALOGUE)
    yield f"InputError is a {ff.InputError.__base__.__name__}"


def keys(value, path=""):
    if isinstance(value, dict):
        for key, each in value.items():
            # One metric stands for all, since `metric` lines promise the names.
            name = "METRIC" if key in CATALOGUE else key
            yield f"{path}.{name}"
            yield from keys(each, f"{path}.{name}")
    elif isinstance(value, list):
        for each in value:
            yield from keys(each, f"{path}[]")


def form(flag):
    declaration = flag.declaration
    return "switch" if flag.is_flag else "repeatable" if declaration.repeatable or declaration.by_name else "value"


def command_promises(folder):
    for name, command in PROGRAM.commands.items():
        for parameter in command.params:
            yield from (f"flag {name} {flag}: {form(parameter)}" for flag in parameter.opts if flag.startswith("-"))
    path = folder / "rows.csv"
    columns = zip(
        TRUTH,
        PROB[::-1],
        PROB,
        ["east", "west"] * 200,
        ["2025-01"] * 200 + ["2025-02"] * 200,
        ["east", "west", "west2", "west3"] * 100,
        strict=True,
    )
    path.write_text("y,old,new,site,day,ward\n" + "".join(",".join(map(str, row)) + "\n" for row in columns))
    for name, line in COMMANDS.items():
        with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()):
            status = main([str(path) if word == "FILE" else word for word in line.split()] + ["--json"])
        yield f"status {name}: {status}"
        printed = keys(json.loads(out.getvalue() or "{}"))
        yield from (f"json {name}: {key}" for key in printed if ".west" not in key and ".old" not in key)


def promises(folder):
    return list(dict.fromkeys([*python_promises(), *command_promises(folder)]))


def still_holds(line, today):
    """A flag that took one value may become repeatable."""
    return line in today or (line.startswith("flag ") and line.replace(": value", ": repeatable") in today)


def test_the_interface_is_the_released_one(tmp_path):
    today, released = promises(tmp_path), RELEASED.read_text(encoding="utf-8").splitlines()
    assert [line for line in released if not still_holds(line, today)] == [], "these would break users' programs"
    # A new metric is meant to stay as soon as it is in the catalogue, so its line may be appended at any time.
    added = [line for line in today if line not in released and not line.startswith("metric ")]
    assert added == [], "append these, if they are to stay for good"


def test_every_public_name_has_a_docstring():
    for name, thing in public_objects().items():
        assert thing.__doc__, name
        for member, value in inspect.getmembers_static(thing) if inspect.isclass(thing) else ():
            if not member.startswith("_") and (inspect.isfunction(value) or isinstance(value, property)):
                assert value.__doc__, f"{name}.{member}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, RELEASED.open("a+", encoding="utf-8") as file:
        file.seek(0)
        known = set(file.read().splitlines())
        file.writelines(f"{line}\n" for line in promises(Path(scratch)) if line not in known)
