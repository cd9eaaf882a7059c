import pytest
from support.engines import differences

import fourfold as ff


@pytest.mark.disk_only
@pytest.mark.parametrize(
    "options",
    [
        {"score": "extremes", "cost_fp": 1, "cost_fn": 2},
        {"score": "p", "require": ["precision>=0.6", "f1>=0.4"], "sample_weight": "w", "count": "n"},
        {"score": "huge", "require": "recall>=0.3", "cluster": "patient"},
        {"score": "p", "cost_fp": 1, "cost_fn": "w", "count": "n", "prevalence": 0.3},
    ],
    ids=["ties that fill partitions", "weights and counts", "clusters", "costs by row"],
)
def test_a_chosen_threshold_equals_the_one_from_memory(on_table, table, options):
    options = {"truth": "y", "resamples": 0, **options}
    expected, found = ff.choose_threshold(table, **options), on_table(ff.choose_threshold, **options)
    assert expected.threshold is not None
    assert differences(found.to_dict(), expected.to_dict()) == []
    objective = expected.to_dict()["objective"]
    assert found._profile.values(objective) == pytest.approx(expected._profile.values(objective))
