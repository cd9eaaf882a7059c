"""What `gate` returns."""

from collections.abc import Callable

from fourfold.analyses.gate.document import gate_document, gate_summary, shortened
from fourfold.analyses.gate.outcome import Decision, Verdict
from fourfold.analyses.result import FlatMetrics, NamedEstimates, Result, metric_key
from fourfold.render.document import Document
from fourfold.render.plain import Plain, estimate_dict
from fourfold.wording import Locale, Message

MOST_IN_A_COMMENT = 65_536
"""The characters that GitHub allows in a comment."""


class GateResult(Result[Decision]):
    """The result of `gate`. Print it to read it. It is true only if the gate passed, so it can be asserted."""

    @property
    def verdict(self) -> Verdict:
        """One of "pass", "fail" and "inconclusive"."""
        return self._outcome.verdict

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def _body(self, locale: Locale) -> Plain:
        return {"verdict": self.verdict, "checks": self._rows(locale)}

    def _rows(self, locale: Locale) -> list[Plain]:
        return [
            {"require": check.requirement.text}
            | {key: getattr(check, key) for key in ("model", "by", "segment", "verdict")}
            | estimate_dict(check.estimate, locale)
            | {"n": check.n, "rows_needed": check.rows_needed}
            for check in self._outcome.checks
        ]

    def _metrics(self) -> FlatMetrics:
        yield ("passed",), float(bool(self))
        for check in self._outcome.checks:
            baseline = self._outcome.baseline if check.requirement.relative else None
            name = check.requirement.metric.name
            yield metric_key(check.model, name, check.by, check.segment, baseline), check.estimate

    def _summary(self) -> list[Message]:
        return gate_summary(self._outcome)

    def _estimates(self) -> NamedEstimates:
        return [(check.requirement.metric.name, check.estimate) for check in self._outcome.checks]

    def _markdown(self, write: Callable[[Document], str]) -> str:
        text, share = write(self._document(full=False)), 1.0
        while len(text) > MOST_IN_A_COMMENT and share > 1e-9:
            share *= 0.9 * MOST_IN_A_COMMENT / len(text)
            text = write(shortened(self._outcome, self.settings, share))
        # Only a title or names that fill a comment on their own are still too long.
        return text if len(text) <= MOST_IN_A_COMMENT else text[: MOST_IN_A_COMMENT - 2] + "…\n"

    def _document(self, full: bool) -> Document:
        return gate_document(self._outcome, self.settings)
