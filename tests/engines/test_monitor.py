import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.engines import differences

import fourfold as ff


@pytest.mark.parametrize(
    "options",
    [
        {"truth": "gappy truth", "sample_weight": "w", "cluster": "patient", "since": "2025-01-20"},
        {"truth": "uneven truth", "partial_truth": True, "require": "recall>=0.5", "since": "2025-02"},
        {"reference": {"p": np.arange(100) / 100}},
    ],
    ids=["design", "partial truth", "no truth"],
)
def test_a_monitor_equals_the_one_from_memory(on_files, table, options, tmp_path):
    logs = table.append_column("day", pa.array(np.datetime64("2025-01-01") + np.arange(len(table)) * 7 % 130))
    pq.write_table(logs, path := tmp_path / "logs.parquet")
    expected = ff.monitor(logs, prob="p", time="day:month", **options).to_dict()
    assert len(expected["periods"]) >= 4
    assert differences(on_files(ff.monitor, path, prob="p", time="day:month", **options).to_dict(), expected) == []
