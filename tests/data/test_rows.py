from fourfold.data.roles import ROLES, Field, Request, Treatment
from fourfold.data.rows import ColumnKey
from fourfold.io.arrays import open_arrays


def test_a_new_role_takes_one_declaration_and_is_sorted_with_the_scores(monkeypatch):
    monkeypatch.setitem(ROLES, "price", Treatment("floats", ("bad-weight",), for_metrics=True))
    request = Request((Field("y", "truth"), Field("s", "score"), Field("price", "price")))
    loaded = open_arrays(request, [[1, 0, 1], [0.2, 0.9, 0.5], [10, 20, 30]]).loaded()
    assert loaded.dataset.rank(0).scan(lambda _, rows: ColumnKey("price").of(rows).tolist()) == [[20, 30, 10]]


def test_rows_without_a_truth_stay_when_the_truth_is_partial():
    request = Request((Field("y", "truth"), Field("s", "score")), partial_truth=True)
    rows = open_arrays(request, [[1, None, 0], [0.2, 0.9, 0.5]]).loaded().dataset.in_memory()
    assert (rows.positive.tolist(), rows.only(0).labelled.tolist()) == ([True, False, False], [True, False, True])
