import math

import pytest

import fourfold as ff
from fourfold import InputError
from fourfold.analyses.requirements import parse_requirements


@pytest.mark.parametrize(
    ("text", "name", "sign", "bound", "relative"),
    [
        ("recall>=0.8", "recall", ">=", 0.8, False),
        ("  Sensitivity > .8 ", "recall", ">", 0.8, False),
        ("感度≧８０％", "recall", ">=", 0.8, False),
        ("特異度　＞＝　０．９", "specificity", ">=", 0.9, False),
        ("fpr ≤ 0.7 %", "fpr", "<=", 0.007, False),
        ("fpr<1e-3", "fpr", "<", 0.001, False),
        ("LR+>=10", "lr_plus", ">=", 10, False),
        ("LR-<=0.1", "lr_minus", "<=", 0.1, False),
        ("LR->0.1", "lr_minus", ">", 0.1, False),
        ("mcc>=−0.2", "mcc", ">=", -0.2, False),
        ("roc_auc>=baseline", "roc_auc", ">=", 0, True),
        ("roc_auc >= baseline - 0.01", "roc_auc", ">=", -0.01, True),
        ("log loss<=Baseline+0.01", "log_loss", "<=", 0.01, True),
    ],
)
def test_a_requirement_is_read_in_any_spelling_and_keeps_its_text(text, name, sign, bound, relative):
    (found,) = parse_requirements(text)
    assert (found.text, found.metric.name, *found[2:5]) == (text, name, sign, bound, relative)


def test_several_requirements_keep_their_order_and_none_gives_none():
    assert [each.is_floor for each in parse_requirements(["fpr<0.1", "recall>0.5"])] == [False, True]
    assert parse_requirements(None) == ()


def test_only_a_sign_with_equals_is_met_at_the_bound_and_nan_meets_nothing():
    found = parse_requirements(["f1>=0.5", "f1>0.5", "f1<=0.5", "f1<0.5"])
    assert [each.met_by(0.5) for each in found] == [True, False, True, False]
    assert [each.met_by(0.6) for each in found] == [True, True, False, False]
    assert not any(each.met_by(math.nan) for each in found)


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("recall>=80", "recall>=80%"),
        ("recall>=-0.1", "from 0 to 1"),
        ("recall>=baseline-1", "0.01"),
        ("recall", "in quotes"),
        ("rekall>=0.8", "rekall"),
        *(
            (text, "cannot be read")
            for text in ("", "recall=0.8", "recall=>0.8", "recall>=", "recall>=nan", "lr_plus>=1e999", 0.8)
        ),
        ("recall>=0.4+0.4", "cannot be read"),
        ("recall>=baseline-1%", "cannot be read"),
        ("recall>=0.8,f1>=0.5", "on its own"),
    ],
)
def test_a_bad_requirement_is_refused_with_the_remedy(text, remedy):
    with pytest.raises(InputError, match=remedy):
        parse_requirements(text)


@pytest.mark.parametrize("function", [ff.gate, ff.choose_threshold, ff.plan])
def test_too_many_requirements_are_refused_before_the_data_are_read(function):
    with pytest.raises(ff.InputError, match="At most 100 requirements"):
        function("absent.csv", truth="y", prob="p", require=["recall>=0.5"] * 101)
