import io
import logging
import math
import re

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from sklearn import metrics as sk
from support.evaluations import AWKWARD, HOSTILE, awkward, hostile, sample

import fourfold as ff
from fourfold import plot
from fourfold.render.figures.canvas import GREY, INK

TRUTH, PROB, NOISY = sample(300)


@pytest.fixture(scope="module")
def two():
    return ff.evaluate(truth=TRUTH, prob={"old": NOISY, "new": PROB}, by=np.arange(300) // 145)


def drawn(function, result, **options):
    return function(result, ax=Figure().add_subplot(), **options)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def table_at(truth, score, threshold, weight=None):
    (tn, fp), (fn, tp) = sk.confusion_matrix(truth, score >= threshold, sample_weight=weight)
    return tp, fp, fn, tn


def test_roc_is_the_full_curve_with_its_auc_and_operating_point(two):
    ax = drawn(plot.roc, two, model="new")
    curve, point, chance = (line.get_xydata() for line in ax.lines)
    fpr, tpr, _ = sk.roc_curve(TRUTH, PROB, drop_intermediate=False)
    tp, fp, fn, tn = table_at(TRUTH, PROB, 0.5)
    assert curve == pytest.approx(np.column_stack([fpr, tpr]))
    assert point[0] == pytest.approx([fp / (fp + tn), tp / (tp + fn)])
    assert chance.tolist() == [[0, 0], [1, 1]]
    assert legend(ax)[0].startswith(f"new: AUC {sk.roc_auc_score(TRUTH, PROB):.3f} [")


def test_models_differ_by_more_than_colour_and_keep_their_style_when_drawn_alone(two):
    new, new_point, old, old_point, _ = drawn(plot.roc, two).lines
    assert old.get_linestyle() != new.get_linestyle() and old_point.get_marker() != new_point.get_marker()
    assert drawn(plot.roc, two, model="old").lines[0].get_color() == old.get_color() != new.get_color()


def test_the_area_under_the_drawn_steps_is_the_average_precision(two):
    curve, _, baseline = drawn(plot.precision_recall, two, model="old").lines
    x, y = curve.get_path().vertices.T
    assert np.trapezoid(y, x) == pytest.approx(sk.average_precision_score(TRUTH, NOISY))
    assert baseline.get_ydata()[0] == pytest.approx(TRUTH.mean())


def test_metrics_against_threshold_are_exact_at_every_point(two):
    x, y = drawn(plot.thresholds, two, model="new", metrics=["PPV"]).lines[0].get_xydata().T
    assert y == pytest.approx([TRUTH[threshold <= PROB].mean() for threshold in x])


@pytest.mark.parametrize("kind", ["prob", "score"])
@pytest.mark.parametrize("n", [120, 20_000])
def test_each_bar_holds_exactly_the_weight_between_its_edges(kind, n):
    truth, prob, weight = sample(n)
    score = prob if kind == "prob" else np.log(prob)
    ax = drawn(plot.scores, ff.evaluate(truth=truth, sample_weight=weight, **{kind: score}))
    for bars, rows in zip(ax.patches, (truth, ~truth), strict=True):
        density, edges, _ = bars.get_data()
        total_weight, _ = np.histogram(score[rows], edges, weights=weight[rows])
        assert density * np.diff(edges) == pytest.approx(total_weight / weight[rows].sum())
        assert total_weight.sum() > 0.99 * weight[rows].sum()


def test_rows_beyond_the_axis_are_owned_up_to():
    ax = drawn(plot.scores, ff.evaluate(truth=[1, 1, 1, 1, 0, 0], score=[math.inf, 3, 2, 1, 2, 0]))
    assert legend(ax) == ["Positive (1), 25% beyond the axis", "Negative (0)"]


def test_integers_too_large_for_floats_stay_apart():
    ax = drawn(plot.thresholds, awkward("huge-integers"))
    assert len(set(ax.lines[0].get_xdata())) == 80 and "percentile" in ax.get_xlabel()


def test_reliability_groups_are_equal_shares_of_the_sorted_rows(two):
    x, y = drawn(plot.reliability, two, model="new").lines[1].get_xydata().T
    groups = np.argsort(PROB).reshape(10, 30)
    assert x == pytest.approx(PROB[groups].mean(axis=1))
    assert y == pytest.approx(TRUTH[groups].mean(axis=1))


def test_the_decision_curve_is_exact_on_a_thinned_sweep():
    truth, prob, weight = sample(20_000)
    prob = prob.round(3).astype(np.float32)
    model, everyone, _ = drawn(plot.decision_curve, ff.evaluate(truth=truth, prob=prob, sample_weight=weight)).lines
    for line, score in ((model, prob), (everyone, np.ones(len(prob)))):
        gains = [(score >= risk) * np.where(truth, 1, -risk / (1 - risk)) for risk in line.get_xdata().tolist()]
        assert line.get_ydata() == pytest.approx(np.average(gains, axis=1, weights=weight))


def test_predictions_sit_on_the_penalty_curve():
    ax = drawn(plot.log_loss, ff.evaluate(truth=[1, 1, 0, 0], prob=[0.9, 0.5, 0.8, 1.0]))
    positives, negatives = (marks.get_offsets().data for marks in ax.collections if len(marks.get_offsets()))
    assert positives == pytest.approx(np.array([[0.5, 0.693], [0.9, 0.105]]), abs=1e-3)
    assert negatives == pytest.approx(np.array([[0.2, 1.609]]), abs=1e-3)
    assert "Infinite: 1 row at probability 0" in legend(ax)


def test_the_confusion_matrix_fills_the_numerator_and_outlines_the_denominator():
    ax = drawn(plot.confusion, ff.evaluate(ff.Confusion(tp=10, fp=2, fn=4, tn=7)), metric="適合率")
    counts = [text for text in ax.texts if text.get_text().isdigit()]
    cell = {
        int(text.get_text()): next(box for box in ax.patches if box.get_bbox().contains(*text.get_position()))
        for text in counts
    }
    assert {count for count, box in cell.items() if box.get_edgecolor()[3]} == {10, 2}
    assert cell[10].get_facecolor() != cell[2].get_facecolor() == cell[7].get_facecolor()
    assert cell[10].get_y() == cell[4].get_y() and ax.get_ylabel() == "Truth"
    assert ax.get_title().endswith("= 0.833")


def test_the_forest_plot_keeps_and_flags_a_small_segment(two):
    ax = drawn(plot.segments, two, model="new", metric="accuracy")
    points = [line for line in ax.lines if line.get_marker() != "None"]
    right = (PROB >= 0.5) == TRUTH
    expected = [right.mean(), right[:145].mean(), right[145:290].mean(), right[290:].mean()]
    assert [point.get_xdata()[0] for point in points] == pytest.approx(expected)
    assert [point.get_markerfacecolor() == "white" for point in points] == [False, False, False, True]
    assert ax.get_yticklabels()[-1].get_text() == "2 (n = 10)"


def test_names_stay_text_and_stay_in_the_legend(tmp_path):
    result = hostile(tmp_path)
    names = {label.split(":")[0] for label in legend(drawn(plot.roc, result))[:3]}
    assert names == {HOSTILE[i] for i in (3, 0, 2)}
    saved = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        drawn(plot.segments, result).figure.savefig(saved, format="svg")
    texts = re.findall(r">([^<]+)</text>", saved.getvalue())
    assert {"$a_b$", "$a_b$ (n = 40)", "$\\frac{$ (n = 40)", "&lt;b&gt;x&lt;/b&gt;"} <= set(texts)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("lang", "format"), [("en", "png"), ("ja", "pdf")])
def test_japanese_has_glyphs_when_saved_later_and_the_users_settings_are_untouched(lang, format, caplog):
    result = ff.evaluate(truth=np.where(TRUTH, "疾病あり", "疾病なし"), pos_label="疾病あり", prob={"新型": PROB})
    with mpl.rc_context({"font.family": "DejaVu Sans"}), caplog.at_level(logging.WARNING):
        before = dict.copy(mpl.rcParams)
        figure = Figure()
        for function, ax in zip((plot.confusion, plot.scores), figure.subplots(2), strict=True):
            assert function(result, lang=lang, ax=ax) is ax
        assert dict.copy(mpl.rcParams) == before
    figure.savefig(io.BytesIO(), format=format)
    assert caplog.records == []


def test_without_axes_a_new_figure_is_made_but_not_for_a_refusal(two):
    before = plt.get_fignums()
    with pytest.raises(ff.InputError):
        plot.scores(two)
    assert plt.get_fignums() == before
    figure = plot.roc(two).figure
    assert plt.get_fignums() == [*before, figure.number]
    plt.close(figure)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_data_gives_a_figure_with_finite_axes_or_a_refusal(name):
    result, limits = awkward(name), []
    model = next(iter(result.to_dict()["models"]))
    for function in plot.__all__:
        try:
            limits.append(drawn(getattr(plot, function), result, model=model).axis())
        except ff.InputError:
            continue
    assert limits and np.isfinite(limits).all()


@pytest.mark.parametrize(
    ("function", "data", "options", "remedy"),
    [
        (plot.roc, "labels", {}, "score or prob"),
        (plot.roc, "no-positives", {}, "both classes"),
        (plot.roc, "one-metric", {}, "include roc_auc"),
        (plot.reliability, "infinite", {}, "as prob"),
        (plot.confusion, "infinite", {}, "Pass threshold"),
        (plot.confusion, "labels", {"metric": "auc"}, "such as precision"),
        (plot.confusion, "labels", {"metric": "fbeta"}, "Pass beta"),
        (plot.confusion, "labels", {"lang": "fr"}, "ja"),
        (plot.confusion, "one-metric", {}, "model="),
        (plot.confusion, "one-metric", {"model": "c"}, "a, b"),
        (plot.segments, "labels", {}, "Pass by"),
        (plot.segments, "one-metric", {"by": "site"}, "Choose from"),
        (plot.segments, "one-metric", {"metric": "f1"}, "Choose from: recall"),
    ],
)
def test_a_figure_that_the_data_cannot_give_says_what_to_pass(function, data, options, remedy):
    with pytest.raises(ff.InputError, match=remedy):
        drawn(function, awkward(data), **options)


def test_arrays_are_refused_with_the_call_to_make():
    with pytest.raises(ff.InputError, match=r"fourfold\.evaluate"):
        plot.roc(TRUTH)


def test_the_best_of_many_models_come_first_and_the_rest_have_no_name():
    noise = np.random.default_rng(0).normal(size=300)
    result = ff.evaluate(truth=TRUTH, score={f"m{size}": PROB + size * noise / 8 for size in range(8, -1, -1)})
    names = [label.split(":")[0] for label in legend(drawn(plot.gains, result))]
    assert names[:7] == ["m0", "m1", "m2", "m3", "m4", "m5", "Other models"]


def test_long_names_that_differ_in_the_middle_stay_apart_within_a_journals_column():
    names = [f"gradient_boosting_with_all_features_depth_{depth}_trained_on_every_site_until_march" for depth in (4, 8)]
    ax = plot.roc(ff.evaluate(truth=TRUTH, prob=dict(zip(names, (PROB, NOISY), strict=True))))
    ax.figure.draw_without_rendering()
    first, second = (label.replace("\n", "") for label in legend(ax)[:2])
    assert "depth_4" in first and "depth_8" in second
    assert ax.figure.get_figwidth() <= 3.6 and ax.get_legend().get_window_extent().x1 <= ax.figure.bbox.x1
    plt.close(ax.figure)


@pytest.mark.parametrize("function", [plot.reliability, plot.scores, plot.thresholds])
def test_at_one_percent_prevalence_the_middle_half_of_the_rows_spreads_out(function):
    rng = np.random.default_rng(0)
    prob = 1 / (1 + np.exp(rng.normal(5.5, 1.4, 10_000)))
    ax = drawn(function, ff.evaluate(truth=rng.random(10_000) < prob, prob=prob))
    left, low, high, right = ax.xaxis.get_transform().transform(
        np.insert(ax.get_xlim(), 1, np.quantile(prob, [0.25, 0.75]))
    )
    assert (high - low) / (right - left) > 0.15


def test_a_logarithmic_roc_curve_keeps_the_straight_line_through_a_tie():
    ax = drawn(plot.roc, ff.evaluate(truth=[1, 1, 0, 0], score=[2, 1, 1, 0], count=[50, 50, 500, 500]), log=True)
    x, y = ax.lines[0].get_xydata().T
    assert ax.get_xscale() == "symlog" and np.count_nonzero((x > 0) & (x < 0.5)) > 20
    assert y[x > 0] == pytest.approx(np.minimum(0.5 + x[x > 0], 1))


def test_the_decision_curve_ends_soon_after_the_model_stops_being_useful():
    ax = drawn(plot.decision_curve, ff.evaluate(truth=TRUTH, prob=PROB / 20, prevalence=0.01))
    assert 0.02 <= ax.get_xlim()[1] < 0.07 and ax.get_ylim()[1] == pytest.approx(0.01, rel=0.1)


def test_a_falling_marker_is_drawn_in_its_own_units():
    marker = 100 - 50 * PROB
    result = ff.evaluate(truth=TRUTH, score={"hb": marker}, lower="hb", threshold=80)
    ax = drawn(plot.thresholds, result, metrics=["recall"])
    x, y = ax.lines[0].get_xydata().T
    assert y == pytest.approx([(marker[TRUTH] <= threshold).mean() for threshold in x])
    assert ax.lines[1].get_xdata()[0] == 80 and "≤ 80" in legend(ax)[1]
    bins = result.curve("scores")
    assert bins["positives"] == pytest.approx(
        np.histogram(marker[TRUTH], [*bins["start"], bins["end"][-1]])[0] / TRUTH.sum()
    )


def test_grades_have_a_bar_each_under_their_own_names():
    grades = np.array(["low", "medium", "high"])[(PROB * 3).astype(int)]
    result = ff.evaluate(truth=TRUTH, score=grades, order=["low", "medium", "high"], threshold="high")
    ax = drawn(plot.scores, result)
    names = [label.get_text() for label in ax.get_xticklabels()]
    assert names == ["low", "medium", "high"] and ax.lines[0].get_xdata()[0] == 1.5
    assert ax.patches[0].get_data().values == pytest.approx([np.mean(grades[TRUTH] == name) for name in names])
    assert result.curve("thresholds")["threshold"].tolist() == names[::-1]


def test_a_time_axis_is_a_line_with_a_band_that_breaks_where_a_period_has_no_rows():
    days = np.repeat(["2024-11-05", "2024-12-31", "2025-02-01", "2025-03-09", None], 60)
    table = pa.table({"y": TRUTH, "p": PROB, "day": days})
    result = ff.evaluate(table, truth="y", prob="p", by="day:month")
    ax = drawn(plot.segments, result, metric="accuracy")
    x, y = ax.lines[0].get_xydata().T
    assert x - x[0] == pytest.approx([0, 1, math.nan, 3, 4], nan_ok=True)
    assert y[[0, 1, 3, 4]] == pytest.approx(((PROB >= 0.5) == TRUTH)[:240].reshape(4, 60).mean(axis=1))
    assert len(ax.collections[0].get_paths()) == 2 and "Not drawn: 60 rows without a date" in legend(ax)


def colours(ax):
    marks = [mpl.colors.to_hex(line.get_color()) for line in ax.lines]
    marks += [mpl.colors.to_hex(patch.get_edgecolor()) for patch in ax.patches]
    return {*marks, *(mpl.colors.to_hex(edge) for each in ax.collections for edge in each.get_edgecolor())}


@pytest.mark.parametrize("name", sorted(set(plot.__all__) - {"confusion"}))
def test_two_results_on_one_axes_differ_in_colour_and_are_both_named_and_in_view(name):
    first, second = (ff.evaluate(truth=TRUTH, prob={"m": it}, by=np.arange(300) // 150) for it in (PROB, NOISY / 9))
    draw, ax = getattr(plot, name), Figure().add_subplot()
    ax.plot([], [], color="black", label="mine")
    alone, view = colours(draw(first, ax=ax)), ax.viewLim.frozen()
    both = colours(draw(second, ax=ax))
    assert both - alone and alone - both <= {GREY, INK}  # A baseline takes the colour of its own result.
    assert {"mine", "m", "m (2)"} <= {text.partition(":")[0] for text in legend(ax)}
    assert all(ax.viewLim.contains(*corner) for corner in view.corners())
    ax.clear()
    assert colours(draw(first, ax=ax)) <= alone and not any("(2)" in text for text in legend(ax))


@pytest.mark.parametrize("name", plot.__all__)
def test_a_colour_and_a_label_can_be_given(name, two):
    ax = drawn(getattr(plot, name), two, model="new", color="#123456", label="held out")
    faces = {mpl.colors.to_hex(patch.get_facecolor()) for patch in ax.patches}
    assert "#123456" in colours(ax) | faces and "#0072b2" not in colours(ax) | faces
    assert "held out" in ax.get_title() + " ".join(legend(ax) if ax.get_legend() else ())
    with pytest.raises(ff.InputError, match="no colour"):
        drawn(getattr(plot, name), two, model="new", color="reddish")


def test_a_label_for_several_models_goes_before_their_names(two):
    assert legend(drawn(plot.gains, two, label="test"))[:2] == ["test: new", "test: old"]


def test_on_a_logarithmic_axis_every_model_s_bins_are_logarithmic():
    ax = drawn(plot.reliability, ff.evaluate(truth=TRUTH, prob={"crowded": PROB**12, "spread": PROB}))
    assert ax.get_xscale() == "symlog" and len(ax.patches) == 2
    for bars in ax.patches:
        edges = bars.get_data().edges
        steps = np.diff(np.log(edges[edges >= ax.xaxis.get_transform().linthresh]))
        assert len(steps) > 10 and steps == pytest.approx(steps[0])


def test_what_holds_for_one_of_two_results_is_not_said_of_both():
    ax = drawn(plot.decision_curve, ff.evaluate(truth=TRUTH, prob=PROB, prevalence=0.01), label="a")
    assert ax.get_title() == "Where 1.0% are positive"
    plot.decision_curve(ff.evaluate(truth=TRUTH, prob=PROB), ax=ax, label="b")
    assert not ax.get_title()
    assert {"Where 1.0% are positive: a", "b", "a: Flag everyone", "b: Flag everyone"} <= set(legend(ax))
