"""Short ways to read the findings and the verdict of an evaluation."""

import fourfold as ff
from fourfold.wording import Locale


def table(tp, fp, fn, tn, **options):
    return ff.evaluate(ff.Confusion(tp=tp, fp=fp, fn=fn, tn=tn), **options)


def codes(evaluation, severity="warning"):
    return {finding["code"] for finding in evaluation.to_dict()["findings"] if finding["severity"] == severity}


def message(evaluation, code):
    (text,) = (finding["message"] for finding in evaluation.to_dict()["findings"] if finding["code"] == code)
    return text


def verdict(evaluation, lang="en"):
    return [sentence.text(Locale(lang)) for sentence in evaluation._outcome.verdict]
