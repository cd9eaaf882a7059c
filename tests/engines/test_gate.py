from support.engines import differences

import fourfold as ff


def test_a_gate_equals_the_one_from_memory(on_table, table, engine):
    options = {
        "truth": "y",
        "score": ["p", "extremes"],
        "threshold": 0.5,
        "baseline": "p",
        "require": ["recall>=0.5", "average_precision>=baseline-0.05"],
        "sample_weight": "w",
        "cluster": "patient",
        # Each large segment takes dozens of Spark jobs, and the reports cover that.
        "by": "site" if engine == "duckdb" else None,
    }
    expected = ff.gate(table, **options).to_dict()
    assert len(expected["checks"]) >= (3 if options["by"] else 2)
    assert differences(on_table(ff.gate, **options).to_dict(), expected) == []
