import pytest

from fourfold.advice.guide import GOALS, advise
from fourfold.analyses.guide import catalogue_document, explanation_document, guide_document
from fourfold.metrics.catalogue import CATALOGUE
from fourfold.metrics.names import meanings
from fourfold.render.text import write_text
from fourfold.render.typeset import width
from fourfold.wording import LANGUAGES, PYTHON, Locale


def advice_text(advice, locale=PYTHON):
    return write_text(guide_document([advice]), locale)


def explanation_text(metrics, locale=PYTHON):
    return write_text(explanation_document(metrics, locale.lang), locale)


def test_the_cells_of_numerator_and_denominator_are_marked_without_colour():
    assert (
        "Cells used           Predicted positive  Predicted negative\n"
        "  Actually positive  [(TP)]                FN\n"
        "  Actually negative   (FP)                 TN\n"
        "  [ ] in the numerator, ( ) in the denominator\n"
    ) in explanation_text(meanings("PPV"))


def test_a_metric_of_scores_has_no_cells():
    assert "Cells used" not in explanation_text(meanings("roc_auc"))


def test_an_ambiguous_name_shows_both_meanings():
    text = explanation_text(meanings("精度"), Locale("ja"))
    assert text.startswith("この名前は複数の指標に使われます")
    assert "  TP / (TP + FP)\n" in text
    assert "  (TP + TN) / (TP + FP + FN + TN)\n" in text


def test_advice_gives_every_reason_and_caution_and_the_option_as_the_reader_types_it():
    advice = advise("positives", 0.01)
    text = " ".join(advice_text(advice).split())
    assert all(str(sentence) in text for sentence in advice.reasons + advice.cautions)
    assert "goal='positives'" in text
    assert "--goal positives" in advice_text(advice, Locale(flags=True))


@pytest.mark.parametrize("locale", [Locale(lang) for lang in LANGUAGES])
def test_the_guide_and_every_explanation_fit_and_break_properly(locale):
    texts = [explanation_text(meanings(name), locale) for name in CATALOGUE]
    texts += [write_text(each, locale) for each in (catalogue_document(), guide_document(list(map(advise, GOALS))))]
    lines = "\n".join(texts).split("\n")
    assert max(map(width, lines)) <= 80
    assert [line for line in lines if line.lstrip().startswith(("。", "、", "）"))] == []
