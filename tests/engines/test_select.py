"""`join`, `id` and `where` give the result of the same data prepared in pandas."""

import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.blocks import blocks_of
from support.command import as_json, refused
from support.engines import differences
from support.reading import saved, workbook

import fourfold as ff
from fourfold.data.account import Match, Similar
from fourfold.data.roles import Field, Request
from fourfold.io.access import Access
from fourfold.io.load import load, open_source

YP = {"truth": "y", "prob": "p"}
REQUEST = Request((Field("y", "truth"), Field("p", "prob")), drop_missing=True)
RULES = {
    "age>=40": lambda rows: rows.age >= 40,
    "age<70.5": lambda rows: rows.age < 70.5,
    "age!=": lambda rows: rows.age.notna(),
    "site=": lambda rows: rows.site.isna(),
    "site!=Kobe": lambda rows: rows.site.notna() & (rows.site != "Kobe"),
    "day>2025-01-10": lambda rows: pd.to_datetime(rows.day) > "2025-01-10",
    "size<=7": lambda rows: rows["size"] <= 7,
    "size=": lambda rows: rows["size"].isna(),
}
FORMS = ["csv", "parquet", "jsonl", "pandas", "polars", "arrow", "relation"]


def simulated(random, rows=240):
    """Labels, and two models' predictions for most of the ids and a few others, each in an order of its own."""
    ids = random.permutation(rows + 20)
    ids = ids if random.random() < 0.5 else np.char.add("患者-", ids.astype(str))
    labels = pd.DataFrame({"id": ids[:rows], "y": random.integers(0, 2, rows)})
    labels["age"] = np.where(random.random(rows) < 0.1, np.nan, random.integers(5, 100, rows))
    labels["site"] = random.choice(np.array(["Osaka", "Kobe", "Nara' --", None]), rows)
    labels["day"] = (np.datetime64("2025-01-01") + random.integers(0, 40, rows)).astype(str)
    old, new = (pd.DataFrame({"id": random.permutation(ids)[:rows], "p": random.random(rows)}) for _ in range(2))
    return labels, old, new.assign(size=random.integers(0, 12, rows))


def in_form(frame, form, path):
    if form == "csv":
        frame.to_csv(path := path.with_suffix(".csv"), index=False)
    elif form == "parquet":
        frame.to_parquet(path := path.with_suffix(".parquet"))
    elif form == "jsonl":
        lines = (json.dumps({k: v for k, v in row.items() if pd.notna(v)}) for row in frame.to_dict("records"))
        (path := path.with_suffix(".jsonl")).write_text("\n".join(lines))
    else:
        return {"pandas": frame.copy, "polars": lambda: pl.from_pandas(frame), "arrow": lambda: pa.table(frame)}.get(
            form, lambda: duckdb.connect().from_df(frame)
        )()
    return path


def prepared(labels, old, new, rules):
    rows = labels.merge(old.rename(columns={"p": "old.p"}), how="left")
    rows = rows.merge(new.rename(columns={"p": "new.p"}), how="left")
    return rows[np.logical_and.reduce([np.ones(len(rows), bool), *(RULES[rule](rows) for rule in rules)])]


def numbers(result):
    found = result.to_dict()
    segments = {name: each["models"] for by in found.get("segments", {}).values() for name, each in by.items()}
    return [found["data"]["n"], found["models"], segments]


def selection(data, request=REQUEST, **access):
    with load(data, request, [field.name for field in request.fields], Access(**access)) as loaded:
        return loaded.selection


@pytest.mark.parametrize("seed", range(7))
def test_any_mix_of_tables_and_rules_equals_pandas(seed, tmp_path):
    random = np.random.default_rng(seed)
    tables = simulated(random)
    rules = random.choice([rule for rule in RULES if rule != "size="], seed % 3, replace=False).tolist()
    forms = [FORMS[seed % len(FORMS)], *random.choice(FORMS, 2)]
    labels, old, new = map(in_form, tables, forms, (tmp_path / name for name in ("labels", "old", "new")))
    options = {"truth": "y", "prob": ["old.p", "new.p"], "drop_missing": True, "metrics": ["roc_auc", "recall"]}
    options |= [{}, {"by": "site"}, {"cluster": "day"}, {"sample_weight": "size"}][seed % 4]
    engine = ["auto", "duckdb"][seed % 2]
    with blocks_of(100):
        found = ff.evaluate(labels, join={"old": old, "new": new}, id="id", where=rules, engine=engine, **options)
    assert differences(numbers(found), numbers(ff.evaluate(prepared(*tables, rules), **options))) == []


@pytest.mark.parametrize("rule", RULES)
def test_the_counts_and_row_numbers_are_those_of_pandas(rule, tmp_path):
    labels, old, new = simulated(np.random.default_rng(len(rule)))
    kept = prepared(labels, old, new, [rule])
    access = Access(join={"new": in_form(new, "csv", tmp_path / "new")}, id=["id"], where=[rule])
    with open_source(in_form(labels, "csv", tmp_path / "labels"), REQUEST, ["y", "y"], access) as opened:
        assert opened.origins(range(len(kept))) == list(kept.id.astype(str).items())
        selection = opened.loaded().selection
    match = Match("new", len(new), kept["new.p"].isna().sum(), (~new.id.isin(labels.id)).sum())
    assert selection[:3] == (len(labels) - len(kept), (match,), ())


@pytest.mark.spark
def test_spark_joins_its_own_frames_with_files_and_frames(spark, tmp_path, monkeypatch):
    (tmp_path / "一時 [1]").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "一時 [1]"))
    labels, old, new = simulated(np.random.default_rng(3))
    labels.loc[labels.site == "Osaka", "day"] = labels.day + "a"
    labels.loc[labels.site == "Nara' --", "day"] = labels.day + "A"
    rules = ["site!=Kobe", "size<=7"]
    kept = prepared(labels, old, new, rules)
    first, cached = spark.createDataFrame(pa.table(labels)), set(spark.sparkContext._jsc.getPersistentRDDs())
    access = Access(join={"old": in_form(old, "csv", tmp_path / "old"), "new": new}, id=["id"], where=rules)
    request = Request((*REQUEST.fields, Field("day", "cluster")), drop_missing=True)
    with open_source(first, request, ["y", "old.p", "day"], access) as opened:
        scores = opened.source.scan(lambda block: block[1])
        place = str(opened.source.locate(5, 1))
        selection = opened.loaded().selection
    found = [it.values if it.missing is None else np.where(it.missing, np.nan, it.values) for it in scores]
    assert np.array_equal(np.concatenate(found), kept["old.p"], equal_nan=True)
    assert place == f"line {old.id.tolist().index(kept.id.iloc[5]) + 2} of {tmp_path / 'old.csv'}"
    assert (selection.excluded, len(selection.similar)) == (len(labels) - len(kept), 1)
    assert (spark.catalog.listTables(), set(spark.sparkContext._jsc.getPersistentRDDs())) == ([], cached)


@pytest.fixture
def labels(tmp_path):
    return saved(tmp_path, "Study\n\nid,y,age\n" + "".join(f"P{i},{i % 2},{20 * i}\n" for i in range(6)), "labels.csv")


def joined(labels, text, *more):
    return ("report", labels, "--join", saved(labels.parent, text, "new.csv"), "--id", "id", *more)


def scores(*cells):
    return "id,p\n" + "".join(f"P{i},{cell}\n" for i, cell in reversed(list(enumerate(cells))))


def said(*arguments):
    message = refused(*arguments, "--truth", "y", "--prob", "p")
    return " ".join(message.replace(f"{arguments[1].parent}/", "").split())


@pytest.mark.parametrize("engine", ["auto", "duckdb"])
@pytest.mark.parametrize("cell", ["high", "1.5", ""])
def test_a_fault_is_located_in_the_joined_file_unless_its_row_is_excluded(labels, engine, cell):
    arguments = joined(labels, scores(0.1, cell, 0.3, 0.4, cell, 0.6), "--engine", engine)
    assert "line 3 of new.csv" in said(*arguments, "--where", "age>20")
    assert (
        as_json(*arguments, "--truth", "y", "--prob", "p", "--where", "age!=20", "--where", "age!=80")["data"]["n"] == 4
    )


@pytest.mark.parametrize(
    ("text", "more", "words"),
    [
        (scores(*[0.5] * 5), [], ["line 9 of labels.csv", '"P5"', "--drop-missing"]),
        (scores(*[0.5] * 6) + " P2 ,0.1\n", [], ['"P2"', "line 5 of new.csv", "line 8 of new.csv", "--fold"]),
        (scores(*[0.5] * 6).replace("P", "p"), ["--drop-missing"], ["No id", '"P0"', '"p5"']),
        (scores(*[0.5] * 6).replace("P", "p").replace("p0", "P0"), [], ["Only 1 of the 6", '"P1"', '"p5"']),
        ("id,p\n", [], ['"new" has no rows']),
        ("case,p\nP1,0.5\n", [], ['"new"', 'no column "id"']),
        ("id,y,p\nP1,1,0.5\n", [], ["labels.y, new.y"]),
        (scores(*[0.5] * 6), ["--where", "aeg>1"], ['no column "aeg"', "age"]),
        (scores(*[0.5] * 6), ["--where", "age>100"], ["keeps no row", "0, 20, 40"]),
        (scores(*[0.5] * 6), ["--where", "id==P1"], ["keeps no row", "one operator"]),
        (scores(*[0.5] * 6), ["--where", "id=P1", "--where", "id=P2"], ["meets all", "--by"]),
        (scores(*[0.5] * 6), ["--where", "id>3", "--where", "age>0"], ["5 rows", '"P1"', "line 5 of labels.csv"]),
        (scores(*[0.5] * 6), ["--sheet", "a"], ["--sheet"]),
    ],
)
def test_a_bad_join_or_rule_gets_its_cause(labels, text, more, words):
    message = said(*joined(labels, text, *more))
    assert [word for word in words if word not in message] == []


def test_an_id_of_the_first_table_repeats_only_in_a_cluster_or_among_excluded_rows():
    rows = {
        "id": ["a", "b", "a ", None, None],
        "y": [0, 1, 1, 0, 1],
        "p": [0.1, 0.2, 0.3, 0.4, 0.5],
        "visit": [1, 1, 2, 1, 1],
    }
    with pytest.raises(ff.InputError, match=r"(?s)\"a\".*position 0.*position 2.*cluster='id'.*fold"):
        ff.evaluate(rows, id="id", **YP)
    assert ff.evaluate(rows, id="id", where="visit=1", **YP).to_dict()["data"]["n"] == 4
    assert ff.evaluate(rows, id="id", cluster="id", drop_missing=True, **YP).to_dict()["data"]["n"] == 3


def test_tables_that_have_the_folds_are_matched_on_them():
    labels = {"id": [1, 2], "y": [0, 1]}
    old = {"id": [2, 1, 1, 2], "run": [1, 1, 2, 2], "p": [0.21, 0.11, 0.12, 0.22]}
    new = {"id": [1, 1, 2, 2], "run": [2.0, 1.0, 2.0, 1.0], "q": [12, 11, 22, 21]}
    request = Request((Field("y", "truth"), Field("p", "prob"), Field("q", "score")))
    access = Access(join={"old": old, "new": new}, id=["id"], fold=["run"])
    with load(labels, request, ["y", "p", "q"], access) as loaded:
        p, q = loaded.dataset.in_memory().predictions
    assert (p.tolist(), q.tolist()) == ([0.11, 0.12, 0.21, 0.22], [11, 12, 21, 22])
    with pytest.raises(ff.InputError, match="more than one row"):
        selection(labels, join={"old": old | {"run": [1, 1, 1, 2]}}, id=["id"], fold=["run"])


def test_text_in_an_excluded_row_of_a_frame_is_not_checked():
    rows = pd.DataFrame({"y": [0, 1, 1, 2], "p": [0.1, "pending", 0.9, "late"], "done": [True, False, True, False]})
    assert ff.evaluate(rows, where="done=true", **YP).metric("roc_auc").value == 1
    with pytest.raises(ff.InputError, match="position 3"):
        ff.evaluate(rows, where="y!=1", **YP)
    with pytest.raises(ff.InputError, match="has 4 rows but"):
        ff.evaluate(rows, where="done=true", truth=[0, 1, 1], prob=[0.1, 0.2, 0.3])


def test_decimal_commas_are_read_in_rules_and_in_kept_rows(tmp_path):
    path = saved(tmp_path, "y;p;crp\n0;0,125;1,234\n1;0,75;0,5\n1;0,5;2,345\n0;0,1;3\n")
    assert ff.evaluate(path, where="crp<2", **YP).metric("brier").value == pytest.approx((0.125**2 + 0.25**2) / 2)


def test_a_doubtful_thousand_between_semicolons_is_refused_where_it_decides_a_rule(tmp_path):
    text = "y;p;n\n0;0;1.234\n1;1;2.000\n"
    with pytest.raises(ff.InputError, match="cannot be decided"):
        ff.evaluate(saved(tmp_path, text), where="n<1000", **YP)
    assert selection(saved(tmp_path, text + "1;1;1000.5\n"), where=["n<1000"]).excluded == 1


def test_a_spreadsheet_error_among_labels_is_refused_only_in_a_kept_row(tmp_path):
    path = saved(tmp_path, "y,flag,site,age\n1,1,a,1\n0,0,a,2\n0,1,#N/A,3\n")
    options = {"truth": "y", "pred": "flag", "by": "site"}
    assert ff.evaluate(path, where="age<3", **options).metric("accuracy").value == 1
    with pytest.raises(ff.InputError, match=r"(?s)#N/A.*line 4"):
        ff.evaluate(path, where="age>1", **options)


def test_a_sheet_is_joined_to_files_of_one_name_in_two_folders(tmp_path):
    book = workbook(tmp_path, notes=[["none"]], cases=[["id", "y"], [1.0, 0], [2.0, 1]])
    for name, text in (("a", "id,p\n1,0.2\n2,0.8\n"), ("b", "id,p\n2,0.2\n1,0.8\n")):
        (tmp_path / name).mkdir()
        saved(tmp_path / name, text)
    for sheet in ("cases", None):
        join = [tmp_path / "a/rows.csv", tmp_path / "b/rows.csv"]
        found = ff.evaluate(book, sheet=sheet, join=join, id="id", truth="y", prob=["a.p", "b.p"])
        assert [found.metric("roc_auc", model=name).value for name in ("a.p", "b.p")] == [1, 0]


@pytest.mark.parametrize("form", ["csv", "parquet", "pandas"])
@pytest.mark.parametrize("pair", [("Ab", "aB"), ("1.1", "1.10"), ("007", "7"), ("A1", "Ａ１"), ("7", "7.0")])
def test_similar_clusters_stay_apart_and_are_pointed_out(form, pair, tmp_path):
    rows = pd.DataFrame({"y": [0, 1, 0, 1], "p": [0.1, 0.2, 0.3, 0.4], "id": [*pair, f"\u3000{pair[0]} ", "70"]})
    request = Request((*REQUEST.fields, Field("id", "cluster")))
    with load(in_form(rows, form, tmp_path / "rows"), request, ["y", "p", "id"], Access()) as loaded:
        one, other, spaced, last = loaded.dataset.in_memory().cluster
    assert one == spaced and len({one, other, last}) == 3
    assert loaded.selection.similar == (Similar("id", 1, (0, 1)),)


def test_ids_of_two_tables_that_differ_in_case_are_pointed_out():
    labels, new = {"id": ["a", "b", "c"], "y": [0, 1, 1]}, {"id": ["a", "b", "C"], "p": [0.1, 0.2, 0.3]}
    assert selection(labels, join={"new": new}, id=["id"])[:3] == (
        0,
        (Match("new", 3, 1, 1),),
        (Similar("id", 1, (2, 2), ("", "new")),),
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [({"join": {"a": {}}}, "Name the column"), ({"join": [{}], "id": "y"}, "mapping"), ({"where": "y"}, "not a rule")],
)
def test_options_that_cannot_work_are_refused(options, words):
    with pytest.raises(ff.InputError, match=words):
        ff.evaluate({"y": [0, 1], "p": [0.1, 0.9]}, **YP, **options)


@pytest.mark.parametrize("form", ["csv", "parquet", "pandas"])
def test_a_rule_that_excludes_less_or_more_than_its_value_says_so(tmp_path, form):
    rows = pd.DataFrame({"y": [0, 1] * 6, "p": np.arange(12) / 12, "site": ["Kobe", "Nara", "Uji", None] * 3})
    data = in_form(rows.assign(age=range(12), ward="A"), form, tmp_path / "rows")

    def notes(*where):
        found = ff.evaluate(data, **YP, where=where, metrics="auc").findings
        return [(each.code, each.message) for each in found if each.code in ("value-not-found", "missing-excluded")]

    ((code, said),) = notes("site!=Kobe", "site!=Nara", "age>3")
    assert code == "missing-excluded" and 'left out 2 rows in which "site" is missing' in said
    for slip in ("ward!=B,C", "ward!='A'", "age!=99"):
        assert [code for code, _ in notes(slip)] == ["value-not-found"]
    assert [code for code, _ in notes("site!=Koeb")] == ["value-not-found", "missing-excluded"]
    assert notes("site!=", "site!=Kobe") == notes("age!=3") == notes("site=Kobe") == []


@pytest.mark.parametrize("engine", ["auto", "duckdb"])
@pytest.mark.parametrize(
    ("rule", "missing", "rows"),
    [
        ("region!=EMEA", None, 3),
        ("region!=EMEA", "NA", 1),
        ("region!=", None, 4),
        ("dose!=", None, 2),
        ("day=", "?", 2),
    ],
)
def test_na_is_missing_among_numbers_and_dates_but_a_word_among_words(tmp_path, engine, rule, missing, rows):
    lines = [
        "y,p,region,dose,day",
        "1,4,NA,<1,2025-01-02",
        "0,1,NA,NA,NA",
        "1,3,EMEA,.,?",
        "0,2,APAC,2,2025-01-03 10:00",
    ]
    (tmp_path / "rows.csv").write_text("\n".join(lines))
    found = ff.evaluate(tmp_path / "rows.csv", truth="y", score="p", where=rule, missing=missing, engine=engine)
    assert found.to_dict()["data"]["n"] == rows
