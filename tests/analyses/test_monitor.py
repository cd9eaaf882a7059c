"""A released model is watched in its logs: what each period's verdict rests on, and what is refused."""

import datetime
import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import fourfold as ff

WATCH = {"truth": "y", "prob": "p", "time": "day:week", "since": "2025-03-03"}
RECALL = {"require": "recall>=reference-0.05"}
NO_TRUTH = {"truth": None}


def logs(recalls, rows=1000, seed=0):
    """Eight weeks of reference with a recall of 0.8, and from 3 March a week for each of `recalls`."""
    random, recall = np.random.default_rng(seed), np.repeat([0.8] * 8 + list(recalls), rows)
    y, at = random.random(len(recall)) < 0.2, np.arange(len(recall))
    p = ((random.random(len(y)) < np.where(y, recall, 0.1)) + random.random(len(y))) / 2
    day = pd.Timestamp("2025-01-06") + pd.to_timedelta(at * 7 // rows, "D")
    design = {"id": at, "user": random.integers(300, size=len(y)), "weight": random.integers(1, 4, len(y))}
    return pd.DataFrame({"y": y * 1.0, "p": p, "day": day} | design)


def watch(data, **options):
    return ff.monitor(data, **WATCH | options).to_dict()


def verdicts(found):
    return [period["verdict"] for period in found["periods"]]


def numbers(found):
    estimates = (it for sample in (found["reference"], *found["periods"]) for it in sample["metrics"].values())
    return np.array([[it["value"], it["low"], it["high"]] for it in estimates], float)


def alike(one, other):
    return verdicts(one) == verdicts(other) and numbers(one) == approx(numbers(other), nan_ok=True, rel=1e-8)


def codes(found):
    return [finding["code"] for finding in found["findings"]]


def apart(frame):
    """The logs without the reference's rows, and those."""
    return frame[frame.day >= WATCH["since"]], frame[frame.day < WATCH["since"]].drop(columns="day")


@pytest.mark.parametrize("design", [{}, {"cluster": "user"}, {"sample_weight": "weight"}, {"count": "weight"}])
def test_a_period_has_the_gates_bounds_for_its_rows(design):
    frame = logs([0.8, 0.6])
    found = watch(frame, **design)["periods"][1]
    for name in "recall", "roc_auc":
        gate = ff.gate(frame[frame.day >= "2025-03-10"], truth="y", prob="p", require=f"{name}>=0.5", **design)
        (check,) = gate.to_dict()["checks"]
        assert found["metrics"][name] == approx({key: check[key] for key in found["metrics"][name]})
        assert found["n"] == check["n"]


def test_psi_is_the_textbooks_over_the_references_deciles():
    reference, now = np.arange(1000) / 1000, np.random.default_rng(0).beta(2, 1.5, 700)
    shares = np.histogram(now, np.arange(11) / 10)[0] / 700
    found = ff.monitor({"p": now, "day": ["2025-03-03"] * 700}, prob="p", time="day:day", reference={"p": reference})
    expected = ((shares - 0.1) * np.log(shares / 0.1)).sum()
    assert found.to_dict()["periods"][0]["metrics"]["psi"]["value"] == approx(expected)


def test_predicted_labels_are_watched_by_balanced_accuracy_and_the_shares_of_their_classes():
    frame = logs([0.8, 0.3]).assign(said=lambda it: np.where(it.p >= 0.5, "fraud", "fine"))
    found = watch(frame, prob=None, pred="said", pred_pos_label="fraud")
    assert [period["broken"] for period in found["periods"]] == [[], ["balanced_accuracy>=reference-0.05"]]
    p, q = (it["metrics"]["flag_rate"]["value"] for it in (found["periods"][1], found["reference"]))
    psi = approx((p - q) * np.log(p / q * (1 - q) / (1 - p)))
    assert found["periods"][1]["metrics"]["psi"]["value"] == psi
    blind = watch(frame.drop(columns="y"), **NO_TRUTH, prob=None, pred="said", pred_pos_label="fraud")
    assert blind["periods"][1]["metrics"]["psi"]["value"] == psi


@pytest.mark.parametrize(
    ("usual", "shifted"), [([0.0] * 19 + [0.7], [0.0, 0.7]), ([0.5], [0.6]), ([0.5], [0.4]), ([1, 2, 2, 2, 3], [3])]
)
def test_tied_scores_show_a_shift_and_nothing_else(usual, shifted):
    scores = np.concatenate([np.resize(it, 1000) for it in (usual, usual, shifted)])
    frame = {"s": scores, "day": np.repeat(["2025-02-24", "2025-03-03", "2025-03-10"], 1000)}
    found = watch(frame, **NO_TRUTH, prob=None, score="s")
    assert verdicts(found) == ["ok", "alarm"] and found["periods"][0]["metrics"]["psi"]["value"] == approx(0)


def test_the_interval_of_psi_allows_for_sites_that_shift_the_scores_together():
    """With ten sites a side, the means may differ by half the scores' spread, which is a PSI of about 0.25."""
    site = np.arange(4000) // 200
    scores = np.random.default_rng(0).normal(np.linspace(-1, 1, 10)[site % 10])
    frame = {"s": scores, "site": site, "day": np.where(site < 10, "2025-02-24", "2025-03-03")}
    psi = watch(frame, **NO_TRUTH, prob=None, score="s", cluster="site")["periods"][0]["metrics"]["psi"]
    assert psi["value"] < 0.02 and psi["high"] > 0.2


def test_small_periods_are_not_called_shifted_for_their_noise():
    found = watch(logs([0.8] * 52, rows=21), **NO_TRUTH)
    assert max(period["metrics"]["psi"]["value"] for period in found["periods"]) > 0.5
    assert set(verdicts(found)) == {"ok"}


def test_a_small_fall_is_found_over_a_window_and_told_with_its_start_and_size():
    week, row = np.divmod(np.arange(20_000), 1000)
    said = row < np.where(week < 10, 800, 715)
    frame = {"y": np.ones(20_000, int), "said": said, "day": np.datetime64("2025-01-06") + 7 * week}
    found = watch(frame, prob=None, pred="said", **RECALL)
    # The limit is passed by 0.035, and 3.49 standard errors are 0.052 for one week, 0.038 for two and 0.029 for four.
    assert verdicts(found) == ["ok"] * 5 + ["alarm"] * 7 and found["requirements"][0]["alarm_since"] == "2025-04-07"
    assert found["summary"] == [
        "Alarm: since 2025-04-07, said has missed the requirement of recall no lower than that of the reference "
        "minus 0.05.",
        "In the 4 periods from 2025-04-28 to 2025-05-19, its recall was 0.715: 0.085 below the reference's 0.800.",
    ]


def test_an_alarm_ends_once_the_fall_has_left_the_windows_but_not_with_silence():
    frame = logs([0.8, 0.2, 0.95])
    assert "By itself, the period 2025-03-17 is within the limit" in watch(frame, **RECALL)["summary"][2]
    repaired = watch(logs([0.8, 0.2] + [0.95, 0.78] * 4), **RECALL)
    assert (verdicts(repaired), repaired["verdict"]) == (["ok"] + ["alarm"] * 4 + ["ok"] * 5, "ok")
    assert "alarm in 2025-03-10" in repaired["summary"][-1]
    silent = watch(frame.assign(y=frame.y.where(frame.day < "2025-03-17")), **RECALL, wait=5)
    assert (verdicts(silent), silent["verdict"]) == (["ok", "alarm", "waiting"], "alarm")


def test_a_passing_shift_does_not_hide_that_the_labels_have_stopped():
    frame = logs([0.8] * 4)
    frame.loc[frame.day >= "2025-03-10", "y"] = np.nan
    frame.loc[frame.day.between("2025-03-17", "2025-03-23"), "p"] /= 2
    found = watch(frame, wait=2, require=["recall>=0.7", "psi<=0.5"])
    assert (verdicts(found), found["verdict"]) == (["ok", "waiting", "alarm", "waiting"], "inconclusive")


def test_a_few_rows_of_an_unfinished_period_neither_raise_nor_end_an_alarm():
    assert verdicts(watch(logs([0.8, 0.2])[:9020], **RECALL)) == ["ok", "ok"]
    assert verdicts(watch(logs([0.4, 0.8])[:9020], **RECALL)) == ["alarm", "alarm"]
    # Two weeks show this fall only together, and the next window of two holds just one of them.
    week, row = np.divmod(np.arange(12_005), 1000)
    frame = {"y": week >= 0, "said": row < np.where(week < 10, 800, 705), "day": np.datetime64("2025-01-06") + 7 * week}
    assert verdicts(watch(frame, prob=None, pred="said", **RECALL)) == ["ok"] * 3 + ["alarm"] * 2


@pytest.mark.parametrize("require", ["fpr<=0.15", "flag_rate<=reference+0.05", "brier<=reference+0.02", "ece<=0.3"])
def test_a_ceiling_is_broken_by_a_rise(require):
    frame = logs([0.8] * 2)
    frame.loc[frame.day >= "2025-03-10", "p"] **= 0.2
    assert verdicts(watch(frame, require=require)) == ["ok", "alarm"]


@pytest.mark.parametrize("design", [{}, {"cluster": "user"}, {"sample_weight": "weight"}, {"partial_truth": True}])
def test_later_rows_change_nothing_before_them(design):
    frame = logs([0.8, 0.6, 0.6, 0.8, 0.2])
    later = frame.day >= "2025-03-24"
    frame = frame.assign(p=frame.p.where(~later, frame.p / 9), weight=frame.weight.where(~later, 1e12))
    if design.get("partial_truth"):
        frame["y"] = frame.y.where((frame.id % 3 == 0) | (later & (frame.p > 0.02)))
    whole = watch(frame, **design)
    assert alike(whole | {"periods": whole["periods"][:3]}, watch(frame[~later], **design))


def test_users_that_come_back_every_week_are_no_new_evidence():
    """A third of the same 30 users are always missed. Other weeks' users would show that to be no chance."""
    week, user = np.divmod(np.arange(16 * 600) // 10, 60)
    missed = (user < 20) & (user % 3 == 0) | (user == 22) | (user == 26) | (user == 28)
    frame = {"y": user < 30, "said": (user < 30) & ~missed, "day": np.datetime64("2025-01-06") + 7 * week}
    options = {"prob": None, "pred": "said", "cluster": "user", "require": "recall>=0.85"}
    assert watch(frame | {"user": user}, **options)["verdict"] == "ok"
    assert watch(frame | {"user": 60 * week + user}, **options)["verdict"] == "alarm"


def test_periods_without_rows_wait_from_the_first_day_to_the_last_dropped_row():
    frame = logs([0.8] * 5)
    frame = frame[~frame.day.between("2025-03-03", "2025-03-09") & ~frame.day.between("2025-03-17", "2025-03-23")]
    found = watch(frame.assign(p=frame.p.where(frame.day < "2025-03-31")), drop_missing=True)
    assert verdicts(found) == ["waiting", "ok", "waiting", "ok", "waiting"] and found["verdict"] == "inconclusive"
    assert [period["n"] for period in found["periods"]] == [0, 1000, 0, 1000, 0]
    assert "in 3 periods (2025-03-31, 2025-03-17, 2025-03-03). There are no rows." in found["summary"][2]
    assert verdicts(watch(logs([]))) == ["waiting"]


def test_the_opening_has_the_newest_judged_value_and_tells_an_empty_period_from_late_labels():
    frame = logs([0.8] * 3)
    frame = frame[~frame.day.between("2025-03-10", "2025-03-16")].assign(y=frame.y.where(frame.day < "2025-03-10"))
    found = watch(frame, **RECALL, wait=2)
    verdict, value, empty, late = found["summary"]
    assert verdict == "OK so far: p has no alarm."
    assert f"2025-03-03, its recall was {found['periods'][0]['metrics']['recall']['value']:.3f}" in value
    assert empty.endswith("2025-03-10. There are no rows.") and late.endswith("2025-03-17. Those rows have no labels.")


def test_a_period_that_lost_its_scores_and_logs_that_end_before_their_labels_are_named():
    frame = logs([0.8] * 2)
    gappy = frame.assign(p=frame.p.where((frame.id < 9500) & (frame.id % 100 > 0)))
    assert "on the rest: 2025-03-10 (50.5%)." in str(watch(gappy, drop_missing=True)["findings"])
    stopped = watch(frame[:9000].drop(columns="y"), join={"labels": frame[["id", "y"]]}, id="id")["findings"][0]
    assert stopped["code"] == "labels-without-logs" and "end in the period 2025-03-03" in stopped["message"]


@pytest.mark.parametrize(("missing", "verdict"), [(50, "ok"), (51, "waiting")])
def test_a_period_needs_95_percent_of_its_labels(missing, verdict):
    frame = logs([0.8])
    frame.loc[9000 - missing :, "y"] = np.nan
    (period,) = watch(frame)["periods"]
    assert (period["verdict"], period["n"], period["labelled"]) == (verdict, 1000, 1000 - missing)
    assert period["metrics"]["flag_rate"] == watch(logs([0.8]))["periods"][0]["metrics"]["flag_rate"]


def test_a_partial_truth_is_corrected_within_each_period_which_waits_if_it_cannot_be():
    frame = logs([0.8, 0.8, 0.8], rows=2000)
    frame["y"] = frame.y.where((frame.p >= 0.5) | ((frame.id % 5 == 0) & (frame.day < "2025-03-17")))
    found = watch(frame, partial_truth=True, **RECALL)
    alone = ff.evaluate(frame[frame.day.between("2025-03-10", "2025-03-16")], truth="y", prob="p", partial_truth=True)
    assert found["periods"][1]["metrics"]["recall"]["value"] == approx(alone.metric("recall").value)
    assert verdicts(found) == ["ok", "ok", "waiting"]


@pytest.mark.parametrize("since", ["2025-03-05", datetime.date(2025, 3, 5), pd.Timestamp("2025-03-05")])
@pytest.mark.parametrize(("unit", "first"), [("week", "2025-03-03"), ("month", "2025-03"), ("quarter", "2025-Q1")])
def test_since_may_cut_a_period(since, unit, first):
    frame = logs([0.8] * 2, rows=100)
    found = watch(frame, since=since, time=f"day:{unit}")
    assert found["reference"]["n"] == (frame.day < "2025-03-05").sum() and found["periods"][0]["period"] == first
    assert sum(period["n"] for period in found["periods"]) == (frame.day >= "2025-03-05").sum()


@pytest.mark.parametrize("design", [{}, {"cluster": "user", "sample_weight": "weight", "where": "user>=20"}])
def test_a_reference_apart_gives_the_same_as_since(design, tmp_path):
    frame = logs([0.8, 0.5])
    now, before = apart(frame)
    before.to_csv(tmp_path / "test.csv", index=False)
    for reference in before, tmp_path / "test.csv":
        assert alike(watch(now, since=None, reference=reference, **design), watch(frame, **design))


def test_a_reference_may_lack_columns_of_the_logs_and_is_never_overwritten(tmp_path):
    now, before = apart(logs([0.8] * 2))
    before[["y", "p"]].to_csv(path := tmp_path / "test.csv", index=False)
    options = {"since": None, "reference": path, "cluster": "user", "where": ["id>=0", "day>=2025-03-10"]}
    result = ff.monitor(now, **WATCH | options)
    assert result.to_dict()["reference"]["n"] == 8000 and verdicts(result.to_dict()) == ["ok"]
    (note,) = result.findings
    assert note.code == "reference-lacks" and "where='id>=0', cluster='user'" in note.message
    with pytest.raises(ff.InputError):
        result.to_html(path)


def test_an_encoding_serves_both_tables_as_far_as_it_applies_or_names_the_reference(tmp_path):
    now, before = apart(logs([0.8]).assign(note="東京"))
    for name, table in ("logs", now), ("test", before):
        table.to_csv(tmp_path / f"{name}.csv", index=False, encoding="cp932")
        table.to_parquet(tmp_path / f"{name}.parquet")
    for own, other, encoding in (
        ("csv", "csv", "cp932"),
        ("csv", "parquet", "cp932"),
        ("parquet", "csv", {"reference": "cp932"}),
    ):
        options = {"since": None, "reference": tmp_path / f"test.{other}", "encoding": encoding, "where": "note=東京"}
        assert watch(tmp_path / f"logs.{own}", **options)["reference"]["n"] == 8000


def test_logs_without_any_label_yet_wait_for_them():
    now, before = apart(logs([0.8] * 2))
    found = watch(now.assign(y=np.nan), since=None, reference=before)
    assert verdicts(found) == ["waiting"] * 2 and "No shift is no proof of health" in found["summary"][-1]


def test_a_shift_is_no_proof_of_harm():
    frame = logs([0.8] * 2)
    frame.loc[frame.day >= "2025-03-10", "p"] /= 5
    found = watch(frame)
    assert found["periods"][1]["broken"] == ["psi<=0.25"] and "no proof of harm" in found["summary"][-1]


@pytest.mark.parametrize("own_labels", [True, False])
def test_labels_may_come_in_another_table_which_a_reference_joins_if_it_must(own_labels):
    frame = logs([0.8, 0.5, 0.8])
    frame["y"] = frame.y.where(frame.day < "2025-03-17")
    joined = {"join": {"labels": frame[["id", "y"]].dropna()}, "id": "id"}
    now, before = apart(frame)
    found = watch(now.drop(columns="y"), since=None, reference=before if own_labels else before[["id", "p"]], **joined)
    assert alike(found, watch(frame)) and alike(found, watch(frame.drop(columns="y"), **joined))


def test_a_list_of_the_positives_that_stops_is_no_good_news():
    frame = logs([0.8] * 2)
    frauds = frame[(frame.y == 1) & (frame.day < "2025-03-10")][["id", "y"]]
    found = watch(frame.drop(columns="y"), join={"frauds": frauds}, id="id", unmatched=0, require="fpr<=0.3")
    assert (verdicts(found), found["verdict"]) == (["ok", "waiting"], "inconclusive")


def test_periods_or_a_reference_too_small_for_the_margin_are_named():
    assert codes(watch(logs([0.8] * 4), **RECALL)) == codes(watch(logs([0.8] * 4))) == []
    now, before = apart(logs([0.8] * 4, rows=10_000))
    (small,) = watch(now[::100], since=None, reference=before, **RECALL)["findings"]
    assert "time='day:month'" in small["message"] and "reference is too small" not in small["message"]
    (small,) = watch(now, since=None, reference=before[:300], **RECALL)["findings"]
    assert "time=" not in small["message"] and "reference is too small" in small["message"]


def test_a_reference_with_its_classes_the_wrong_way_round_gets_a_warning():
    assert "inverted-scores" in codes(watch(logs([0.8]), pos_label=0))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"since": "2024-01-01"}, "reference has no rows"),
        ({"since": None}, "needs a reference"),
        ({"reference": {"p": [0.5]}}, "either since or reference"),
        ({"since": "03/04/2025"}, "no day or month"),
        ({"since": "2025-03-03 12:00"}, "no day or month"),
        ({"time": "day"}, "time='day:week'"),
        ({"time": "day:hour"}, "finer than a day"),
        ({"time": None}, "column of the dates"),
        ({"time": "far:day"}, "too fine"),
        ({"time": "many:day"}, "too fine"),
        (NO_TRUTH | RECALL, "recall needs the truth"),
        (NO_TRUTH | {"partial_truth": True}, "partial_truth needs the truth"),
        ({"since": None, "reference": {"p": [0.1, 0.5]}}, "have no labels"),
        ({"since": None, "reference": {"p": [0.1]}} | NO_TRUTH, "single row"),
        ({"time": "month:week"}, "only a month"),
        ({"time": "p:week", "drop_missing": True}, "no usable date"),
        (NO_TRUTH | {"prob": None, "pred": "word"}, "Say which is the positive class"),
        ({"require": "recall>=baseline-0.1"}, "recall>=reference-0.1"),
        ({"require": "psi>=0.1"}, "upper limit"),
        ({"require": "aic<=100"}, "log_loss"),
        ({"require": "gap(recall)<=0.1"}, "only the gate"),
        ({"prob": ["p", "y"]}, "one model"),
        ({"by": "user"}, "where"),
    ],
)
def test_a_refusal_names_its_cause(options, cause):
    frame = logs([0.8], rows=200)
    frame["far"] = frame.day.where(frame.id > 0, pd.Timestamp("2205-01-06"))
    frame["many"] = frame.day + pd.to_timedelta(frame.id, "D")
    frame["month"], frame["word"] = frame.day.dt.strftime("%Y-%m"), np.where(frame.p > 0.5, "high", "low")
    with pytest.raises(ff.InputError, match=cause):
        watch(frame, **options)


def test_the_markdown_of_a_year_fits_a_chat_message_and_the_page_draws_each_requirement(tmp_path):
    result = ff.monitor(logs([0.8] * 44 + [0.3] * 8, rows=500), **WATCH)
    assert f"| {result.to_dict()['requirements'][0]['alarm_since']} " in result.to_markdown()
    assert len(result.to_markdown()) < 2000 and "2025-03-03" in result.to_markdown(all=True) and not result
    result.to_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert page.count("<svg") >= 3 and "PSI of at most 0.25" in page and "newest predictions" in page
    assert len(result.to_frame()) == 53 * 8 - 1 and result.to_metrics()["alarm"] == 1


@pytest.mark.parametrize(("last", "wait", "status"), [(0.8, 1, 0), (0.8, 0, 3), (0.3, 1, 1)])
def test_the_command_ends_with_its_verdict_from_a_config_file(last, wait, status, tmp_path, capsys):
    from fourfold.cli import main

    frame = logs([last, 0.8])
    frame.assign(y=frame.y.where(frame.day < "2025-03-10")).to_csv(tmp_path / "logs.csv", index=False)
    config = f'truth = "y"\nprob = "p"\ntime = "day:week"\nsince = 2025-03-03\nwait = {wait}\n'
    (tmp_path / "watch.toml").write_text(config)
    assert main(["monitor", str(tmp_path / "logs.csv"), "--config", str(tmp_path / "watch.toml"), "--json"]) == status
    assert json.loads(capsys.readouterr().out)["verdict"] == {0: "ok", 1: "alarm", 3: "inconclusive"}[status]
