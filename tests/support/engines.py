"""Data that is hard on engines, and a way to hold their results to those from memory."""

import importlib.util
import math
import os
import shutil
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

ROWS = 900
PIECE = 250


def require_spark():
    java = shutil.which("java") or shutil.which("java", path=f"{os.environ.get('JAVA_HOME')}/bin")
    if not (java and importlib.util.find_spec("pyspark")):
        give_up = pytest.fail if os.environ.get("FOURFOLD_NO_SKIPS") else pytest.skip
        give_up("Spark needs Java 17 or later and PySpark: install Java, and the extra fourfold[spark]")


def differences(found, expected, path=""):
    """Where two results differ: in anything but a float at all, and in floats by more than 1e-9."""
    if isinstance(expected, dict) and isinstance(found, dict) and list(found) == list(expected):
        return [each for key in expected for each in differences(found[key], expected[key], f"{path}/{key}")]
    if isinstance(expected, list) and isinstance(found, list) and len(found) == len(expected):
        return [each for at, item in enumerate(expected) for each in differences(found[at], item, f"{path}/{at}")]
    floats = isinstance(expected, float) and isinstance(found, float)
    same = math.isclose(found, expected, rel_tol=1e-9, abs_tol=1e-9) if floats else found == expected
    return [] if same else [(path, found, expected)]


def with_gaps(values, *rows):
    return pa.array(values, mask=np.isin(np.arange(len(values)), rows))


def awkward_table():
    random = np.random.default_rng(7)
    logit = random.normal(-0.5, 1.5, ROWS)
    truth = random.random(ROWS) < 1 / (1 + np.exp(-logit))
    prob, noisy = (1 / (1 + np.exp(-logit - random.normal(0, noise, ROWS))) for noise in (0.1, 1.5))
    zeros = np.where(random.random(ROWS) < 0.5, 0.0, -0.0)
    patient = np.where(random.random(ROWS) < 0.4, 0, random.integers(1, 120, ROWS))
    site = random.choice(["large", "大阪", "tiny", "other"], ROWS, p=[0.42, 0.4, 0.02, 0.16])
    unlabelled = np.arange(ROWS) % 20 > (3 + 30 * noisy**2) * np.where(site == "大阪", 0.4, 1)
    return pa.table(
        {
            "y": truth.astype(np.int32),
            "p": prob,
            "q": noisy.round(1),
            # Two thirds of the rows are 0.0 or -0.0, so that one tie fills whole pieces.
            "extremes": np.select([logit > 2, logit < -3.5, abs(logit + 0.5) < 1.5], [np.inf, -np.inf, zeros], logit),
            "constant": np.ones(ROWS),
            "huge": 2**62 + (noisy * 40).astype(np.int64),
            "single": noisy.round(1).astype(np.float32),
            "decimal": pa.array([Decimal(f"{value:.2f}") for value in prob], pa.decimal128(22, 18)),
            "flag": noisy > 0.5,
            "w": np.where(random.random(ROWS) < 0.05, 0, random.lognormal(0, 1, ROWS)),
            "n": random.integers(0, 4, ROWS),
            "patient": patient,
            "patient name": [f"患者{number}" for number in patient],
            "site": with_gaps(site, 3, 700),
            "gappy": with_gaps(np.where(np.arange(ROWS) == 650, np.nan, prob), *range(240, 520), 899),
            "gappy truth": with_gaps(truth, 610, 611),
            "uneven truth": with_gaps(truth, *np.flatnonzero(unlabelled)),
            "gappy patient": with_gaps(patient, 801),
            "nothing": pa.nulls(ROWS, pa.float64()),
            "three": np.where(np.arange(ROWS) == 777, "maybe", np.where(truth, "yes", "no")),
            "late fault": np.where(np.arange(ROWS) >= 730, -0.5, prob),
            "a.b": prob,
            "`c` \"d\" 'e'; --": noisy,
            "診断": np.where(truth, "疾病あり", "疾病なし"),
        }
    )
