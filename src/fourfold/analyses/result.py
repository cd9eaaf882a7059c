"""What every analysis returns: a result that can be printed, read as JSON or a table, and saved in any format."""

import copy
import importlib
import importlib.util
import math
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

from fourfold.advice.relevance import beside_the_point
from fourfold.analyses.methods import methods_in_parts, methods_paragraph
from fourfold.core.estimate import Estimate
from fourfold.core.version import VERSION
from fourfold.data.roles import KINDS
from fourfold.metrics.names import find_metric
from fourfold.render import plain
from fourfold.render.document import Chart, Document, Paragraph, Section, walk
from fourfold.render.manuscript import for_a_journal
from fourfold.render.markdown import write_markdown
from fourfold.render.output import write_whole
from fourfold.render.plain import Plain, csv_bytes, locale_of
from fourfold.render.text import write_text
from fourfold.results.report import Data, Finding
from fourfold.wording import PYTHON, Locale, Message, Terms

FlatMetrics: TypeAlias = Iterable[tuple[Iterable[str], Estimate | float | None]]
"""Numbers for an experiment tracker, each after the parts of its key, as in `(("new", "roc_auc"), estimate)`."""
NamedEstimates: TypeAlias = Iterable[tuple[str, Estimate | None]]
"""Metrics by their keys, each with its estimate if it has one."""

_KEY_WORDS = {"@": "_at_", ">=": "_ge_", "<=": "_le_", ">": "_gt_", "<": "_lt_"}


class Status(IntEnum):
    """The exit status of the command that gave a result. Bad input, which gives none, has 2."""

    OK = 0
    FAILED = 1
    INCONCLUSIVE = 3


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result(ABC):
    """An analysis adds what it found as fields, and supplies the abstract methods, from which every format is made.

    A field without a leading underscore is public, and so is promised for good.
    """

    _data: Data | None
    findings: tuple[Finding, ...] = ()
    """What deserves attention, warnings first."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The options that shaped the numbers."""

    @property
    def _status(self) -> Status:
        return Status.OK

    def _summary(self) -> Sequence[Message]:
        """The answer in a few sentences. An analysis whose document can be long gives it without building that."""
        return self._contents(full=False).summary

    @abstractmethod
    def _body(self, locale: Locale) -> Plain:
        """The JSON keys of this analysis. `schema`, `summary`, `settings`, `data` and `findings` are added."""

    @abstractmethod
    def _rows(self, locale: Locale) -> list[Plain]:
        """The rows of a tidy table."""

    @abstractmethod
    def _metrics(self) -> FlatMetrics:
        """The numbers worth tracking."""

    @abstractmethod
    def _estimates(self) -> NamedEstimates:
        """The metrics that it gives or judges. They show which options played a part."""

    @abstractmethod
    def _contents(self, full: bool) -> Document:
        """What to tell a reader. A page and a Word file are `full`: they have room for wide tables."""

    @property
    def _subject(self) -> Literal["test", "model"]:
        """What a manuscript is about. Only a prediction model gives probabilities."""
        return "model" if self.settings.get("prob") else "test"

    def _manuscript(self) -> Document:
        """What to tell a journal, in the Word file with clinical terms."""
        return self._contents(full=True)

    def _document(
        self, full: bool, title: str | None = None, show_files: bool = False, all: bool = False, paper: bool = False
    ) -> Document:
        """The contents with what every result has, and with the user's own title."""
        contents = self._manuscript() if paper else self._contents(full)
        models = [name for kind in KINDS for name in self.settings.get(kind, ())]
        folded = set(contents.folded_findings)
        document = contents._replace(
            title=contents.title if title is None else str(title),
            findings=[finding for finding in self.findings if finding not in folded],
            data=self._data,
            level=None if self.settings["interval"] == "none" else contents.level or self.settings["level"],
            several_models=len(models) > 1 or "model_column" in self.settings,
            files=list(dict.fromkeys(Path(path).name for path in input_files(self))) if show_files else [],
        )
        return document.unfolded() if all else document

    def _beside_the_point(self) -> list[Finding]:
        """The findings that have no bearing on any of `_estimates`."""
        metrics = [find_metric(name) for name, _ in self._estimates()]
        return [finding for finding in self.findings if beside_the_point(finding, metrics)]

    def _charts(self) -> Sequence[Chart]:
        """The figures to save as files."""
        return [block for block in walk(self._contents(full=True).blocks) if isinstance(block, Chart)]

    def _markdown(self, document: Document, locale: Locale) -> str:
        return write_markdown(document, locale)

    def _noted(self, unused: Iterable[Message]) -> Self:
        """With these notes on options that had no effect."""
        return replace(self, findings=(*self.findings, *(Finding("option-unused", "info", it) for it in unused)))

    def to_dict(self, lang: str | None = "en") -> dict[str, Any]:
        """What `--json` prints. Only sentences depend on `lang`."""
        locale = locale_of(lang)
        return {
            "schema": plain.SCHEMA,
            "summary": [sentence.text(locale) for sentence in self._summary()],
            "settings": {"version": VERSION, **copy.deepcopy(dict(self.settings))},
            **({} if self._data is None else {"data": plain.data_dict(self._data)}),
            **self._body(locale),
            "findings": plain.finding_dicts(self.findings, locale),
        }

    def to_frame(self, lang: str | None = "en") -> Any:
        """The tidy table that `--csv` writes, as a data frame of pandas, else of Polars, else of Arrow."""
        rows = self._rows(locale_of(lang))
        columns = {key: [row.get(key) for row in rows] for key in dict.fromkeys(key for row in rows for key in row)}
        for library in ("pandas", "polars"):
            if importlib.util.find_spec(library):
                return importlib.import_module(library).DataFrame(columns)
        import pyarrow

        return pyarrow.table(columns)

    def to_metrics(self) -> dict[str, float]:
        """Every finite number under a key that MLflow accepts, such as "new/roc_auc" and "new/roc_auc.low"."""
        keys, flat = _Keys(), dict[str, float]()
        for parts, number in self._metrics():
            key = keys.of(tuple(parts))
            ends = {"": number}
            if isinstance(number, Estimate):
                ends = {"": number.value, ".low": number.low, ".high": number.high}
            flat |= {key + end: float(it) for end, it in ends.items() if it is not None and math.isfinite(it)}
        return flat

    def to_markdown(
        self,
        lang: str | None = "en",
        *,
        title: str | None = None,
        terms: Terms | None = None,
        show_files: bool = False,
        all: bool = False,
    ) -> str:
        """The result in GitHub's Markdown, as for a pull request. The options are those of `to_html`."""
        return as_file(self, "markdown", locale_of(lang, terms), title, show_files, all).decode()

    def to_html(
        self,
        path: str | os.PathLike[str],
        lang: str | None = "en",
        *,
        title: str | None = None,
        terms: Terms | None = None,
        show_files: bool = False,
        all: bool = False,
    ) -> None:
        """Write the result as one page that works offline.

        Args:
            lang: "en" or "ja".
            title: The heading.
            terms: "clinical" speaks of sensitivity, PPV and cut-off, and gives proportions as percentages with counts.
            show_files: Name the input files, without their folders.
            all: Show every metric, comparison, finding and figure, and not only the key ones.
        """
        write_whole(path, as_file(self, "html", locale_of(lang, terms), title, show_files, all), input_files(self))

    def to_docx(
        self,
        path: str | os.PathLike[str],
        lang: str | None = "en",
        *,
        title: str | None = None,
        terms: Terms | None = None,
        show_files: bool = False,
        all: bool = False,
    ) -> None:
        """Write a Word file, which in clinical terms is a manuscript. The options are those of `to_html`."""
        write_whole(path, as_file(self, "docx", locale_of(lang, terms), title, show_files, all), input_files(self))

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        from fourfold.render.page import write_fragment

        return write_fragment(self._document(full=False), PYTHON)


def metric_key(
    model: str, metric: str, by: str | None = None, segment: str | None = None, baseline: str | None = None
) -> tuple[str, ...]:
    """The parts of a tracker's key. A `by` without a segment stands for the gap between its segments."""
    place = () if by is None else ("gap", by) if segment is None else ("by", by, segment)
    return *place, model, *(() if baseline is None else ("minus", baseline)), metric


def input_files(result: Result) -> tuple[str, ...]:
    """The files behind a result, which no output may replace."""
    return () if result._data is None else result._data.files


def paper_locale(result: Result, locale: Locale) -> Locale:
    """With clinical terms, a Word file and the files of figures are for a paper."""
    return locale._replace(paper=result._subject, fields=False) if locale.terms == "clinical" else locale


def as_text(
    result: Result,
    locale: Locale = PYTHON,
    title: str | None = None,
    show_files: bool = False,
    all: bool = False,
    styled: bool = False,
) -> str:
    return write_text(result._document(False, title, show_files, all), locale, styled, titled=title is not None)


def as_file(
    result: Result,
    format: str,
    locale: Locale = PYTHON,
    title: str | None = None,
    show_files: bool = False,
    all: bool = False,
) -> bytes:
    if format == "csv":
        return csv_bytes(result._rows(locale._replace(flags=False, terms="ml")))
    locale = paper_locale(result, locale) if format == "docx" else locale
    document = result._document(format != "markdown", title, show_files, all, bool(locale.paper))
    if format == "markdown":
        return result._markdown(document, locale).encode()
    document = document.abridged() if format == "docx" else document
    if locale.paper:
        document = for_a_journal(document, methods_in_parts(document, result.settings), locale)
    else:
        methods = Paragraph(methods_paragraph(document, result.settings), quotable=True)
        document = document._replace(blocks=[*document.blocks, Section(Message("page.heading.methods"), [methods])])
    # These writers are imported on demand, since they load Matplotlib and python-docx or Jinja.
    if format == "docx":
        from fourfold.render.word import write_word

        return write_word(document, locale)
    from fourfold.render.page import write_page

    return write_page(document, locale)


def as_figures(result: Result, format: str, locale: Locale) -> dict[str, bytes]:
    """The files of a result's figures, by their names. A paper's flow diagram joins them."""
    from fourfold.render.figures.drawing import figure_files

    locale = paper_locale(result, locale)
    blocks = result._manuscript().blocks if locale.paper else ()
    flow = [block for block in blocks if isinstance(block, Chart) and block.kind == "flow"]
    return figure_files([*flow, *result._charts()], format, locale)


class _Keys:
    """Spells names with the few characters that trackers allow, and keeps different names apart.

    MLflow's file store keeps a key as a file. So no key may be the folder of another, or differ from it only in case.
    """

    def __init__(self) -> None:
        self._keys: dict[tuple[tuple[str, ...], bool], str] = {}
        self._taken: set[str] = set()

    def of(self, names: tuple[str, ...], folder: bool = False) -> str:
        if (names, folder) not in self._keys:
            spelt = re.sub("@|[<>]=?", lambda sign: _KEY_WORDS[sign[0]], names[-1])
            # A key has at most 250 characters, and no part of a path may be empty or only dots.
            spelt = re.sub(r"[^\w.-]+", "_", spelt[:44]).strip("_.") or "_"
            key = wanted = f"{self.of(names[:-1], folder=True)}/{spelt}" if names[:-1] else spelt
            ends, copies = ("",) if folder else ("", ".low", ".high"), 1
            while any(key.casefold() + end in self._taken for end in ends):
                copies += 1
                key = f"{wanted}_{copies}"
            self._keys[names, folder] = key
            self._taken.update(key.casefold() + end for end in ends)
        return self._keys[names, folder]
