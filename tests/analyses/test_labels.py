"""Several labels: each is judged as it would be alone, and their mean allows for the rows that they share."""

import io
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit
from sklearn.metrics import f1_score, roc_auc_score
from support.command import as_json, printed, refused, run
from support.engines import differences

import fourfold as ff
from fourfold.analyses.methods import methods_paragraph

LABELS = ["toxic", "threat", "spam"]
WIDE = {"truth": LABELS, "prob": "p_{}"}
FLAGS = [*(word for label in LABELS for word in ("--truth", label)), "--prob", "p_{}"]
FEW = ["roc_auc", "f1", "brier"]


def comments(n=600, seed=0):
    """The labels go together, and threat is the hardest. Spam lacks a truth in every fifth row."""
    random = np.random.default_rng(seed)
    common, luck = random.normal(size=n), random.random(n)
    frame = pd.DataFrame({"id": np.arange(n), "user": np.arange(n) // 4, "site": random.choice(["east", "west"], n)})
    for label, spread in zip(LABELS, (2.0, 1.0, 3.0), strict=True):
        logit = spread * (0.9 * common + 0.4 * random.normal(size=n)) - 1
        frame[label], frame[f"p_{label}"] = (luck < expit(logit)) * 1, expit(logit)
        frame[f"old_{label}"] = expit(logit + random.normal(0, 1.5, n))
    return frame.assign(spam=frame.spam.where(frame.id % 5 > 0), w=random.uniform(0.5, 3, n), n=1 + frame.id % 3)


def animals(n=450):
    random = np.random.default_rng(1)
    prob, names = random.dirichlet([1, 1, 1], n), np.array(["cat", "dog", "fox"])
    kind = names[(random.random((n, 1)) > prob.cumsum(axis=1)).sum(axis=1)]
    return pd.DataFrame(prob, columns=[f"p_{it}" for it in names]).assign(kind=kind, guess=names[prob.argmax(axis=1)])


ROWS, ANIMALS = comments(), animals()
DESIGNS = [{}, {"sample_weight": "w", "cluster": "user"}, {"count": "n"}]


def codes(result):
    return {finding.code: finding.message for finding in result.findings}


@pytest.mark.parametrize("design", DESIGNS, ids=str)
def test_each_label_gets_the_report_that_it_would_get_alone(design):
    found = ff.evaluate(ROWS, **WIDE, by="site", threshold={"p_toxic": 0.3}, **design).to_dict()
    for label in LABELS:
        options = {"truth": label, "prob": {"p_{}": f"p_{label}"}, "threshold": 0.3 if label == "toxic" else None}
        alone = ff.evaluate(ROWS, **options, by="site", drop_missing=True, **design).to_dict()
        assert differences(found["segments"]["label"][label]["models"], alone["models"]) == []
        assert found["segments"]["label"][label]["data"]["n"] == alone["data"]["n"]
        assert differences(found["segments"]["label+site"][f"{label}+east"], alone["segments"]["site"]["east"]) == []
    for name, mean in found["models"]["p_{}"]["metrics"].items():
        each = [it["models"]["p_{}"]["metrics"][name]["value"] for it in found["segments"]["label"].values()]
        assert mean["value"] == approx(np.mean(each)) and mean["low"] < mean["value"] < mean["high"]


def jackknife_width(rows, statistic, units):
    columns = {name: column.to_numpy() for name, column in rows.items()}
    others = (columns[units] != it for it in rows[units].unique())
    values = np.array([statistic({name: column[kept] for name, column in columns.items()}) for kept in others])
    return 3.92 * values.std() * (len(values) - 1) ** 0.5


def mean_of(metric, pattern="p_{}"):
    def of_label(rows, label):
        y, p, w = (rows[name][np.isfinite(rows[label])] for name in (label, pattern.format(label), "w"))
        return ff.metric(metric, y, p >= 0.5 if metric == "f1" else p, sample_weight=w)

    return lambda rows: np.mean([of_label(rows, label) for label in LABELS])


@pytest.mark.parametrize("metric", FEW)
def test_the_mean_is_as_wide_as_the_jackknife_of_whole_clusters_says(metric):
    rows = comments(1800).assign(user=lambda it: it.id // 30)
    options = {"metrics": [metric], "sample_weight": "w", "cluster": "user", "by": "site"}
    found = ff.evaluate(rows, truth=LABELS, prob=["old_{}", "p_{}"], **options)
    own, old = mean_of(metric), mean_of(metric, "old_{}")
    whole, east = (found.metric(metric, "p_{}", segment=it) for it in (None, ("site", "east")))
    (lead,) = found.to_dict()["comparisons"]
    for width, part, statistic in (
        (whole.high - whole.low, rows, own),
        (east.high - east.low, rows[rows.site == "east"], own),
        (lead["high"] - lead["low"], rows, lambda it: own(it) - old(it)),
    ):
        assert 0.95 < width / jackknife_width(part, statistic, "user") < 1.35


def width(result, name="roc_auc"):
    return result.metric(name).high - result.metric(name).low


def test_copies_are_worth_one_label_and_independent_labels_their_number():
    y, p = ROWS.toxic.to_numpy(), ROWS.p_toxic.to_numpy()
    order = np.random.default_rng(0).permuted(np.tile(np.arange(len(y)), (9, 1)), axis=1).T
    one, copies = ff.evaluate(truth=y, prob=p), ff.evaluate(truth=np.c_[y, y, y], prob=np.c_[p, p, p])
    for name in FEW:
        assert width(copies, name) == approx(width(one, name), rel=0.03)
        assert width(ff.evaluate(truth=y[order], prob=p[order], metrics=[name]), name) == approx(
            width(one, name) / 3, rel=0.15
        )


def test_the_mean_of_many_rare_labels_allows_for_the_bias_of_each():
    """Of a useless model, average precision and KS are too high in every label, so their noise is no guide."""
    random = np.random.default_rng(0)
    truth = random.permuted(np.tile(np.arange(200) < 10, (60, 1)), axis=1).T
    found = ff.evaluate(truth=truth, score=random.random(truth.shape), metrics=["average_precision", "ks"])
    precision, ks = found.metric("average_precision"), found.metric("ks")
    assert precision.value > 0.065 and precision.low < 0.05
    assert ks.value > 0.2 and ks.low < 0.05


def test_the_allowance_for_average_precision_is_its_bias_and_grows_as_the_ranking_worsens():
    """Against the mean of many small studies, less the value of all their rows together."""
    random = np.random.default_rng(0)
    signal, noise = random.normal(size=(2, 300_000))
    truth, by = random.random(len(signal)) < expit(2 * signal - 4), np.arange(len(signal)) // 300
    allowances = []
    for score in signal, signal + noise / 2:
        found = ff.evaluate(truth=truth, score=score, by=by, metrics=["average_precision"])._outcome
        (segments,), whole = found.segments.values(), found.models[0].metrics["average_precision"].value
        bias = np.nanmean(segments.estimates["model"]["average_precision"].value) - whole
        few = (
            ff.evaluate(truth=truth[by == at], score=score[by == at], metrics=["average_precision"]) for at in range(40)
        )
        allowances.append(
            np.mean([it._outcome.models[0].statistics["average_precision"].lookalike.own_hits for it in few])
        )
        assert allowances[-1] == approx(bias, rel=0.3)
    assert allowances[0] < allowances[1]


@pytest.mark.parametrize(("metric", "weakest"), [("roc_auc", "threat"), ("log_loss", "threat"), ("fnr", "threat")])
def test_the_weakest_label_comes_first(metric, weakest):
    found = ff.evaluate(ROWS, **WIDE, metrics=[metric])
    assert next(iter(found.to_dict()["segments"]["label"])) == weakest
    assert f"weakest label is {weakest}" in str(found)


def test_a_missing_truth_drops_the_row_for_that_label_alone_and_a_missing_prediction_needs_leave():
    rows = ROWS.assign(p_spam=ROWS.p_spam.where(ROWS.spam.notna()), p_toxic=ROWS.p_toxic.where(ROWS.id > 9))
    with pytest.raises(ff.InputError, match=r"Label toxic: .*p_toxic"):
        ff.evaluate(rows, **WIDE)
    rows.loc[0, "threat"] = None
    found = ff.evaluate(rows, **WIDE, metrics=FEW, drop_missing=True).to_dict()
    sizes = {label: it["data"]["n"] for label, it in found["segments"]["label"].items()}
    assert (sizes, found["data"]["n"]) == ({"toxic": 590, "threat": 599, "spam": 480}, 599)


def test_every_labels_missing_truths_are_counted_and_the_finding_quotes_the_label_that_lost_most():
    found = ff.evaluate(ROWS.assign(toxic=ROWS.toxic.where(ROWS.id % 4 > 0)), **WIDE, metrics=FEW)
    assert found.to_dict()["data"]["missing"].items() >= {"toxic": 150, "threat": 0, "spam": 120}.items()
    assert codes(found)["rows-dropped"].startswith("Label toxic: 150 rows")
    found = ff.evaluate(ROWS.assign(toxic=ROWS.toxic.where(ROWS.id > 0)), **WIDE, metrics=FEW)
    assert codes(found)["rows-dropped"].startswith("Label spam: 120 rows")


def test_the_edges_of_quantiles_are_the_same_for_every_label():
    found = ff.evaluate(ROWS.assign(spam=ROWS.spam.where(ROWS.w < 1.5)), **WIDE, metrics=FEW, by="w:q2").to_dict()
    lower, upper = found["segments"]["w:q2"]
    assert {name for name in found["segments"]["label+w:q2"] if name.startswith("spam")} == {f"spam+{lower}"}
    assert "Label spam: It has no rows" in found["segments"]["w:q2"][upper]["models"]["p_{}"]["metrics"]["f1"]["reason"]


def test_arrays_frames_and_lists_give_the_same_means():
    truth, prob = ROWS[LABELS], ROWS[[f"p_{it}" for it in LABELS]]
    expected = ff.evaluate(ROWS, **WIDE, metrics=FEW).metric("roc_auc")
    for given, label in (
        ({"truth": truth.to_numpy(), "prob": prob.to_numpy()}, "1"),
        ({"truth": truth.to_numpy().tolist(), "prob": prob.to_numpy().tolist()}, "1"),
        ({"data": ROWS, "truth": truth.columns, "prob": "p_{}"}, "threat"),
        ({"truth": truth, "prob": prob[prob.columns[::-1]]}, "threat"),
        (
            {"data": ROWS.add_prefix("y_").join(prob), "truth": {it: f"y_{it}" for it in LABELS}, "prob": "p_{}"},
            "threat",
        ),
    ):
        found = ff.evaluate(**given, metrics=FEW)
        assert (found.metric("roc_auc").value, width(found)) == approx((expected.value, expected.high - expected.low))
        assert found.metric("roc_auc", segment=("label", label)).value == approx(
            roc_auc_score(ROWS.threat, ROWS.p_threat)
        )


def test_each_class_is_judged_against_the_rest_also_from_a_pipe(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(ANIMALS.to_csv(index=False).encode())))
    models = as_json("report", "-", "--truth", "kind", "--prob", "p_{}", "--pred", "guess")["models"]
    auc = roc_auc_score(ANIMALS.kind, ANIMALS.filter(like="p_"), multi_class="ovr")
    assert models["p_{}"]["metrics"]["roc_auc"]["value"] == approx(auc)
    assert models["guess"]["metrics"]["f1"]["value"] == approx(f1_score(ANIMALS.kind, ANIMALS.guess, average="macro"))


def test_numbered_classes_reach_into_a_list_and_flags_stay_flags():
    number = ANIMALS.kind.map({"cat": 0, "dog": 1, "fox": 2})
    flags = {f"is_{at}": (ANIMALS.guess == name) * 1 for at, name in enumerate(["cat", "dog", "fox"])}
    rows = ANIMALS.assign(number=number, probs=ANIMALS.filter(like="p_").to_numpy().tolist(), **flags)
    found = ff.evaluate(rows, truth="number", prob="probs[{}]", pred="is_{}", metrics=FEW)
    assert found.metric("roc_auc", "probs[{}]", segment=("label", 0)).value == approx(
        roc_auc_score(number == 0, rows.p_cat)
    )
    assert found.metric("f1", "is_{}").value == approx(f1_score(rows.kind, rows.guess, average="macro"))


def test_a_column_that_is_called_like_a_pattern_is_that_column():
    found = ff.evaluate({"y": ROWS.toxic, "p_{}": ROWS.p_toxic}, truth="y", prob="p_{}", metrics=FEW)
    assert found.metric("roc_auc").value == approx(roc_auc_score(ROWS.toxic, ROWS.p_toxic))


def test_truths_in_a_joined_file_that_lists_only_the_reported_rows(tmp_path):
    rows = ROWS.fillna(0)
    rows.filter(regex="^id|^p_").to_csv(tmp_path / "scores.csv", index=False)
    rows[rows[LABELS].any(axis=1)][["id", *LABELS]].to_csv(tmp_path / "reports.csv", index=False)
    joined = ff.evaluate(tmp_path / "scores.csv", join=tmp_path / "reports.csv", id="id", unmatched=0, **WIDE)
    assert differences(joined.to_dict()["models"], ff.evaluate(rows, **WIDE).to_dict()["models"]) == []


def test_two_models_are_compared_on_the_mean_and_on_each_label():
    found = ff.compare(ROWS, truth=LABELS, prob=["old_{}", "p_{}"], metrics=["roc_auc"]).to_dict()
    (mean,), each = found["comparisons"], [it["comparisons"][0] for it in found["segments"]["label"].values()]
    assert (mean["verdict"], mean["value"]) == ("better", approx(np.mean([it["value"] for it in each])))
    assert min(it["p_adjusted"] for it in each) == approx(3 * min(it["p_value"] for it in each))
    twins = ff.compare(ROWS, truth=LABELS, prob={"one": "p_{}", "other": "p_{}"}, metrics=FEW).to_dict()
    assert {it["verdict"] for it in twins["comparisons"]} == {"same"}


def test_one_weak_label_fails_the_gate_although_the_mean_would_pass(tmp_path):
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    rows = ROWS.assign(p_threat=ROWS.old_threat)
    assert ff.evaluate(rows, **WIDE, metrics=FEW).metric("roc_auc").low > 0.75
    found = ff.gate(rows, **WIDE, require="roc_auc>=0.75").to_dict()
    verdicts = {(it["by"], it["segment"]): it["verdict"] for it in found["checks"]}
    assert verdicts == {("label", "threat"): "fail", ("label", "toxic"): "pass", ("label", "spam"): "pass"}
    assert run("gate", tmp_path / "rows.csv", *FLAGS, "--require", "roc_auc>=0.6").status == 0


def test_the_gate_checks_each_label_in_each_segment_and_across_them():
    rows = ROWS.assign(p_spam=ROWS.p_spam.where(ROWS.site == "east", 1 - ROWS.p_spam))
    checks = ff.gate(rows, **WIDE, by="site", require=["roc_auc>=0.5", "gap(roc_auc)<=0.3"]).to_dict()["checks"]
    failed = {(it["by"], it["segment"]) for it in checks if it["verdict"] == "fail"}
    assert failed == {("label+site", "spam+west"), ("site (label=spam)", None)}


def test_a_label_without_positives_is_named_and_never_passed():
    rows = ROWS.assign(threat=0)
    report, gate = ff.evaluate(rows, **WIDE), ff.gate(rows, **WIDE, require="specificity>=0.5")
    assert np.isnan(report.metric("roc_auc").value) and "Label threat" in report.metric("roc_auc").reason
    assert gate.verdict == "inconclusive"
    choice = ff.choose_threshold(rows, **WIDE, resamples=0)
    assert choice.thresholds["p_threat"] is None and choice.thresholds["p_toxic"] > 0
    assert all("threat" in codes(it)["label-without-positives"] for it in (report, gate, choice))


def test_a_class_that_has_a_column_but_no_rows_is_named_and_never_passed_unless_a_rule_left_it_out():
    options = {"truth": "kind", "prob": "p_{}", "require": "roc_auc>=0.6"}
    gate = ff.gate(ANIMALS[ANIMALS.kind != "fox"], **options)
    assert gate.verdict == "inconclusive" and "fox" in codes(gate)["label-without-positives"]
    assert ff.gate(ANIMALS, **options, where="kind!=fox").verdict == "pass"
    assert ff.gate(ANIMALS.assign(kind_of=ANIMALS.kind), **options, where="kind_of!=fox").verdict == "inconclusive"


def test_the_accuracy_of_classes_against_the_rest_is_not_passed_off_as_that_of_the_model():
    classes = {"data": ANIMALS, "truth": "kind", "prob": "p_{}"}
    for result in ff.evaluate(**classes, metrics=["accuracy"]), ff.gate(**classes, require="log_loss<=0.9"):
        assert "against-the-rest" in codes(result) and "multi-class" in str(result)
    with pytest.raises(ff.InputError, match="the gate does not take it"):
        ff.gate(**classes, require="accuracy>=0.6")
    two = ANIMALS[ANIMALS.kind != "fox"].drop(columns="p_fox")
    assert ff.gate(two, truth="kind", prob="p_{}", require="accuracy>=0.3").verdict == "pass"
    by_rank, of_truths = ff.evaluate(**classes), ff.evaluate(ROWS, **WIDE, metrics=["accuracy"])
    assert "3 classes, each against the rest" in str(by_rank)
    assert "against-the-rest" not in codes(by_rank) | codes(of_truths)


def test_the_remedies_for_several_classes_work():
    prob, names = ANIMALS.filter(like="p_").to_numpy(), np.array(["cat", "dog", "fox"])
    with pytest.raises(ff.InputError, match=r"a pattern such as p_\{\}"):
        ff.evaluate(ANIMALS, truth="kind", pred="guess")
    with pytest.raises(ff.InputError, match=r"y\[:, None\] == model.classes_"):
        ff.evaluate(truth=ANIMALS.kind, prob=prob)
    found = ff.evaluate(truth=ANIMALS.kind.to_numpy()[:, None] == names, prob=prob, metrics=FEW)
    assert found.metric("roc_auc").value == approx(roc_auc_score(ANIMALS.kind, prob, multi_class="ovr"))


def test_a_comparison_opens_with_whole_segments_before_the_labels_within_them():
    rows = ROWS.assign(**{f"old_{it}": ROWS[f"p_{it}"].where(ROWS.site == "east", 0.5) for it in LABELS})
    found = ff.compare(rows, truth=LABELS, prob=["p_{}", "old_{}"], by="site", metrics=["roc_auc"])
    opening = " ".join(str(found).split("\n\n")[0].split())
    assert "site = west" in opening and "and site" not in opening


def methods(result):
    return str(methods_paragraph(result._document(full=True), result.settings))


def test_the_methods_do_not_call_the_labels_segments():
    report = methods(ff.evaluate(ROWS, **WIDE, by="site", metrics=FEW))
    gate = methods(ff.gate(ROWS, **WIDE, by="site", require="roc_auc>=0.6"))
    assert "within each segment of site;" in report and "one served its mean" in report
    assert "Each of the 3 labels had to meet" in gate and "within each segment of site." in gate
    assert "20 bootstrap resamples" in methods(ff.choose_threshold(ROWS.assign(toxic=0), **WIDE, resamples=20))


def test_thresholds_share_the_risk_and_go_straight_to_a_report(tmp_path):
    options = {"require": "recall>=0.7", "resamples": 0}
    chosen = ff.choose_threshold(ROWS, **WIDE, **options, confidence=0.7)
    for label in LABELS:
        alone = ff.choose_threshold(ROWS, truth=label, prob=f"p_{label}", **options, confidence=0.9, drop_missing=True)
        assert alone.thresholds.items() <= chosen.thresholds.items()
    used = ff.evaluate(ROWS, **WIDE, threshold=chosen.thresholds, metrics=["recall"]).to_dict()["segments"]["label"]
    for label, choice in chosen.to_dict()["labels"].items():
        assert used[label]["models"]["p_{}"]["confusion"] == choice["confusion"]
    assert chosen.passable == min(it["passable"] for it in chosen.to_dict()["labels"].values())
    assert "as limited by" in " ".join(str(chosen).split())
    assert ff.gate(comments(seed=1), **WIDE, threshold=chosen.thresholds, require=chosen.passable).verdict == "pass"
    with pytest.raises(ff.InputError, match="thresholds"):
        _ = chosen.threshold
    arrays = {"truth": ROWS[LABELS].to_numpy(), "score": ROWS.filter(regex="^p_").to_numpy()}
    by_number = ff.choose_threshold(**arrays, **options, confidence=0.7).thresholds
    assert by_number == dict(zip("012", chosen.thresholds.values(), strict=True))
    assert ff.gate(**arrays, threshold=by_number, require="recall>=0.6").verdict == "pass"
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    assert run("threshold", tmp_path / "rows.csv", *FLAGS, "--require", "precision>=0.97", "--resamples", 0).status == 1


def test_a_columns_threshold_comes_before_its_labels_and_that_before_its_models():
    given = {"p_toxic": 0.1, "toxic": 0.2, "old_{}": 0.3}
    found = ff.evaluate(ROWS, truth=LABELS, prob=["p_{}", "old_{}"], threshold=given, metrics=["f1"]).to_dict()
    used = {
        label: [it["threshold"] for it in own["models"].values()] for label, own in found["segments"]["label"].items()
    }
    assert used == {"toxic": [0.1, 0.2], "threat": [0.5, 0.3], "spam": [0.5, 0.3]}


@pytest.mark.parametrize(
    ("function", "options", "said"),
    [
        (ff.evaluate, {"prob": "p_toxic"}, r"prob='p_\{\}'"),
        (ff.evaluate, {"truth": [*LABELS, "n"]}, 'label n has no column "p_n"'),
        (ff.evaluate, {"truth": "site"}, "where='site!=east'"),
        (ff.evaluate, {"truth": "site", "pos_label": "east"}, "pos_label does not apply"),
        (ff.evaluate, {"prob": np.zeros((600, 2))}, "same shape"),
        (ff.evaluate, {"threshold": {"p_toxik": 0.3}}, "p_toxik"),
        (ff.evaluate, {"fold": "n"}, "fold cannot be used with several labels"),
        (ff.evaluate, {"zones": "q4"}, "zones cannot be used with several labels"),
        (ff.evaluate, {"model_column": "site", "id": "id"}, "model_column cannot be used with several labels"),
        (ff.gate, {"partial_truth": True, "require": "f1>=0.5"}, "partial_truth cannot be used with several labels"),
        (ff.calibrate, {}, "one label at a time"),
        (ff.find_slices, {}, "one label at a time"),
        (ff.plan, {"metrics": ["roc_auc"], "width": 0.1}, "one label at a time"),
    ],
)
def test_refusals(function, options, said):
    with pytest.raises(ff.InputError, match=said):
        function(ROWS, **WIDE | options)


@pytest.mark.parametrize(
    "options",
    [
        {"interval": "none"},
        {"interval": "exact"},
        {"interval": "conservative"},
        {"interval": "bootstrap", "resamples": 40, "metrics": FEW},
        {"metrics": ["ici", "ece", "recall@fpr=0.1", "partial_auc@fpr=0.2", "net_benefit@risk=0.2", "lift"]},
        {"k": 2, "beta": 2, "prevalence": 0.1, "cost_fp": 1, "cost_fn": "w", "goal": "few-misses"},
        {"cluster": "site"},
    ],
    ids=lambda options: " ".join(options),
)
def test_other_options_work_with_labels(options):
    found = ff.evaluate(ROWS, truth=LABELS, prob=["old_{}", "p_{}"], by="site", **options).to_dict()
    for part in found, found["segments"]["site"]["east"]:
        for name, it in part["models"]["p_{}"]["metrics"].items():
            bare = options.get("interval") == "none" or name in ("aic", "bic", "log_likelihood")
            assert it["low"] is None if bare else it["low"] <= it["value"] <= it["high"], name


def test_a_labels_curves_are_asked_for_by_its_name_or_its_column():
    found, alone = ff.evaluate(ROWS, **WIDE), ff.evaluate(ROWS, truth="toxic", prob="p_toxic")
    for name in ("toxic", "p_toxic"):
        assert np.array_equal(found.curve("gains", name)["recall"], alone.curve("gains")["recall"])


@pytest.mark.parametrize("command", [["report"], ["gate", "--require", "f1>=0.5"], ["threshold", "--resamples", 20]])
def test_every_format_names_every_label(command, tmp_path):
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    files = [word for kind in ("html", "markdown", "csv", "docx") for word in (f"--{kind}", tmp_path / f"out.{kind}")]
    done = run(command[0], tmp_path / "rows.csv", *FLAGS, *command[1:], *files, "--lang", "ja")
    texts = [done.out, *((tmp_path / f"out.{kind}").read_text("utf-8") for kind in ("html", "markdown", "csv"))]
    assert all(label in text for label in LABELS for text in texts), done.err


def test_a_truth_that_is_named_twice_is_one_label_and_a_list_of_classes_is_no_list_of_columns(tmp_path):
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    once = ("report", tmp_path / "rows.csv", "--truth", "toxic", "--prob", "p_toxic", "--metrics", "f1")
    assert printed(*once, "--truth", "toxic") == printed(*once)
    assert "p_{}" in refused(*once, "--truth", "spam")
    found = ff.evaluate(ANIMALS, truth=list(ANIMALS.kind), prob="p_{}", metrics=FEW)
    assert found.to_dict()["data"]["labels"] == ["cat", "dog", "fox"] and found.settings["truth"] == "truth"
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()
