"""The methods paragraph can speak of every method and every option."""

import ast
import inspect
from pathlib import Path

import pytest
from support.evaluations import sample

import fourfold as ff
from fourfold.analyses.declarations import options_of
from fourfold.analyses.methods import methods_paragraph
from fourfold.inference import linearized
from fourfold.wording import Locale, entry

TRUTH, PROB, NOISY = sample(200)
SAID_ELSEWHERE = {
    "the design": "fold partial_truth",
    "by the rows' sentences": "truth pos_label drop_missing cluster sample_weight",
    "by the intervals' sentences": "interval level resamples seed",
    "by the analysis itself": "prob score pred threshold zones by baseline require maximize cost_fp cost_fn confidence",
    "only choose what is read or shown": "header totals sheet metrics goal",
}


def paragraph(result, lang="en", **options):
    return methods_paragraph(result._document(full=False), result.settings, **options).text(Locale(lang))


def strings(node, scope, module):
    """The strings that an expression can be, following names to their assignments and arguments to their callers."""
    match node:
        case ast.Constant(str(text)):
            return {text}
        case ast.IfExp():
            return strings(node.body, scope, module) | strings(node.orelse, scope, module)
        case ast.BinOp(op=ast.Add()):
            return {
                one + other for one in strings(node.left, scope, module) for other in strings(node.right, scope, module)
            }
        case ast.BinOp(op=ast.Mult(), left=ast.Constant(str(text))):
            return {"", text}
        case ast.Call(func=ast.Attribute(attr="where") | ast.Name("where"), args=[_, *choices]):
            return {text for choice in choices for text in strings(choice, scope, module)}
        case ast.Name(name):
            return {text for value, place in sources(name, scope, module) for text in strings(value, place, module)}
    return set()


def sources(name, scope, module):
    for each in [*ast.walk(scope), *module.body]:
        if isinstance(each, ast.Assign):
            pairs = [(each.targets[0], each.value)]
            if isinstance(each.targets[0], ast.Tuple) and isinstance(each.value, ast.Tuple):
                pairs = zip(each.targets[0].elts, each.value.elts, strict=False)
            for target, value in pairs:
                if getattr(target, "id", "") == name and name not in {getattr(it, "id", "") for it in ast.walk(value)}:
                    yield value, scope
    if name == "method":
        yield from (
            (call.args[-1], caller) for caller, call in calls(module, scope.name) if call.args and caller is not scope
        )


def calls(module, *names):
    for function in ast.walk(module):
        for call in ast.walk(function) if isinstance(function, ast.FunctionDef) else ():
            if isinstance(call, ast.Call) and getattr(call.func, "id", getattr(call.func, "attr", "")) in names:
                yield function, call


def test_every_method_in_the_source_has_a_name_and_a_source():
    found = set()
    for path in Path(ff.__file__).parent.rglob("*.py"):
        module = ast.parse(path.read_text(encoding="utf-8"))
        for scope, call in calls(module, "Bounds", "Estimate", "replace", "_replace"):
            given = [each.value for each in call.keywords if each.arg == "method"]
            given += call.args if isinstance(call.func, ast.Name) and call.func.id != "replace" else []
            found |= {text for node in given for text in strings(node, scope, module)}
    found |= strings(ast.parse(inspect.getsource(linearized.name)).body[0].body[0].value, None, None)
    assert {"wilson", "delong", "mcnemar", "bootstrap", "linearized", "missed-units"} <= found
    assert [name for name in sorted(found - {""}) if "source" not in entry("methods").get(name, {})] == []


@pytest.mark.parametrize("function", [ff.evaluate, ff.compare, ff.gate, ff.choose_threshold])
def test_every_option_that_shapes_the_numbers_has_a_sentence(function):
    said = {*entry("paper.settings"), *" ".join(SAID_ELSEWHERE.values()).split()}
    options = options_of(function).values()
    assert [it.name for it in options if it.in_settings and not it.refused and it.name not in said] == []


def test_a_threshold_is_said_to_be_given_the_default_or_chosen():
    assert "0.3 or more was classified as positive; this threshold was given" in paragraph(
        ff.evaluate(truth=TRUTH, prob=PROB, threshold=0.3)
    )
    assert "is the conventional default" in paragraph(ff.evaluate(truth=TRUTH, prob=PROB))
    assert "was chosen on these data" in paragraph(ff.choose_threshold(truth=TRUTH, prob=PROB, resamples=0))
    assert "classified" not in paragraph(ff.evaluate(truth=TRUTH, score=PROB, metrics=["roc_auc"]))


def test_a_falling_marker_is_positive_at_or_below_its_threshold():
    text = paragraph(ff.evaluate(truth=TRUTH, score={"iron": 100 - 100 * PROB}, lower="iron", threshold=40))
    assert "For iron, a value of 40 or less was classified as positive" in text


def test_a_difference_is_credited_to_its_own_test():
    text = paragraph(ff.evaluate(truth=TRUTH, score={"a": PROB, "b": NOISY}, metrics=["roc_auc"]))
    assert "DeLong's variance on the logit scale (DeLong et al. 1988) for AUC" in text
    assert "DeLong's test for correlated ROC curves (DeLong et al. 1988) for AUC" in text


def test_the_sample_is_told_in_the_order_in_which_it_was_made():
    cases = {"id": list("abcdef"), "y": [1, 1, 0, 0, 1, 0], "age": [30, 40, 50, 60, 70, 10]}
    lab = {"id": list("abcdf"), "crp": [">5", "2", "3", "1", "1"]}
    options = {"truth": "y", "score": "crp", "id": "id", "where": "age>=18", "drop_missing": True, "threshold": ">5"}
    found = paragraph(ff.evaluate(cases, join={"lab": lab}, **options))
    steps = (
        "age at least 18",
        "1 did not meet",
        "matched by id",
        "1 row there was no record in lab",
        "excluded",
        "(>5 in 1 row)",
    )
    assert sorted(steps, key=found.index) == list(steps)
    assert "a result of >5 was classified as positive" in found
    assert "matched" not in paragraph(ff.evaluate(cases, truth="y", score="age", id="id"))


def test_net_benefit_is_defined_once_for_all_its_risks():
    found = paragraph(ff.evaluate(truth=TRUTH, prob=PROB, metrics=["net_benefit@risk=0.1", "net_benefit@risk=0.2"]))
    assert found.count("Vickers and Elkin") == 1


def test_the_options_that_make_the_sample_are_told_once():
    long = {"id": list("abcdabcd"), "model": ["old"] * 4 + ["new"] * 4, "p": [0.9, 0.4, 0.6, 0.1, 0.8, 0.7, 0.3, 0.2]}
    labels = {"labels": {"id": list("ab"), "y": [1, 1]}}
    result = ff.evaluate(long, join=labels, truth="y", prob="p", id="id", model_column="model", unmatched=0)
    found = paragraph(result)
    assert (found.count("were paired by observation"), found.count("did not list were counted")) == (1, 1)


def test_a_label_of_zero_is_told_like_any_other():
    found = paragraph(ff.evaluate(truth=[1, 0, 1, 0], pred=[0, 1, 0, 0], neg_label=0, pred_pos_label=0))
    assert "The negative class was defined as 0." in found and "A prediction of 0 counted as positive." in found
