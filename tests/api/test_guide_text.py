import pytest

import fourfold as ff
from fourfold.advice.guide import advise
from fourfold.api.advice import catalogue_document
from fourfold.metrics.catalogue import CATALOGUE
from fourfold.render.text import write_text
from fourfold.render.typeset import width
from fourfold.wording import LANGUAGES, PYTHON, Locale


def explanation_text(name, locale=PYTHON):
    return ff.explain(name)._text(locale)


def test_the_cells_of_numerator_and_denominator_are_marked_without_colour():
    assert (
        "Cells used           Predicted positive  Predicted negative\n"
        "  Actually positive  [(TP)]                FN\n"
        "  Actually negative   (FP)                 TN\n"
        "  [ ] in the numerator, ( ) in the denominator\n"
    ) in explanation_text("PPV")


def test_a_metric_of_scores_has_no_cells():
    assert "Cells used" not in explanation_text("roc_auc")


def test_an_ambiguous_name_shows_both_meanings():
    text = explanation_text("精度", Locale("ja"))
    assert text.startswith("この名前は複数の指標に使われます")
    assert "  TP / (TP + FP)\n" in text
    assert "  (TP + TN) / (TP + FP + FN + TN)\n" in text


def test_advice_gives_every_reason_and_caution_and_the_option_as_the_reader_types_it():
    advice = advise("positives", 0.01)
    text = " ".join(repr(ff.advise("positives", 0.01)).split())
    assert all(str(sentence) in text for sentence in advice.reasons + advice.cautions)
    assert "goal='positives'" in text
    assert "--goal positives" in ff.advise("positives")._text(Locale(flags=True))


@pytest.mark.parametrize("locale", [Locale(lang) for lang in LANGUAGES])
def test_the_guide_and_every_explanation_fit_and_break_properly(locale):
    texts = [explanation_text(name, locale) for name in CATALOGUE]
    texts += [write_text(catalogue_document(), locale), ff.advise()._text(locale)]
    lines = "\n".join(texts).split("\n")
    assert max(map(width, lines)) <= 80
    assert [line for line in lines if line.lstrip().startswith(("。", "、", "）"))] == []
