"""For each message that suggests a flag or a command: a command that brings it about, and the remedy as it is typed.

A remedy is a whole new command, or a change to the first: `^by` takes `--by` away with its values, and other words are
added. `{example}` is that value of the message, as the reader sees it. Capitals stand for the words in `SHORT`.
"""

import numpy as np
import pandas as pd

N = 300
_RANDOM = np.random.default_rng(2)
_LOGIT, _ROW = _RANDOM.normal(-0.5, 2, N), np.arange(N)
_RISK = 1 / (1 + np.exp(-_LOGIT))
_TRUTH = (_RANDOM.random(N) < _RISK) * 1
_SITE = np.resize(["east", "west"], N)
COLUMNS = {
    "y": _TRUTH,
    "p": _RISK,
    "q": 1 / (1 + np.exp(-_LOGIT - _RANDOM.normal(0, 1, N))),
    "flag": (_RISK > 0.5) * 1,
    "sure": np.maximum(_RISK, 1 - _RISK),
    "wrong": 1 - _RISK,
    "extreme": 1 / (1 + np.exp(-4 * _LOGIT)),
    "timid": 1 / (1 + np.exp(-_LOGIT / 4)),
    "high": 1 / (1 + np.exp(-_LOGIT - 2)),
    "low": 1 / (1 + np.exp(-_LOGIT + 2)),
    "tiny": _RISK / 4,
    "lopsided": 1 / (1 + np.exp(-_LOGIT - np.where(_SITE == "east", 1.6, -1.6))),
    "patchy": np.where(_SITE == "east", _RISK, 1 - _RISK),
    "split": 0.2 + 0.6 * _TRUTH + _RISK / 10,
    "site": _SITE,
    "case": _ROW,
    "twice": _ROW // 2,
    "half": _ROW % 2,
    "fifth": _ROW // 2 % 5 + 1,
    "logit": _LOGIT,
    "word": np.array(["well", "sick"])[_TRUTH],
    "three": np.where(_ROW % 9, np.array(["well", "sick"])[_TRUTH], "unclear"),
    "said": np.where(_RISK > 0.5, "alarm", "quiet"),
    "hedged": np.where(_ROW % 9, np.where(_RISK > 0.5, "sick", "well"), "unsure"),
    "grade": np.array(["low", "mid", "high"])[(_RISK * 3).astype(int)],
    "gappy": np.where(_ROW % 9, _RISK, np.nan),
    "clotted": np.where(_ROW % 9, _RISK.round(3).astype(str), "clotted"),
    "broken": np.where(_ROW % 9, _RISK.round(3).astype(str), "#DIV/0!"),
    "limited": np.where(_RISK > 0.1, _RISK.round(3).astype(str), "<0.1"),
    "rounded": np.where(_ROW, _RISK, 1 + 1e-9),
    "day": np.where(_ROW % 9, (np.datetime64("2025-01-01") + _ROW // 10).astype(str), "unknown"),
    "rare_p": _RISK**2 / 2,
    "rare": (_RANDOM.random(N) < _RISK**2 / 2) * 1,
    "stage": _TRUTH * 2 + (1 - _TRUTH) * (_ROW % 2),
    "age": 40 + _ROW % 50,
    "one": np.ones(N, int),
    "verified": np.where((_RISK > 0.5) | (_ROW % 3 == 0), _TRUTH, np.nan),
    "listed": np.where((_SITE == "east") | (_TRUTH == 1), _TRUTH, np.nan),
    "eastern": np.where(_SITE == "east", _TRUTH, np.nan),
}


def write_files(folder):
    rows = pd.DataFrame(COLUMNS)
    rows.to_csv(folder / "rows.csv", index=False)
    rows[["y", "p"]].to_csv(folder / "bare.csv", index=False)
    rows[["case", "y"]][rows.verified.notna()].to_csv(folder / "labels.csv", index=False)
    rows[["case", "p"]].to_csv(folder / "old.csv", index=False)
    rows[["case", "q"]].rename(columns={"q": "p"}).to_csv(folder / "new.csv", index=False)
    rows[["case", "y", "p"]].to_csv(folder / "bare3.csv", index=False)
    rows[["y", "p"]].to_csv(folder / "bare2.csv", index=False)
    repeats = [rows.assign(repeat=number, part=rows.sample(N, random_state=number).half.values) for number in (1, 2)]
    pd.concat(repeats).to_csv(folder / "folds.csv", index=False)
    rows[["y", "p"]].assign(task="合計").to_csv(folder / "totals.csv", index=False)
    rows[["y", "p"]].to_csv(folder / "headless.csv", index=False, header=False)
    rows[["y", "p", "q"]].to_csv(folder / "twins.csv", index=False, header=["y", "p", "p"])
    rows.assign(case=rows.case + N - 5)[["case", "p"]].to_csv(folder / "few.csv", index=False)
    nested = rows[["y", "p"]].assign(meta=[{"site": site} for site in _SITE], site=_SITE)
    nested.to_json(folder / "nested.jsonl", orient="records", lines=True)
    many = pd.concat([rows[["y", "p"]]] * 4).assign(who=range(4 * N))
    many.assign(time=np.datetime64("2020-01-01") + many.who.values).to_csv(folder / "many.csv", index=False)
    with pd.ExcelWriter(folder / "book.xlsx") as book:
        for sheet in ("my data", "copy"):
            rows[["y", "p", "case"]].to_excel(book, sheet_name=sheet, index=False)
    (folder / "mixed").mkdir()
    rows[["y", "p"]].to_csv(folder / "mixed" / "a.csv", index=False)
    rows[["y", "p"]].to_parquet(folder / "mixed" / "b.parquet")
    (folder / "slight.csv").write_text("y,p,n\n1,.2,1900\n0,.2,8100\n1,.8,7800\n0,.8,2200\n1,.5,4800\n0,.5,5200")
    long = pd.concat([rows[["case", "y", "half"]].assign(model=name, p=rows[name]) for name in ("p", "q")])
    long.assign(twice=long.case // 2).to_csv(folder / "long.csv", index=False)
    long[["case", "model"]].drop_duplicates("case").to_csv(folder / "names.csv", index=False)
    rows[["twice", "half", "y"]][rows.y == 1].to_csv(folder / "eyes.csv", index=False)
    rows[["case", "y"]][rows.y == 1].to_csv(folder / "frauds.csv", index=False)
    rows[["case", "y"]].assign(病棟="東").to_csv(folder / "ward.csv", index=False, encoding="cp932")
    rows[["case", "p"]].assign(性別="女性").to_csv(folder / "lab.csv", index=False)
    labels = {"a": rows.y, "b": rows.rare, "p_a": rows.p, "p_b": rows.rare_p, "label": rows.site, "half": rows.half}
    kinds = {"kind": np.resize(["a", "b"], N), "more": np.resize(["a", "b", "c"], N)}
    pd.DataFrame(labels | kinds).to_csv(folder / "wide.csv", index=False)
    pd.DataFrame(labels | kinds).assign(p_c=0.5).to_csv(folder / "all.csv", index=False)
    dated = rows.assign(day=np.datetime64("2025-01-01") + _ROW // 3)
    dated.to_csv(folder / "logs.csv", index=False)
    pd.concat([dated] * 12).to_csv(folder / "busy.csv", index=False)
    ward = {"ward": _ROW % 5, "bed": _ROW // 5, "wing": _ROW % 2}
    rows.assign(**ward, only=_TRUTH * (_ROW % 5 < 2)).to_csv(folder / "wards.csv", index=False)
    reads = pd.concat([rows[:100].assign(reader=name, p=rows[name]) for name in ("p", "q", "timid", "high")])
    reads.assign(own=range(400)).to_csv(folder / "reads.csv", index=False)
    reads.iloc[1:].to_csv(folder / "skips.csv", index=False)
    pd.concat([reads, reads.assign(reader=reads.reader + "2")]).sort_values("p").to_csv(
        folder / "mixed.csv", index=False
    )
    pd.concat([reads.assign(way="ct"), reads.assign(way="mr", p=reads.q)]).to_csv(folder / "twice.csv", index=False)
    blanks = {"study": [*"abcd"], "tp": 20, "fp": [3, 4, 5, 6], "fn": [1, 6, 3, None], "tn": 40}
    pd.DataFrame(blanks).to_csv(folder / "blanks.csv", index=False)
    studies = pd.DataFrame({"study": [*"abca"], "cut": [1, 1, 1, 2], "tp": [9, 20, 31, 7], "fn": [1, 6, 3, 3]})
    studies.assign(fp=4, tn=40).to_csv(folder / "studies.csv", index=False)
    (folder / "typo.toml").write_text("levl = 0.9")
    (folder / "flags.toml").write_text("level = 0.9")


SHORT = {
    "Y": "rows.csv --truth y",
    "P": "rows.csv --truth y --prob p",
    "S": "rows.csv --truth y --score p",
    "L": "rows.csv --truth y --pred flag",
    "PQ": "rows.csv --truth y --prob p --prob q",
    "LONG": "long.csv --truth y --prob p --model-column model",
    "AB": "wide.csv --truth a --truth b",
    "LOGS": "logs.csv --prob p --time day:month",
    "WATCH": "logs.csv --truth y --prob p --time day:month --since 2025-02",
    "WARDS": "wards.csv --truth y --prob p",
    "READS": "reads.csv --truth y --prob p --by reader",
    "STUDIES": "studies.csv --by study --tp tp --fp fp --fn fn --tn tn",
    "QUICK": "--resamples 0",
    "EXPECT": "--prevalence 0.2 --expect recall=0.8",
}

REMEDIES = [
    ("pool.refused.no-by", "pool WARDS", "--by ward"),
    ("pool.refused.several-by", "pool WARDS --by ward --by wing", "^by --by ward+wing"),
    ("pool.no-threshold", "pool wards.csv --truth y --score p --by ward", "--threshold 0.5"),
    ("pool.refused.no-truth", "pool wards.csv --prob p --by ward", "--truth y"),
    ("pool.refused.not-with-studies", "pool STUDIES --model-column cut", "^model-column --where cut=1"),
    ("pool.refused.repeated-study", "pool STUDIES", "--where cut=1"),
    ("pool.refused.few-studies", "pool STUDIES --where cut=2", "table --tp 7 --fp 4 --fn 3 --tn 40"),
    ("pool.refused.few-groups", "pool WARDS --by wing", "report WARDS {option}"),
    ("pool.refused.nothing", "pool wards.csv --truth only --score p --by ward", "report WARDS {option}"),
    ("pool.refused.metric.all", "pool WARDS --by ward --metrics f1", "^metrics --metrics recall"),
    ("pool.refused.same-cases", "pool READS", "--id case"),
    ("pool.refused.same-counts", "pool mixed.csv --truth y --prob p --by reader", "--id case"),
    ("pool.refused.same-counts", "pool mixed.csv --truth y --prob p --by reader", "{option}"),
    ("pool.refused.repeated-reading", "pool twice.csv --truth y --prob p --by reader --id case", "--model-column way"),
    ("pool.refused.repeated-reading", "pool twice.csv --truth y --prob p --by reader --id case", "{cluster}"),
    ("input.missing-cell", "pool blanks.csv --by study --tp tp --fp fp --fn fn --tn tn", "--drop-missing"),
    ("pool.refused.shared-clusters", "pool READS --cluster case", "{option}"),
    ("pool.refused.shared-clusters", "pool WARDS --by ward --cluster bed", "{own}"),
    ("pool.refused.two-truths", "pool WARDS --by ward --id bed", "^id {option}"),
    ("pool.refused.split-cases", "pool READS --id case --cluster own", "^cluster"),
    ("findings.alike-groups", "pool skips.csv --truth y --prob p --by reader", "--id case"),
    ("findings.shared-clusters", "report READS --cluster case", "pool READS --cluster case --id case"),
    ("verdict.but.shared-clusters", "report READS --cluster case", "pool READS --id case"),
    ("findings.segments-are-clusters", "report WARDS --by ward --cluster ward", "pool WARDS --by ward --cluster ward"),
    ("labels.refused.plain-column", "report AB --prob p_a --prob p_b", "^prob {example}"),
    ("labels.refused.leave-truth", "report AB --truth half --prob p_{}", "^truth --truth a --truth b"),
    ("labels.refused.leave-class", "report wide.csv --truth more --prob p_{}", "{example}"),
    ("labels.refused.one-at-a-time", "calibrate AB --prob p_{}", "^truth ^prob --truth a --prob p_a"),
    (
        "labels.refused.one-class-at-a-time",
        "calibrate wide.csv --truth more --prob p_{}",
        "^prob --prob p_a --positive a --negative b --negative c",
    ),
    ("labels.refused.accuracy", "gate all.csv --truth more --prob p_{} --require accuracy>0.5", "^require {example}"),
    ("labels.refused.by-label", "report AB --prob p_{} --by label", "^by {example}"),
    ("labels.refused.no-threshold", "report AB --score p_{} --threshold p_a=0.3", "--threshold p_b=0.1"),
    (
        "findings.uneven-missing.partial-truth",
        "report rows.csv --truth verified --prob p --drop-missing",
        "^drop-missing --partial-truth",
    ),
    ("calibrate.summary.slope-left", "calibrate Y --prob extreme --method intercept", "^method {option}"),
    ("calibrate.summary.reverses", "calibrate Y --prob wrong --method logistic", "--positive 0"),
    ("calibrate.refused.no-numbers", "calibrate L", "^pred --score logit"),
    ("calibrate.refused.no-log-odds", "calibrate S --method intercept", "^method {option}"),
    ("calibrate.refused.several", "calibrate PQ", "^prob --prob p"),
    ("calibrate.refused.threshold", "calibrate P --threshold 0.3", "^threshold"),
    ("calibrate.refused.by", "calibrate P --by site", "^by --where site=east"),
    ("calibrate.refused.prevalence", "calibrate P --prevalence 0.1", "^prevalence --weight fifth"),
    ("calibrate.refused.intervals", "calibrate P --interval exact", "^interval"),
    ("calibrate.refused.no-overlap", "calibrate Y --prob split --method logistic", "^method {option}"),
    ("cli.config.several", "report P --config flags.toml --config typo.toml", "^config --config flags.toml"),
    ("cli.config.unreadable", "report P --config flag.toml", "^config --config flags.toml"),
    ("cli.errors.not-a-path", "report P --csv -", "^csv --json"),
    ("cli.errors.not-a-folder", "report L --figures rows.csv", "^figures --figures figures"),
    ("cli.errors.format-without-figures", "report L --figure-format svg", "--figures figures"),
    ("designs.refused.together", "report P --partial-truth --cluster twice", "^cluster"),
    ("designs.refused.interval", "report P --fold fifth --interval bootstrap", "^interval --interval conservative"),
    ("designs.refused.k", "report P --fold fifth --k 2", "^k"),
    ("designs.refused.no-flags", "report rows.csv --truth verified --score p --partial-truth", "--threshold 0.5"),
    ("designs.refused.no-flags", "report rows.csv --truth verified --score p --partial-truth", "--pred flag"),
    (
        "designs.refused.no-flags",
        "report rows.csv --truth verified --score p --partial-truth",
        "^partial-truth --drop-missing",
    ),
    ("designs.folds.only-one", "report P --fold one", "^fold"),
    ("designs.folds.every-case", "report folds.csv --truth y --prob p --id case --fold repeat", "--fold part"),
    ("findings.folds-without-id", "report P --fold fifth", "--id case"),
    (
        "findings.unlabelled-left-out",
        "report labels.csv --join old.csv --id case --truth y --prob p --partial-truth",
        "report old.csv --join labels.csv --id case --truth y --prob p --partial-truth",
    ),
    ("engines.master-without-spark", "report P --engine duckdb --master local", "^master"),
    ("findings.inverted-scores.score", "report Y --score wrong", "--lower wrong"),
    ("findings.inverted-scores.prob", "report Y --prob wrong", "--positive 0"),
    ("findings.inverted-scores.prob", "report Y --prob wrong", "^prob --score wrong --lower wrong"),
    ("findings.labels-as-scores", "report Y --score flag", "^score --pred flag"),
    ("findings.default-threshold", "report Y --prob tiny", "--threshold 0.1"),
    ("findings.default-threshold", "report Y --prob tiny", "threshold Y --prob tiny QUICK"),
    ("findings.default-threshold-cost", "report P --cost-fp 1 --cost-fn 9", "--threshold 0.1"),
    ("findings.f1-trap", "report P --threshold 0.95 --goal positives", "threshold P --maximize f1 QUICK"),
    ("findings.prob-of-predicted-class", "report Y --prob sure", "--prob-of flag"),
    (
        "findings.several-files.all",
        "report bare.csv ./bare2.csv --truth y --prob p",
        "report old.csv --join new.csv --join labels.csv --id case --truth y --prob new.p --drop-missing",
    ),
    ("findings.goal-unavailable.scores", "report L --goal ranking", "^pred --score p"),
    ("findings.goal-unavailable.probabilities", "report S --goal probabilities", "^score --prob p"),
    ("findings.goal-unavailable.threshold", "report S --goal positives", "--threshold 0.5"),
    ("findings.goal-unavailable.k", "report P --goal variable-selection", "--k 2"),
    ("findings.goal-unavailable.metrics", "report P --goal ranking --metrics f1", "--metrics {name}"),
    ("findings.no-threshold", "report S", "--threshold 0.5"),
    ("gaps.gate-legend", "gate P --by site --require gap(fpr)<=0.5", "report P --by site --metrics fpr"),
    ("gaps.refused.form", "gate P --by site --require gap(fpr)>=0.5", "^require {example}"),
    ("gaps.ratio.gate-legend", "gate P --by site --require ratio(fpr)>=0.5", "report P --by site --metrics fpr"),
    ("gaps.ratio.form", "gate P --by site --require ratio(recall)<=1.25", "^require {example}"),
    ("gaps.ratio.signed", "gate P --by site --require ratio(mcc)>=0.8", "^require {example}"),
    ("gaps.refused.range", "gate P --by site --require gap(recall)<=5", "^require {example}"),
    ("gaps.refused.no-segments", "gate P --require gap(fpr)<=0.5", "--by site"),
    ("monitor.refused.by", "monitor WATCH --by site", "^by --where site=east"),
    ("monitor.refused.long-table", "monitor WATCH --model-column site", "^model-column --where site=east"),
    ("monitor.refused.intervals", "monitor WATCH --interval exact", "^interval --level 0.9"),
    ("monitor.refused.period", "monitor logs.csv --prob p --since 2025-02 --time day", "^time {example}"),
    ("monitor.refused.no-reference", "monitor LOGS", "--since 2025-02"),
    ("monitor.refused.no-reference", "monitor LOGS", "--reference bare.csv"),
    ("monitor.refused.two-references", "monitor WATCH --reference bare.csv", "^since --where day>=2025-02"),
    ("monitor.refused.since", "monitor LOGS --since 03/02/2025", "^since {example}"),
    ("monitor.refused.empty-reference", "monitor LOGS --since 2024", "^since --reference bare.csv"),
    ("monitor.refused.no-truth", "monitor LOGS --since 2025-02 --require recall>=0.5", "--truth y"),
    ("monitor.refused.reference-value", "monitor LOGS --truth y --reference old.csv", "--require roc_auc>=0.7"),
    ("monitor.refused.psi", "monitor WATCH --require psi>=0.1", "^require {example}"),
    (
        "monitor.waiting.few-labels",
        "monitor LOGS --truth verified --since 2025-02 --require recall>=0.5",
        "--partial-truth",
    ),
    (
        "monitor.inconclusive",
        "monitor LOGS --truth verified --since 2025-02 --require recall>=0.5",
        "--wait 3",
    ),
    (
        "monitor.too-small.longer",
        "monitor logs.csv --prob p --time day:day --reference busy.csv",
        "^time {option}",
    ),
    (
        "grouping.too-many-periods",
        "monitor many.csv --prob p --time time:day --since 2020-02",
        "^time --time time:month",
    ),
    ("findings.inverted-scores.reference", "monitor WATCH --positive 0", "^positive --positive 1"),
    ("requirements.against", "monitor WATCH --require recall>=baseline-0.1", "^require {example}"),
    ("gate.stricter", "gate P --require recall>=0.5", "report P {option}"),
    (
        "gate.stricter-bootstrap",
        "gate P --require recall>=0.5 --interval bootstrap --resamples 40",
        "report P {option}",
    ),
    ("gate.next.threshold", "gate P --require recall>=0.9", "threshold P --require recall>=0.9 QUICK"),
    ("gate.next.would-pass", "gate P --require recall>=0.72", "plan P --require recall>=0.72"),
    ("gate.default-threshold", "gate P --require recall>=0.5", "--threshold 0.4"),
    ("gate.refused.no-interval", "gate P --require recall>=0.5 --interval none", "^interval --level 0.9"),
    ("gate.refused.no-baseline", "gate PQ --require recall>=baseline", "{example}"),
    ("gate.refused.no-baseline", "plan PQ --require roc_auc>=baseline-0.2", "{example}"),
    ("gate.refused.one-model", "gate P --require recall>=baseline", "--prob q --baseline q"),
    ("guide.ranking.points", "advise --goal ranking", "report P --metrics recall@fpr=1% --metrics partial_auc@fpr=0.1"),
    ("guide.positives.beta", "advise --goal positives", "report P --beta 2"),
    ("guide.positives.costs", "advise --goal positives", "report P --metrics net_benefit@risk=0.1"),
    ("guide.few-false-alarms.prevalence", "advise --goal few-false-alarms", "report P --prevalence 0.01"),
    (
        "guide.few-false-alarms.points",
        "advise --goal few-false-alarms",
        "report P --metrics precision@top=500 --metrics recall@fpr=1%",
    ),
    ("guide.few-misses.points", "advise --goal few-misses", "report P --metrics specificity@recall=0.95"),
    ("guide.probabilities.calibration", "advise --goal probabilities", "report P --metrics ici"),
    ("guide.probabilities.net-benefit", "advise --goal probabilities", "report P --metrics net_benefit@risk=0.1"),
    ("options.level-beyond-resamples", "report P --interval bootstrap --level 0.999999", "^interval"),
    ("options.exact-needs-plain-rows", "report P --interval exact --weight fifth", "^weight --count fifth"),
    (
        "options.exact-needs-plain-rows",
        "plan P --metrics recall --width 0.1 --interval exact --weight fifth",
        "^interval",
    ),
    ("options.k-with-weights", "report P --k 2 --weight fifth", "^weight --count fifth"),
    ("options.no-truth", "report rows.csv --prob p", "--truth y"),
    ("options.no-model", "report Y", "--pred flag --score q --prob p"),
    ("options.pred-positive-without-pred", "report P --pred-positive 1", "^pred-positive --positive 1"),
    ("options.pred-negative-without-pred", "report P --pred-negative 0", "^pred-negative --negative 0"),
    ("options.other-prevalence", "gate P --require npv>=0.5 --prevalence 0.1", "--require {adjusted}>=0.5"),
    (
        "options.other-prevalence",
        "threshold P --maximize precision --prevalence 0.1 QUICK",
        "^maximize --maximize {adjusted}",
    ),
    (
        "options.other-prevalence",
        "slices P --feature site --metric precision@top=10% --prevalence 0.1",
        "^metric --metric {adjusted}",
    ),
    (
        "options.only-in-a-report",
        "threshold rows.csv --truth verified --prob p",
        "report rows.csv --truth verified --prob p {options}",
    ),
    ("options.unused.resamples", "report L --resamples 40", "--interval bootstrap"),
    ("options.unused.confidence", "threshold P --confidence 0.8 QUICK", "--require recall>=0.5"),
    ("options.unused.power", "plan EXPECT --width 0.1 --power 0.8", "^width --require recall>=0.5"),
    ("options.applies.threshold", "report L --threshold 0.5", "--score p"),
    ("options.applies.lower", "report P --lower p", "^prob --score p"),
    ("options.applies.order", "report L --order 0,1", "^order"),
    ("options.applies.prob_of", "report S --prob-of flag", "^score --prob sure"),
    ("options.applies.k", "report S --k 2", "^score --prob p"),
    ("options.nothing-in-common", "compare L --score p", "--threshold 0.5"),
    ("options.misspelt-metric", "report P --metrics recal@fpr=1%", "^metrics --metrics {guess}"),
    ("options.needs.threshold", "report S --metrics recall", "--threshold 0.5"),
    ("options.needs.scores", "report L --metrics roc_auc", "^pred --score p"),
    ("options.needs.probabilities", "report S --metrics brier", "^score --prob p"),
    ("options.needs.beta", "threshold P --maximize fbeta QUICK", "--beta 2"),
    ("options.needs.prevalence", "slices P --feature site --metric npv_at_prevalence", "--prevalence 0.1"),
    ("options.needs.k", "gate P --require aic<=900", "--k 2"),
    ("output.two-printed", "report L --json --markdown -", "^markdown --markdown out.md"),
    ("plan.refused.no-aim", "plan EXPECT", "--width 0.1"),
    ("plan.refused.two-aims", "plan EXPECT --width 0.1 --require recall>=0.5", "^width"),
    ("plan.refused.not-for-require", "plan EXPECT --require recall>=0.5 --metrics recall", "^metrics"),
    ("plan.refused.by", "plan P --metrics recall --width 0.1 --by site", "^by --where site=east"),
    ("plan.refused.no-source", "plan --width 0.1", "EXPECT"),
    ("plan.refused.two-sources", "plan rows.csv EXPECT --width 0.1", "plan EXPECT --width 0.1"),
    ("plan.refused.needs-rows", "plan EXPECT --width 0.1 --cluster site", "^cluster"),
    ("plan.refused.no-metrics", "plan P --width 0.1", "--metrics recall"),
    ("plan.refused.no-prevalence", "plan --expect recall=0.8 --width 0.1", "{example}"),
    ("plan.refused.expect-form", "plan --prevalence 0.2 --expect 0.8 --width 0.1", "^expect --expect recall=0.85"),
    (
        "plan.refused.cannot-expect",
        "plan --prevalence 0.2 --expect f1=0.8 --width 0.1",
        "^expect --expect recall=0.8 --expect specificity=0.9 --metrics {name}",
    ),
    (
        "plan.refused.needs-pilot",
        "plan --prevalence 0.2 --expect O/E=1 --width 0.2",
        "plan P --metrics {name} --width 0.2",
    ),
    ("plan.refused.too-little", "plan EXPECT --metrics precision --width 0.1", "--expect specificity=0.9"),
    ("plan.refused.needs-auc", "plan EXPECT --metrics average_precision --width 0.1", "--expect roc_auc=0.8"),
    ("plan.refused.too-wide", "plan EXPECT --width 10", "^width {example}"),
    ("points.value", "report P --metrics recall@fpr=5", "^metrics --metrics {example}"),
    ("points.needs-parameter", "report P --metrics net_benefit", "^metrics --metrics {example}"),
    ("points.count-with-weights", "report P --metrics precision@top=20 --weight fifth", "^metrics --metrics {example}"),
    ("points.table.note", "report P --metrics recall@fpr=0.1", "threshold P --require fpr<=0.1 QUICK"),
    ("requirements.no-bound", "gate P --require fpr", "^require {example}"),
    ("requirements.no-bound", "gate P --k 2 --require log_likelihood", "^require {example}"),
    ("requirements.percent", "gate P --require recall>=80", "^require {example}"),
    ("slices.refused.by", "slices P --by site", "^by --feature site"),
    ("slices.refused.no-features", "slices bare.csv --truth y --prob p", "slices P --feature site"),
    ("slices.refused.no-interval", "slices P --feature site --interval none", "^interval"),
    ("slices.refused.no-direction", "slices P --feature site --metric flag_rate", "^metric --metric recall"),
    ("slices.refused.count", "slices P --feature site --metric precision@top=20", "^metric --metric {example}"),
    ("slices.refused.no-test", "slices P --feature site --metric ici", "^metric --metric calibration_intercept"),
    ("slices.summary.not-judged", "slices rows.csv --truth y --prob half --feature site --metric log_loss", "^metric"),
    ("text.left-out.flag", "report PQ --by site", "--all"),
    ("text.lead-with", "advise --goal few-misses", "report P {option}"),
    ("threshold.attainable", "threshold P --require precision>=0.999 QUICK", "^require {option}"),
    ("threshold.one-sided", "threshold P --maximize recall QUICK", "{example}"),
    ("threshold.prevalence-unused", "threshold P --prevalence 0.1 QUICK", "--cost-fp 1 --cost-fn 9"),
    ("threshold.refused.labels", "threshold L QUICK", "^pred --score p"),
    ("threshold.refused.no-model", "threshold Y QUICK", "--prob p"),
    ("threshold.refused.threshold", "threshold P --threshold 0.3", "report P --threshold 0.3"),
    ("threshold.refused.cost", "threshold P --maximize cost QUICK", "^maximize --cost-fp 1 --cost-fn 2"),
    ("options.needs.cost_fp", "report P --metrics cost", "--cost-fp 1 --cost-fn 2"),
    ("threshold.refused.by", "threshold P --by site QUICK", "^by"),
    ("threshold.refused.intervals", "threshold P --require recall>=0.5 --level 0.8 QUICK", "^level --confidence 0.8"),
    ("threshold.refused.own-threshold", "threshold P --maximize recall@fpr=0.1 QUICK", "^maximize {example}"),
    (
        "threshold.refused.own-threshold",
        "threshold P --maximize net_benefit@risk=0.1 QUICK",
        "^maximize --cost-fp 1 --cost-fn 9",
    ),
    ("threshold.refused.lower", "threshold P --maximize fnr QUICK", "^maximize {instead}"),
    ("threshold.refused.no-direction", "threshold P --maximize flag_rate QUICK", "^maximize {example}"),
    (
        "threshold.refused.two-objectives",
        "threshold P --maximize f1 --cost-fp 1 --cost-fn 2 QUICK",
        "^maximize --require f1>=0.5",
    ),
    ("options.one-cost", "threshold P --cost-fp 1 QUICK", "--cost-fn 2"),
    (
        "threshold.refused.two-confidences",
        "threshold P --require recall>=0.5 --confidence 0.8 --as-observed QUICK",
        "^confidence",
    ),
    ("threshold.text.default-objective", "threshold P QUICK", "--maximize f1"),
    (
        "threshold.text.next",
        "threshold Y --score wrong --lower wrong QUICK",
        "report Y --score wrong --lower wrong {option}",
    ),
    ("verdict.prob-of-predicted-class.next", "report Y --prob sure", "--prob-of flag"),
    ("verdict.but.default-threshold", "report rows.csv --truth rare --prob rare_p", "--threshold 0.1"),
    ("findings.miscalibrated.in-sample", "report Y --prob extreme", "calibrate Y --prob extreme"),
    ("findings.miscalibrated.at-prevalence", "report P --prevalence 0.05", "calibrate P --weight fifth"),
    (
        "findings.miscalibrated-segment.all",
        "report Y --prob lopsided --by site --metrics O/E",
        "calibrate Y --prob lopsided --where site=east",
    ),
    ("findings.possibly-miscalibrated.unsure", "report Y --prob q", "calibrate Y --prob q"),
    ("designs.folds.which-repeat", "report P --fold fifth --fold half", "--id case"),
    (
        "designs.folds.one-a-repeat",
        "report folds.csv --truth y --prob p --fold repeat --fold part --where part=0",
        "--id case",
    ),
    (
        "findings.possibly-miscalibrated.slight",
        "report slight.csv --truth y --prob p --count n --metrics O/E",
        "calibrate slight.csv --truth y --prob p --count n",
    ),
    ("selection.not-a-rule", "report P --where age", "^where {example}"),
    ("input.name-this", "report rows.csv --truth word --prob p", "{option}"),
    ("input.name-one", "report Y --pred said", "{option} alarm"),
    ("cells.no-number-to-cut", "report L --by clotted:q2", "--missing {value}"),
    (
        "designs.partial.no-label",
        "report rows.csv --truth eastern --prob p --partial-truth --by site",
        "--where site=east",
    ),
    (
        "grouping.too-many-models",
        "report many.csv --truth y --prob p --id time --model-column who",
        "report LONG --id case",
    ),
    (
        "plan.refused.flawless",
        "plan Y --prob split --require roc_auc>=0.9",
        "plan --prevalence 0.4 --expect roc_auc=0.95 --require roc_auc>=0.9",
    ),
    (
        "selection.unmatched-needs-join",
        "report old.csv --truth y --prob p --id case --unmatched 0",
        "--join frauds.csv",
    ),
    (
        "selection.unmatched-same-table",
        "report bare3.csv --join names.csv --id case --truth y --prob p --unmatched 0",
        "^unmatched",
    ),
    ("selection.long-needs-id", "report LONG", "--id case"),
    ("selection.long-needs-one", "report LONG --id case --score half", "^score"),
    (
        "selection.long-apart",
        "report bare3.csv --join names.csv --id case --truth y --prob p --model-column model",
        "report LONG --id case",
    ),
    ("selection.repeated-prediction", "report LONG --id twice", "--id half"),
    (
        "verdict.no-better-at-threshold.next",
        "report P --threshold 0.995 --metrics balanced_accuracy",
        "--metrics roc_auc",
    ),
    (
        "findings.labels-as-scores.partial",
        "report rows.csv --truth verified --score flag --threshold 1 --partial-truth",
        "^score ^threshold --pred flag",
    ),
    (
        "designs.partial.only-positives",
        "report rows.csv --truth listed --prob p --partial-truth --by site",
        "--where site=east",
    ),
    ("slices.skipped.mixed", "slices P --feature site --feature clotted", "--missing clotted"),
    ("slices.skipped.nested", "slices nested.jsonl --truth y --prob p", "--feature meta.site"),
    ("threshold.refused.one-class", "threshold rows.csv --truth one --prob p QUICK", "^truth --truth y"),
    ("files.folder", "report mixed --truth y --prob p", "report {example} --truth y --prob p"),
    ("files.which-sheet", "report book.xlsx --truth y --prob p", "{example}"),
    (
        "files.same-workbook",
        "report book.xlsx --join book.xlsx --id case --truth book.y --prob book2.p",
        "--sheet 'book=my data' --sheet book2=copy",
    ),
    ("files.several-sheets", "report book.xlsx --truth @1 --prob @2", "{example}"),
    ("files.column-twice", "report twins.csv --truth y --prob p", "^prob --prob @{example}"),
    ("files.total-row", "report totals.csv --truth y --prob p", "{option}"),
    ("files.no-header", "report headless.csv --truth y --prob p", "report headless.csv {option} --truth @1 --prob @2"),
    ("cells.not-number", "report Y --score grade", "--order low,mid,high"),
    ("cells.not-number", "report rows.csv --truth word --positive sick --score word", "^score --pred word"),
    ("cells.not-number", "report Y --score clotted --drop-missing", "--missing clotted"),
    ("cells.error-cell", "report Y --score broken --drop-missing", "--missing '{value}'"),
    ("grouping.too-many", "report many.csv --truth y --prob p --by who", "^by --cluster who"),
    ("grouping.cut-dates", "report many.csv --truth y --pred y --by time", "^by {example}"),
    ("grouping.too-many-folds", "report many.csv --truth y --prob p --fold who", "^fold"),
    ("input.missing", "report Y --prob gappy", "--drop-missing"),
    ("input.missing-truth", "report rows.csv --truth verified --prob p", "--partial-truth"),
    ("input.nearly-probability", "report Y --prob rounded", "^prob --score rounded"),
    ("cells.not-date", "report L --by day:month", "--missing unknown"),
    ("input.not-probability", "report Y --prob logit", "^prob --score logit"),
    ("input.bad-count", "report P --count q", "^count --weight q"),
    (
        "input.place-truth",
        "report rows.csv --truth three --positive sick --prob p",
        "--negative well --negative unclear",
    ),
    (
        "input.place-pred",
        "report rows.csv --truth word --positive sick --pred hedged",
        "--pred-positive sick --pred-negative well --pred-negative unsure",
    ),
    ("input.outside-order", "report Y --score grade --order low,high", "^order --order low,mid,high"),
    ("input.text-threshold", "report S --threshold mid", "^score --score grade --order low,mid,high"),
    (
        "files.shared-encoding",
        "report ward.csv --join lab.csv --id case --truth y --prob p --encoding cp932",
        "^encoding --encoding ward=cp932",
    ),
    ("input.scores-as-labels", "report Y --pred p", "^pred --score p --threshold 0.5"),
    ("input.fractional-table", "table --tp 1.5 --fp 1 --fn 1 --tn 1", "report L --weight q"),
    ("options.applies.zones", "report Y --pred flag --zones q4", "^zones"),
    ("rates.give-prevalence", "table --recall 0.8 --specificity 0.9", "{example}"),
    ("rates.refused.no-prevalence", "table --recall 0.8 --specificity 0.9 --metrics ppv", "--prevalence 2%"),
    ("rates.refused.incomplete", "table --recall 0.8", "--specificity 0.9"),
    ("rates.refused.two-recalls", "table --recall 0.8 --sensitivity 0.7 --specificity 0.9", "^recall"),
    ("limits.not-a-score", "report Y --prob limited", "^prob --score limited"),
    ("selection.unclear", "report P --where clotted>0.1", "--missing {value}"),
    ("selection.no-row-meets-all", "report P --where site=east --where site=west", "^where --by site"),
    ("selection.join-needs-id", "report labels.csv --join old.csv --truth y --prob p", "--id case"),
    ("selection.repeated-id", "report P --id twice", "^id {cluster}"),
    ("selection.repeated-id", "report folds.csv --truth y --prob p --id case", "--fold repeat --fold part"),
    (
        "selection.make-first",
        "report labels.csv --join folds.csv --id case --truth labels.y --prob p",
        "report folds.csv --join labels.csv --id case --cluster case --truth folds.y --prob p",
    ),
    (
        "selection.repeated-partner",
        "report labels.csv --join folds.csv --id case --truth labels.y --prob p",
        "--fold repeat --fold part",
    ),
    (
        "selection.one-row-each",
        "report eyes.csv --join rows.csv --id twice --truth eyes.y --prob p --unmatched 0",
        "^id --id twice --id half",
    ),
    ("selection.few-match", "report rows.csv --join few.csv --id case --truth y --prob few.p", "--drop-missing"),
]

NOT_TYPED = {
    "They need Spark, or more rows than fit in memory, and tests/engines and tests/io try them": [
        "calibrate.refused.beyond-memory",
        "cli.errors.memory",
        "files.array-memory",
        "files.out-of-memory",
        "files.workbook-memory",
        "options.bootstrap-needs-memory",
        "threshold.uncorrected.too-large",
    ],
    "It needs jq, and tests/io/test_exports.py has it": ["files.json-under-key"],
    "It needs an estimator, and tests/api/test_estimators.py tries it": ["objects.predict-differs"],
    "It starts the app, as tests/app does": ["app.port-refused"],
    "It needs a terminal, and tests/cli/test_advice.py tries it": ["cli.errors.no-answer"],
    "They name an option, but there is nothing new to type": [
        "account.flow.excluded",
        "calibrate.refused.one-class",
        "cli.config.too-large",
        "designs.refused.many-models",
        "figures.needs.class",
        "input.not-negatable",
        "selection.long-disagrees",
        "selection.same-name",
    ],
}
