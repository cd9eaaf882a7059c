import pytest
from pytest import approx
from support.engines import differences

import fourfold as ff


def test_calibration_errors_and_bands_equal_those_from_memory(on_table, table):
    options = {"truth": "y", "prob": "q", "sample_weight": "w", "cluster": "patient name"}
    options["metrics"] = ["observed_expected", "ici", "ece"]
    found, expected = on_table(ff.evaluate, **options), ff.evaluate(table, **options)
    assert differences(found.to_dict(), expected.to_dict()) == []
    for name in ("roc", "reliability"):
        assert found.curve(name)["low"].size and found.curve(name)["low"] == approx(expected.curve(name)["low"])


@pytest.mark.parametrize("engine", ["duckdb"])
def test_calibrate_refuses_rows_beyond_memory(on_table):
    with pytest.raises(ff.InputError, match="random sample"):
        on_table(ff.calibrate, truth="y", prob="p", sample_weight="w")
