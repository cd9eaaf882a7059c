"""Requirements such as `recall>=0.8`, `roc_auc>=baseline-0.01` and `gap(fpr)<=0.05`. They are never run as code."""

import math
import operator
import re
import unicodedata
from typing import Any, NamedTuple

from fourfold.advice.naming import SIGN_NAMES
from fourfold.advice.phrases import worded
from fourfold.core.errors import refusal
from fourfold.core.options import as_list
from fourfold.metrics.metric import Metric
from fourfold.metrics.names import find_metric
from fourfold.wording import Message, Option

MAX_REQUIREMENTS = 100
PSI = Metric("psi", family="ranking", better="lower", high=math.inf)
"""The population stability index. It compares two sets of rows and needs no truth, so it is not in the catalogue."""

_SIGNS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_SPELLINGS = str.maketrans({"≥": ">=", "≧": ">=", "⩾": ">=", "≤": "<=", "≦": "<=", "⩽": "<=", "−": "-"})
_DIGITS = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
_NUMBER = rf"{_DIGITS}(?:e[+-]?[0-9]+)?"
_FORM = re.compile(
    rf"""(?P<name>[^<>=@]+ (?:@[^<>=]*(?:=[^<>=]+)?)?) (?P<sign>[<>]=?) \s*
    (?: (?P<percent>[+-]?{_DIGITS}) \s* %
      | (?P<number>[+-]?{_NUMBER})
      | (?P<baseline>baseline|ベースライン|(?P<reference>reference|参照)) \s* (?P<margin>[+-]\s*{_NUMBER})? )""",
    re.VERBOSE | re.IGNORECASE,
)
_GAP = re.compile(r"(?:gap|格差|差|(?P<ratio>ratio|比))\s*\((?P<name>.*)\)(?P<rest>[^()]*)", re.IGNORECASE)


class Requirement(NamedTuple):
    text: str
    """As the user wrote it."""
    metric: Metric
    sign: str
    """One of >=, >, <= and <."""
    bound: float
    """For a relative requirement, a bound on the model's value minus the baseline's."""
    relative: bool = False
    gap: bool = False
    """The bound is on the metric's highest value in a segment minus its lowest. A floor is on their `ratio`."""

    @property
    def is_floor(self) -> bool:
        return self.sign.startswith(">")

    @property
    def ratio(self) -> bool:
        """The bound is on the metric's lowest value in a segment over its highest."""
        return self.gap and self.is_floor

    @property
    def wording(self) -> str:
        """For a gap or a ratio, the table of the wording that describes it."""
        return "gaps.ratio" if self.ratio else "gaps"

    @property
    def quantity(self) -> Message:
        """What is bounded, such as "recall" or "the gap in recall"."""
        return Message(f"{self.wording}.of", metric=self.metric.noun) if self.gap else self.metric.noun

    @property
    def limit(self) -> Message:
        """Such as "at least 0.8"."""
        return Message(f"text.limits.{SIGN_NAMES[self.sign]}", bound=self._number(self.bound))

    def words(self, baseline: Message | str | None = None) -> Message:
        """Such as "recall of at least 0.8". `baseline` names what a relative requirement is set against."""
        sign, bound = SIGN_NAMES[self.sign], self._number(abs(self.bound) if self.relative else self.bound)
        if not self.relative:
            quantity = Message(f"{self.wording}.a", metric=self.metric.noun) if self.gap else self.metric.noun
            return Message(f"requirements.words.{sign}", metric=quantity, bound=bound)
        margin = "plus" if self.bound > 0 else "minus" if self.bound else "none"
        other = Message(f"requirements.margin-of.{margin}", baseline=baseline, margin=bound)
        return Message(f"requirements.relative.{sign}", metric=self.metric.noun, other=other)

    def _number(self, value: float) -> Message | str:
        return worded(f"{value:.12g}", None if self.ratio or self.metric is PSI else self.metric.name)

    def met_by(self, value: Any) -> Any:
        """Whether a number, or each one in an array, meets it. NaN never does."""
        return _SIGNS[self.sign](value, self.bound)


def parse_requirements(require: Any, *, gaps: bool = False, monitored: bool = False) -> tuple[Requirement, ...]:
    """The option `require`: None, one string or several. Only an analysis that says so takes `gaps`.

    A `monitored` model has a reference in place of a baseline, and has the metric `psi`.
    """
    if len(texts := as_list(require)) > MAX_REQUIREMENTS:
        raise refusal("requirements.too-many", limit=MAX_REQUIREMENTS, n=len(texts))
    requirements = tuple(_parse(text, monitored) for text in texts)
    if not gaps and (gap := next((each for each in requirements if each.gap), None)):
        raise refusal("gaps.refused.only-gate", text=gap.text)
    return requirements


def _parse(text: object, monitored: bool) -> Requirement:
    if not isinstance(text, str):
        raise refusal("requirements.form", text=text)
    plain = unicodedata.normalize("NFKC", text).translate(_SPELLINGS).strip()
    if gap := _GAP.fullmatch(plain):
        plain = gap["name"].strip() + gap["rest"]
    found = _FORM.fullmatch(plain)
    if gap and not (found and found["sign"].startswith(">" if gap["ratio"] else "<") and not found["baseline"]):
        if gap["ratio"]:
            raise refusal("gaps.ratio.form", text=text, example=Option("require", "ratio(flag_rate)>=0.8"))
        raise refusal("gaps.refused.form", text=text, example=Option("require", "gap(fpr)<=0.05"))
    if not found:
        if re.search(r"[<>]|^[^@]*=|=.*=", plain) or not plain:
            raise refusal("requirements.form", text=text)
        metric = _metric(plain, monitored)
        example = metric.name + ("<=0.2" if metric.better == "lower" else ">=0.8" if metric.high > 0 else ">=-100")
        raise refusal("requirements.no-bound", text=text, example=Option("require", example))
    if found["baseline"] and bool(found["reference"]) != monitored:
        meant = plain.replace(found["baseline"], "reference" if monitored else "baseline")
        raise refusal("requirements.against", text=text, example=Option("require", meant))
    metric, sign = _metric(found["name"].strip(), monitored), found["sign"]
    # An exponent, unlike a division by 100, gives exactly the number that the decimal would.
    digits = f"{found['percent']}e-2" if found["percent"] else found["number"] or found["margin"] or "0"
    requirement = Requirement(text, metric, sign, float("".join(digits.split())), bool(found["baseline"]), bool(gap))
    _check_bound(requirement)
    return requirement


def _metric(name: str, monitored: bool) -> Metric:
    return PSI if monitored and name.casefold() == PSI.name else find_metric(name)


def _check_bound(requirement: Requirement) -> None:
    text, metric, sign, bound, relative, gap = requirement
    if not math.isfinite(bound):
        raise refusal("requirements.form", text=text)
    if requirement.ratio:
        if metric.low < 0:
            raise refusal("gaps.ratio.signed", name=metric.name, example=Option("require", f"gap({metric.name})<=0.05"))
        if not 0 < bound < 1:
            raise refusal("gaps.ratio.form", text=text, example=Option("require", f"ratio({metric.name})>=0.8"))
    elif gap:
        if not 0 < bound < metric.high - metric.low:
            raise refusal("gaps.refused.range", text=text, example=Option("require", f"gap({metric.name})<=0.05"))
    elif relative:
        if abs(bound) >= metric.high - metric.low:
            raise refusal("requirements.margin", text=text, name=metric.name, low=metric.low, high=metric.high)
    elif not metric.low <= bound <= metric.high:
        said = {"text": text, "name": metric.name, "low": metric.low, "high": metric.high}
        if metric.high == 1 < bound <= 100:
            raise refusal("requirements.percent", **said, example=Option("require", f"{metric.name}{sign}{bound:g}%"))
        raise refusal("requirements.range", **said)
