"""A report with no column named lists the columns and suggests a command."""

import json
import shlex

import pandas as pd
import pytest

from fourfold.cli import main

TABLE = pd.DataFrame(
    {
        "patient id": [1, 2, 3, 4],
        "sex": list("FMFM"),
        "outcome": ["sick", "well", "well", "sick"],
        "risk (new)": [0.9, 0.2, 0.4, 0.7],
        "age": [70, 41, 55, 62],
        "seen": ["2025-03-01"] * 3 + ["2025-03-02 10:00"],
    }
)


def listed(capsys, *args):
    assert main(["report", *map(str, args)]) == 2
    out, err = capsys.readouterr()
    assert out == ""
    return err


def suggested(text):
    (line,) = (line for line in text.splitlines() if line.strip().startswith("fourfold report"))
    return shlex.split(line)[1:]


@pytest.mark.parametrize("name", ["my rows.csv", "rows.parquet"])
def test_the_columns_are_listed_with_a_command_that_runs(tmp_path, capsys, name):
    path = tmp_path / name
    (TABLE.to_csv if name.endswith("csv") else TABLE.to_parquet)(path, index=False)
    text = listed(capsys, path)
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert {"outcome two values sick, well", "age whole numbers 70, 41, 55, …"} <= set(lines)
    assert suggested(text) == ["report", str(path), "--truth", "outcome", "--positive", "sick", "--prob", "risk (new)"]
    assert main([*suggested(text), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["models"]["risk (new)"]["metrics"]["roc_auc"]["value"] == 1


def test_nested_fields_are_listed_and_an_unclear_label_is_left_to_the_user(tmp_path, capsys):
    records = [{"human": {"label": label}, "probs": [1 - p, p]} for label, p in (("A", 0.25), ("B", 0.5))]
    (tmp_path / "rows.json").write_text(json.dumps(records))
    command = suggested(listed(capsys, tmp_path / "rows.json"))
    assert command[2:] == ["--truth", "human.label", "--positive", "LABEL", "--prob", "probs[1]"]


def test_the_command_keeps_the_flags_that_read_the_file(tmp_path, capsys):
    (tmp_path / "rows.csv").write_bytes("甲,1,3.5\n乙,0,1.5\n丙\x1b[2J,1,2.5\n".encode("cp932"))
    assert "--no-header" in listed(capsys, tmp_path / "rows.csv", "--encoding", "cp932")
    text = listed(capsys, tmp_path / "rows.csv", "--encoding", "cp932", "--no-header", "--lang", "ja")
    assert " ".join(suggested(text)[2:]) == "--encoding cp932 --no-header --lang ja --truth @2 --score @3"
    assert "\x1b" not in text


def test_the_columns_of_joined_tables_are_listed_by_their_names_after_the_join(tmp_path, capsys):
    TABLE[["patient id", "outcome"]].to_csv(tmp_path / "labels.csv", index=False)
    scores = pd.DataFrame({"patient id": [4, 3, 2, 1], "p": [0.7, 0.4, 0.2, 0.9]})
    scores.to_parquet(tmp_path / "old.parquet")
    scores.assign(p=1 - scores.p).to_csv(tmp_path / "new-v1.2.csv")
    joins = ["--join", tmp_path / "old.parquet", "--join", tmp_path / "new-v1.2.csv", "--encoding", "utf-8"]
    command = suggested(listed(capsys, tmp_path / "labels.csv", *joins, "--id", "patient id"))
    assert main([*command, "--json"]) == 0
    models = json.loads(capsys.readouterr().out)["models"]
    assert {name: it["metrics"]["roc_auc"]["value"] for name, it in models.items()} == {"old.p": 1, "new-v1.2.p": 0}
    assert "--id COLUMN" in listed(capsys, tmp_path / "labels.csv", *joins)
    assert "new-v1.2.@1 " in listed(capsys, tmp_path / "labels.csv", *joins)


@pytest.mark.parametrize(
    ("header", "typed"),
    [('"risk\r\nscore",x', "risk score"), ('"risk\nscore",risk score', "@2"), ("risk\x07,x", "@2")],
)
def test_the_command_runs_whatever_a_header_holds(tmp_path, capsys, header, typed):
    (tmp_path / "rows.csv").write_text(f"label,{header}\n1,.9,a\n0,.2,b\n1,.3,c\n", newline="")
    command = suggested(listed(capsys, "--where", "label!=2", "--", tmp_path / "rows.csv"))
    assert command[1:8] == ["--where", "label!=2", "--truth", "label", "--prob", typed, "--"]
    assert main(command) == 0
