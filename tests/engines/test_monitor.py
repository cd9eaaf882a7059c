import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from support.engines import differences

import fourfold as ff

CASES = [
    {"truth": "uneven truth", "partial_truth": True, "require": "recall>=0.5", "since": "2025-01-15"},
    {"truth": "gappy truth", "sample_weight": "w", "cluster": "patient", "since": "2025-01-15"},
    {"reference": {"p": np.arange(100) / 100}},
]


def test_a_monitor_equals_the_one_from_memory(on_files, table, engine, tmp_path):
    logs = table.append_column("day", pa.array(np.datetime64("2025-01-01") + np.arange(len(table)) * 7 % 130))
    pq.write_table(logs, path := tmp_path / "logs.parquet")
    # Each pass is a Spark job, and the case without a truth has the fewest.
    for options in CASES if engine == "duckdb" else CASES[-1:]:
        expected = ff.monitor(logs, prob="p", time="day:month", **options).to_dict()
        assert len(expected["periods"]) == 5
        assert differences(on_files(ff.monitor, path, prob="p", time="day:month", **options).to_dict(), expected) == []
