"""Many groups measured at once give what each gives alone, and what the intervals are told is true."""

from dataclasses import replace

import numpy as np
import pytest

from fourfold.core.groups import Groups, concatenated, pick
from fourfold.data.rows import ColumnKey, Rows
from fourfold.engines.memory import InMemory
from fourfold.metrics.catalogue import CATALOGUE
from fourfold.metrics.measuring import measure_metrics
from fourfold.metrics.names import find_metric
from fourfold.metrics.predictions import BANDS, Predictions

POINTS = ["recall@fpr=0.1", "precision@recall=0.8", "precision@top=5"]
METRICS = [
    *(each.at(each.parameter.example) if each.parameter else each for each in CATALOGUE.values()),
    *map(find_metric, POINTS),
]
METRICS = [each.given({"beta": 2.0, "prevalence": 0.1, "k": 3, "cost_fp": 1, "cost_fn": 4}) for each in METRICS]
SIZES = [1, 40, 2, 300, 30, 30, 30, 25, 1]


def awkward_groups(decimals, weighted):
    """Groups of one row, of one class, without overlap, with certainty and with weights far from the others'."""
    random, groups = np.random.default_rng(0), Groups.of_sizes(SIZES)
    prob = random.beta(2, 3, sum(SIZES)).round(decimals).clip(0.01, 0.99)
    positive, part = random.random(len(prob)) < prob, groups.slices()
    positive[part[4]], positive[part[5]], prob[part[6]][:3] = False, prob[part[5]] > 0.4, [0, 1, 1]
    weight = random.lognormal(size=len(prob)) * np.where(groups.numbers == 3, 1e30, 1.0) if weighted else None
    return Rows(positive, (prob,), weight, offsets=groups.offsets)


@np.errstate(all="ignore")
def measured(rows, metrics=METRICS):
    """Each metric's measurement, and each row's influence on it."""
    typical = np.ones(len(rows.groups)) if rows.weight is None else rows.groups.sum(rows.weight) / rows.groups.sizes
    model = Predictions(InMemory(rows), 0, 0.5, row_weights=np.array([typical, typical]), to_annotate=True)
    found, influences = measure_metrics(model, metrics), {}
    for name, each in found.items():
        if each.influence:
            influences[name] = rows.in_own_order(each.influence(rows))
        elif each.ranked_influence:
            annotated = model.ranked.annotate(lambda partition, own=each.ranked_influence: [own(partition)])
            influences[name] = annotated.rows.influences[0]
    return found, influences, model


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("decimals", [1, 12])
def test_each_group_has_the_values_reasons_and_influences_of_its_rows_alone(decimals, weighted):
    rows = awkward_groups(decimals, weighted)
    found, influences, model = measured(rows)
    for group, (own, part) in enumerate(zip(rows.each_group(), rows.groups.slices(), strict=True)):
        alone, own_influences, own_model = measured(own)
        assert model.distinct_scores[group] == len(np.unique(own.predictions[0]))
        np.testing.assert_allclose(model.weights_by_band()[..., group], own_model.weights_by_band()[..., 0], 1e-12)
        for name, each in found.items():
            np.testing.assert_allclose(each.value[group], alone[name].value[0], 1e-10, 1e-13, err_msg=name)
            assert each.why[group] == alone[name].why[0]
            if name in influences and np.isfinite(each.value[group]):
                noise = 1e-10 * np.abs(own_influences[name]).max() + 1e-15 / own_model.row_weights[0, 0]
                np.testing.assert_allclose(influences[name][part], own_influences[name], 0, noise, err_msg=name)


@pytest.mark.parametrize("name", ["roc_auc", "log_loss", "brier", "scaled_brier", "average_precision"])
@pytest.mark.parametrize("missed", [0, 1])
def test_a_lookalike_tells_how_rows_with_the_other_class_scores_move_the_value(name, missed):
    random, added = np.random.default_rng(1), 1e-3
    prob = random.beta(2, 3, 4000)
    rows = Rows(random.random(4000) < prob**2, (prob,), random.lognormal(0, 0.3, 4000))
    each = measured(rows, [CATALOGUE[name]])[0][name]
    like = rows[(rows.positives if missed else rows.negatives).at]
    like = replace(like, positive=~like.positive, weight=added * like.weight / like.weight.sum())
    more = rows.with_columns(map(np.append, rows.columns(), like.columns()))
    size = each.lookalike.share[missed] * rows.weight.sum()
    expected = (each.lookalike.target[missed] - each.value) * added / (size + added)
    moved = measured(more, [CATALOGUE[name]])[0][name].value - each.value
    if (name, missed) == ("average_precision", 0):
        # The precision at a negative's place is taken to be that of a random order, which only gets the sign right.
        assert moved < 0 and expected < 0
    else:
        np.testing.assert_allclose(moved, expected, 1e-4)


def test_the_bands_hold_every_row_by_its_mean_rank_in_the_two_classes():
    rows = awkward_groups(1, weighted=True).each_group()[1]
    score, expected = rows.predictions[0], np.zeros((2, BANDS, 2))
    for own, positive, weight in zip(score, rows.positive, rows.weight, strict=True):
        above = (score > own) + (score == own) / 2
        rank = sum(np.average(above[side], weights=rows.weight[side]) for side in (rows.positive, ~rows.positive)) / 2
        expected[:, int(rank * BANDS), int(not positive)] += 1, weight
    np.testing.assert_allclose(Predictions(InMemory(rows)).weights_by_band()[..., 0], expected)


def test_groups_divide_further_and_leave_out_the_numbers_that_no_row_has():
    random = np.random.default_rng(2)
    site, fold = random.choice([0, 1, 3], 200), random.integers(3, size=200)
    fold[site == 1] = 2
    dataset = InMemory(Rows(np.ones(200, bool), (), roles={"by": (site,), "fold": (fold,)}))
    ((sites, ((numbers, sizes),)),) = dataset.split(
        ColumnKey("by"), 4, lambda part: part.split(ColumnKey("fold"), 3, lambda each: each.rows.groups.sizes)
    )
    found = dict(zip(zip(sites[numbers // 3], numbers % 3, strict=True), sizes, strict=True))
    assert found == {key: np.sum((site == key[0]) & (fold == key[1])) for key in {*zip(site, fold, strict=True)}}


def test_picking_groups_undoes_concatenating_them():
    one, other = ({"name": "a", "sums": (np.full((4, size), size), None)} for size in (2, 3))
    picked = pick(concatenated([one, other]), slice(2, None))
    assert (picked["name"], picked["sums"][0].tolist(), picked["sums"][1]) == ("a", other["sums"][0].tolist(), None)


def test_a_block_without_rows_has_no_influences():
    """A share of the clusters may leave a block empty."""
    rows = awkward_groups(12, weighted=True).each_group()[3]
    found = measured(rows, [each for each in METRICS if not each.absolute])[0]
    assert {len(each.influence(rows[:0])) for each in found.values() if each.influence} == {0}
