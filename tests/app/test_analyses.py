"""Every analysis that the browser's tests leave out, through the app's forms and beside the command."""

import contextlib
import json
import shlex

import numpy as np
import pytest
from support.command import run

from fourfold.menu import ANALYSES

IN_THE_BROWSER = {"report", "table", "threshold", "gate"}
ONE = {"truth": "y", "model": "p_y", "kind": "prob"}
CASES = {
    "compare rows.csv --truth y --prob p_y --score p_z --baseline p_z": {
        "truth": "y",
        "model": ["p_y", "p_z"],
        "kind": ["prob", "score"],
        "compare.baseline": "p_z",
    },
    "slices rows.csv --truth y --prob p_y --feature site": ONE | {"slices.features": "site"},
    "calibrate rows.csv --truth y --prob p_y --method logistic": ONE | {"calibrate.method": "logistic"},
    "monitor rows.csv --truth y --prob p_y --time 日:month --reference before.csv --encoding reference=cp932": ONE
    | {"monitor.time": "日:month"},
    "pool rows.csv --truth y --prob p_y --by site": ONE | {"by": "site"},
    "plan --prevalence 10% --expect recall=85% --width 0.1": {
        "plan.without_rows": "on",
        "prevalence": "10%",
        "plan.expect": "recall=85%",
        "plan.width": "0.1",
    },
    "table --recall 85% --specificity 90% --prevalence 2%": {
        "table.recall": "85%",
        "table.specificity": "90%",
        "prevalence": "2%",
    },
    "report rows.csv --truth y --truth z --prob p_{}": {"truth": ["y", "z"], "model": "p_{}", "kind": "prob"},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("files")
    for name, encoding in ("rows.csv", "utf-8"), ("before.csv", "cp932"):
        lines = [
            f"{random.random() < y:d},{random.random() < z:d},{y},{z},{'東西南北'[at % 4]},2025-0{at % 3 + 1}-15"
            for at, (y, z) in enumerate(random.uniform(0.02, 0.98, (400, 2)).round(3).tolist())
        ]
        (folder / name).write_text("\n".join(["y,z,p_y,p_z,site,日", *lines]), encoding)
    return folder


def test_every_analysis_has_a_case():
    assert IN_THE_BROWSER | {command.split()[0] for command in CASES} == {it.name for it in ANALYSES}


@pytest.mark.parametrize("command", CASES)
def test_the_app_gives_the_numbers_of_the_command(owner, folder, command):
    name, files = command.split()[0], {path.name: (path.name, path.read_bytes()) for path in folder.iterdir()}
    study, _ = owner.upload(files["rows.csv"])
    owner.post(study, ("confirm", ""), *[("reference", files["before.csv"])] * (name == "monitor"), **CASES[command])
    form = owner.get(f"{study}/question/{name}").text
    assert [key for key in CASES[command] if key not in ONE and f'name="field" value="{key}"' not in form] == []
    assert "<iframe" in owner.post(study, ("run", name)).text
    found = json.loads(owner.get(owner.path + "/download/json").text)
    with contextlib.chdir(folder):
        assert found == json.loads(run(*shlex.split(command), "--json").out)
