from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.engines import differences

import fourfold as ff

ROW = np.arange(600)
RANDOM = np.random.default_rng(4)
RISK = np.tile(RANDOM.uniform(0.05, 0.95, 150), 4)
TRUTH = np.tile(RANDOM.random(150), 4) < RISK
ROWS = {
    "y": TRUTH * 1,
    "p": (RISK + RANDOM.random(600)) / 2,
    "q": (RISK + 2 * RANDOM.random(600)) / 3,
    "reader": ROW // 150,
    "case": [f"case {number}" for number in ROW % 150],
    "centre": np.digitize(ROW, [300, 380, 500]),
    "patient": ROW // 2,
    "w": RANDOM.lognormal(0, 0.5, 600),
}
MODELS = {"truth": "y", "prob": ["p", "q"]}
STUDIES = {"study": [*"abcd"], "tp": [9, 20, 31, 7], "fp": [4, 2, 9, 0], "fn": [1, 6, 3, 3], "tn": [40, 25, 60, 12]}
on_disk = partial(pytest.param, marks=pytest.mark.disk_only)


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        on_disk(ROWS, MODELS | {"by": "centre", "cluster": "patient", "sample_weight": "w"}),
        on_disk(ROWS, MODELS | {"by": "reader", "id": "case", "where": "w<2", "metrics": ["roc_auc"]}),
        (STUDIES, {"by": "study", "tp": "tp", "fp": "fp", "fn": "fn", "tn": "tn"}),
    ],
    ids=["centres", "readers", "studies"],
)
def test_pooled_values_equal_those_from_memory(on_files, tmp_path, columns, options):
    pq.write_table(pa.table(columns), path := tmp_path / "rows.parquet", row_group_size=170)
    assert differences(on_files(ff.pool, path, **options).to_dict(), ff.pool(path, **options).to_dict()) == []
