"""Whatever the data and the options, every format can be written, and what can be checked of a sentence is true.

`python tests/invariants/test_sentences.py FIRST LAST` tries more seeds, and prints what fails.
"""

import html
import io
import json
import re
import sys
import traceback
from pathlib import Path

import docx
import numpy as np
import pytest

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))

from support.awkward import Draw

import fourfold as ff
from fourfold.analyses.result import as_file, as_text
from fourfold.metrics.names import find_metric
from fourfold.render.page import write_fragment
from fourfold.wording import LANGUAGES, TERMS, Locale, Message, entry

SEEDS = {"evaluate": 60, "compare": 8, "gate": 12, "choose_threshold": 12, "calibrate": 8, "find_slices": 6, "plan": 6}
SEEDS |= {"pool": 16}
NUMBER = r"[-+]?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?"
NEVER = {
    "a value of Python's": r"(?<![\w-])(nan|inf|None|np\.\w+)(?![A-Za-z])",
    "a run of digits": r"0{12}|(?<![.\d])\d{19}",
    "a template": r"\{\w*\}|\{@",
    "a negative zero": r"(?<![\w.])-0(\.0+)?(?![\d.])",
    "a count of one with a plural": r"(?<![\d.,/])1 (rows|observations|segments|clusters|models|folds|cases)\b",
}
NEVER_IN_A_SENTENCE = {"a missing number": "(?<!率)–", "a gap": r"  |\(\)|, \.| \.(\s|$)|\.\.|。。|^\s|\s$"}


def number(text):
    return float(str(text).replace(",", "").replace("∞", "inf").rstrip("%"))


def nested(value):
    """Every message within a value, and the value itself if it is one."""
    if isinstance(value, Message):
        yield value
    for inner in value.values.values() if isinstance(value, Message) else value if isinstance(value, list) else ():
        yield from nested(inner)


class Facts:
    """What a sentence about one model, or about all, can be checked against."""

    def __init__(self, draw, answer, model):
        self.draw, self.answer, self.data = draw, answer, answer.get("data")
        self.name = model or "m0"
        self.kept = np.not_equal(draw.data["y"], None) | ("partial_truth" in draw.options)
        self.kept &= draw.data.get("count", 1) > 0

    def flags(self, model=None):
        """Worked out afresh from the columns."""
        name, options = model or self.name, self.draw.options
        column, threshold = self.draw.data[name][self.kept], self.answer.get("threshold", options.get("threshold", 0.5))
        if name in options.get("pred", ()):
            return column == "ill"
        return column <= float(threshold) if name in options.get("lower", ()) else column >= float(threshold)

    def rows(self, chosen):
        return (chosen * self.draw.data.get("count", np.ones(self.draw.n))[self.kept]).sum()

    @property
    def truth(self):
        return self.draw.data["y"][self.kept] == "ill"

    def metrics(self, noun):
        """Each model's value of the metric with this noun, turned so that higher is better."""
        return {
            name: (-1 if find_metric(key).better == "lower" else 1) * estimate["value"]
            for name, model in self.answer.get("models", {}).items()
            for key, estimate in model["metrics"].items()
            if find_metric(key).noun == noun and estimate["value"] is not None
        }

    def ahead(self, metric, one, other):
        values = self.metrics(metric)
        return one not in values or other not in values or values[one] >= values[other]


def counts_are_right(facts, tp, p, fp, q, **_):
    return any(
        [tp, p, fp, q] == [*map(facts.rows, (flags & facts.truth, facts.truth, flags & ~facts.truth, ~facts.truth))]
        for flags in (facts.flags(name) for name in facts.draw.data if re.fullmatch(r"m\d", name))
    )


def is_best(facts, best, metric, **_):
    return all(facts.ahead(metric, best, other) for other in facts.metrics(metric))


def is_worse(facts, **_):
    found = facts.answer["slices"] + facts.answer["harder"]
    metric = find_metric(facts.answer["metric"])
    pairs = [(it["value"], it["rest"]) for it in found if None not in (it["value"], it["rest"]) and not metric.ideal]
    return metric.better == "neither" or all((own > rest) == (metric.better == "lower") for own, rest in pairs)


def n_checks(facts, verdict):
    return sum(check["verdict"] == verdict for check in facts.answer["checks"])


CLAIMS = {
    "verdict.interval": lambda _, value, low, high, **__: number(low) <= number(value) <= number(high),
    "verdict.best.interval": lambda _, value, low, high, **__: number(low) <= number(value) <= number(high),
    "verdict.counts": counts_are_right,
    "verdict.counts-and-shares": counts_are_right,
    "verdict.one-class": lambda facts, **_: facts.truth.all() or not facts.truth.any() or "labelled" in facts.data,
    "verdict.best.ahead": is_best,
    "verdict.best.close": is_best,
    "verdict.best.tied": is_best,
    "verdict.pair.better": lambda facts, model, baseline, metric, **_: facts.ahead(metric, model, baseline),
    "verdict.pair.worse": lambda facts, model, baseline, metric, **_: facts.ahead(metric, baseline, model),
    "findings.few-flagged.none": lambda facts, **_: not facts.flags().any(),
    "findings.few-flagged.some": lambda facts, rows, **_: rows == facts.rows(facts.flags()),
    "findings.no-better-than-baseline.constant": lambda facts, **_: (
        len(set(facts.draw.data[facts.name][facts.kept])) == 1 or len(set(facts.flags())) == 1
    ),
    "findings.no-threshold": lambda facts, **_: not facts.answer.get("models", {}).get(facts.name, {}).get("confusion"),
    "findings.labels-as-scores": lambda facts: len(set(facts.draw.data[facts.name][facts.kept])) == 2,
    "findings.inverted-scores.prob": lambda _, value, **__: number(value) < 0.5,
    "findings.miscalibrated.high": lambda _, expected, observed: number(expected) > number(observed),
    "findings.miscalibrated.low": lambda _, expected, observed: number(expected) < number(observed),
    "findings.miscalibrated.extreme": lambda _, slope: 0 < number(slope) < 1,
    "findings.miscalibrated.timid": lambda _, slope: number(slope) > 1,
    "findings.f1-trap": lambda _, value, floor, **__: number(value) < number(floor),
    "findings.rare-class": lambda _, accuracy, majority, **__: number(accuracy) <= number(majority),
    "findings.small-sample.both": lambda facts, positives, **_: positives == facts.data["positives"],
    "findings.segment-gap.first": lambda _, high_value, low_value, low, **__: (
        number(high_value) - number(low_value) >= number(low) - 0.002
    ),
    "gate.summary.fail": lambda facts, some, total: (
        (some, total) == (n_checks(facts, "fail"), len(facts.answer["checks"]))
    ),
    "gate.summary.pass": lambda facts, total, **_: total == n_checks(facts, "pass") == len(facts.answer["checks"]),
    "gate.summary.inconclusive": lambda facts, some, **_: (
        (some, 0) == (n_checks(facts, "inconclusive"), n_checks(facts, "fail"))
    ),
    "threshold.flags-everything": lambda facts: facts.flags().mean() > 0.8 or "sample_weight" in facts.draw.options,
    "calibrate.summary.lower": lambda _, before, after, **__: number(after) <= number(before),
    "calibrate.summary.helps": lambda facts, **_: bool(facts.answer["code"]),
    "slices.summary.only": is_worse,
    "slices.summary.first": is_worse,
    "slices.summary.none": lambda facts, **_: not facts.answer["slices"] + facts.answer["harder"],
    "plan.size": lambda _, n, positives, **__: 0 <= positives <= n,
}
"""By the code of a message, whether it is true. Each takes the facts and the message's values."""


def assert_clean(text, patterns=NEVER):
    for what, pattern in patterns.items():
        assert not (found := re.search(pattern, text)), f"{what}: {text[max(found.start() - 90, 0) : found.end() + 50]}"


def without_code(text):
    return re.sub(r"(?s)(import (json|numpy)|CASE\n).*?(?=\n\n[A-Z#]|\n```|</code>|END|$)", "", text)


def without_tags(page):
    return html.unescape(re.sub(r"(?s)<(style|script|pre)\b.*?</\1>|<[^>]*>", " ", page))


def check(analysis, seed, with_figures=False):
    """Returns the codes of the claims that were checked."""
    draw = Draw(analysis, seed)
    try:
        result = getattr(ff, analysis)(draw.data, **draw.options)
    except ff.InputError as error:
        assert_clean(str(error))
        return set()
    answer = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    said = [(it, None) for it in result._summary()] + [(it._words, it.model) for it in result.findings]
    locale = Locale(LANGUAGES[seed % 2], terms=TERMS[seed // 2 % 2])
    for each in (Locale(lang, flags, terms) for lang in LANGUAGES for flags, terms in enumerate(TERMS)):
        for message, _ in said:
            assert_clean(message.text(each), NEVER | NEVER_IN_A_SENTENCE)
            assert all(0 <= number(it) <= 100 for it in re.findall(rf"({NUMBER})% of", message.text(each)))
    for each in (locale._replace(lang=lang) for lang in LANGUAGES):
        assert_clean(without_code(as_text(result, each) + as_file(result, "markdown", each).decode()))
        assert_clean(without_tags(write_fragment(result._document(full=False), each)))
        assert not re.search(r'(^|,)"?nan', as_file(result, "csv", each).decode())
    if with_figures:
        assert_clean(without_tags(as_file(result, "html", locale).decode()))
        word = docx.Document(io.BytesIO(as_file(result, "docx", locale)))
        assert_clean(" ".join(it.text for it in word.paragraphs if it.style.name != "Cell"))
    checked = set()
    for sentence, model in said:
        for message in (it for it in nested(sentence) if it.code in CLAIMS):
            assert CLAIMS[message.code](Facts(draw, answer, model), **message.values), f"false: {sentence}"
            checked.add(message.code)
    return checked


@pytest.mark.parametrize("analysis", SEEDS)
def test_every_sentence_is_well_formed_and_true(analysis):
    assert set().union(*(check(analysis, seed) for seed in range(SEEDS[analysis])))


@pytest.mark.parametrize(("seed", "analysis"), list(enumerate(SEEDS)))
def test_the_page_and_the_word_file_are_well_formed_too(analysis, seed):
    assert any(check(analysis, each, with_figures=True) for each in range(seed, 40))


def test_every_claim_is_of_a_sentence_that_exists():
    assert all("en" in entry(code) for code in CLAIMS)


if __name__ == "__main__":
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        for analysis in (name for name, share in SEEDS.items() if seed % 60 < 2 * share):
            try:
                check(analysis, seed, with_figures=seed % 101 == 0)
            except Exception:
                print(analysis, seed, traceback.format_exc(limit=-1), sep="\n", flush=True)
