import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.engines import differences

import fourfold as ff

DESIGN = {"sample_weight": "w", "cluster": "patient name", "by": "site"}


@pytest.fixture(scope="module")
def wide(table, tmp_path_factory):
    """The second label lacks its truth in most rows, and in whole blocks."""
    rare = pa.array(table["flag"].to_numpy(), mask=(np.arange(len(table)) % 3 == 0) | (np.arange(len(table)) < 300))
    columns = {"a": table["y"], "b": rare, "p_a": table["q"], "p_b": table["p"], "old_a": table["p"]}
    columns |= {"old_b": table["extremes"], "kind": np.where(table["y"], "a", "b")}
    path = tmp_path_factory.mktemp("labels") / "wide.parquet"
    pq.write_table(pa.table(columns | {name: table[name] for name in DESIGN.values()}), path, row_group_size=170)
    return path


@pytest.mark.parametrize(
    "options",
    [
        {"truth": ["a", "b"], "prob": "p_{}", "metrics": ["f1"]},
        pytest.param({"truth": ["a", "b"], "score": ["old_{}", "p_{}"], **DESIGN}, marks=pytest.mark.disk_only),
        pytest.param({"truth": "kind", "prob": "p_{}", "where": "site!=tiny"}, marks=pytest.mark.disk_only),
    ],
)
def test_labels_and_their_means_equal_those_from_memory(on_files, wide, options):
    expected = ff.evaluate(wide, **options).to_dict()
    assert "label-mean" in {it["method"] for it in expected["models"]["p_{}"]["metrics"].values()}
    assert differences(on_files(ff.evaluate, wide, **options).to_dict(), expected) == []
