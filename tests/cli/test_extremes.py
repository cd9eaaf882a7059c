"""Every numeric flag of every command, at extreme values, gives a result or a refusal."""

import pytest
from support.command import run

from fourfold.analyses.declarations import Number
from fourfold.cli import PROGRAM

ROWS = "FILE --truth outcome --positive sick --prob old"
LINES = {
    "table": "--tp 9 --fp 3 --fn 1 --tn 87",
    "compare": f"{ROWS} --prob new",
    "threshold": f"{ROWS} --cost-fp 1 --cost-fn 2 --require recall>=0.1 --resamples 2",
    "pool": f"{ROWS} --by old:q3 --threshold 0.4",
    "calibrate": f"{ROWS} --method intercept",
    "plan": "--prevalence 0.2 --expect recall=0.9 --width 0.2",
    "gate": f"{ROWS} --require f1>=0.5 --require roc_auc>=0.5",
    "slices": f"{ROWS} --worst 2",
}
EXTREMES = [
    "nan",
    "-inf",
    "-1",
    "0",
    "5e-324",
    "1e-17",
    "1e-12",
    "0.999999999999",
    "0.9999999999999999",
    "9e99",
    "1e308",
]
CASES = [
    (name, each.opts[0])
    for name in LINES
    for each in PROGRAM.commands[name].params
    if hasattr(each, "declaration") and isinstance(each.declaration, Number) and not each.hidden
]


@pytest.mark.parametrize(("command", "flag"), CASES)
def test_an_extreme_number_gives_a_result_or_a_refusal(rows, command, flag):
    line = [rows if word == "FILE" else word for word in LINES[command].split()]
    for value in EXTREMES:
        done = run(command, *line, f"{flag}={value}")
        assert done.status != 70, (value, done.err)
        assert "nan" not in done.out.split(), value
