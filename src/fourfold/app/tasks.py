"""What a worker does: it reads a table, or runs an analysis and writes its result."""

import functools
import io
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fourfold.analyses.declarations import Declaration, Switch
from fourfold.analyses.options import DOCUMENT_OPTIONS
from fourfold.core.errors import InputError, refusal
from fourfold.core.progress import announce
from fourfold.io.access import Access
from fourfold.io.preview import TablePreview, preview_table, sheets_of
from fourfold.io.proposal import likely_encoding
from fourfold.menu import BY_NAME
from fourfold.wording import Locale, Message, Option, command_line, flag

FIGURE_FORMATS = ("png", "svg", "pdf")
_SHEETS_TRIED = 6


class Reading(NamedTuple):
    """A table as it was read, or the reason why it could not be."""

    sheets: Sequence[str] = ()
    sheet: str | None = None
    encoding: str | None = None
    preview: TablePreview | None = None
    problem: Message | None = None


class Run(NamedTuple):
    """An analysis with all its choices, which no longer change."""

    analysis: str
    typed: dict[str, list[str]]
    """What would follow each option's flag. Files go by their names, and those of the first table are `data`."""
    files: list[Path]

    def options(self) -> list[tuple[Declaration, list[str]]]:
        return [
            (it, self.typed[it.name])
            for it in (*BY_NAME[self.analysis].options().values(), *DOCUMENT_OPTIONS)
            if it.name in self.typed
        ]

    def command(self, lang: str, config: str | None = None) -> str:
        """The command that gives the same numbers, with its flags or with a file that holds them."""
        words = ["fourfold", self.analysis, *self.typed.get("data", ())]
        if config:
            return command_line([*words, flag("config"), config])
        for option, texts in self.options():
            for text in texts:
                words += [flag(option.name)] if isinstance(option, Switch) else [flag(option.name), text]
        return command_line([*words, flag("lang"), lang])

    def config(self, lang: str) -> str:
        """JSON writes texts and lists as TOML does."""
        entries: dict[str, object] = {
            flag(option.name)[2:]: True if isinstance(option, Switch) else texts if len(texts) > 1 else texts[0]
            for option, texts in self.options()
        }
        return "".join(
            f"{key} = {json.dumps(it, ensure_ascii=False)}\n" for key, it in (entries | {"lang": lang}).items()
        )


def read(names: Sequence[str], chosen: Access, other_sheets: Sequence[str]) -> Reading:
    """Where no sheet or encoding has been chosen, the likeliest is taken. The user sees it, and can change it."""
    sheets = sheets_of(names[0])
    if len(sheets) > 1:
        likely = [chosen.sheet] if chosen.sheet in sheets else [it for it in sheets if it not in other_sheets] or sheets
        readings = (_read(names, chosen._replace(sheet=sheet, encoding=None)) for sheet in likely[:_SHEETS_TRIED])
        return max(readings, key=_cells)._replace(sheets=sheets)
    chosen = chosen._replace(sheet=None, encoding=None if sheets else chosen.encoding)
    found = _read(names, chosen)
    if found.problem and "encoding" in found.problem.options() and not chosen.encoding:
        return _read(names, chosen._replace(encoding=likely_encoding(names[0])))
    return found


def _cells(reading: Reading) -> int:
    return (reading.preview.rows or 0) * len(reading.preview.header) if reading.preview else -1


def _read(names: Sequence[str], access: Access) -> Reading:
    try:
        return Reading((), access.sheet, access.encoding, preview_table(names, access))
    except InputError as error:
        return Reading((), access.sheet, access.encoding, problem=error.args[0])


def write(run: Run, format: str, lang: str) -> bytes:
    """The result as a file. The figures come together in a zip archive."""
    from fourfold.analyses.result import as_figures, as_file

    given = {option.name: option.from_typed(texts) for option, texts in run.options()}
    given["data"] = run.typed.get("data", [])
    for name, option in BY_NAME[run.analysis].options().items():
        if option.required and name not in given:
            raise refusal("cli.errors.missing", name=Option(name, ...))
    style = {it.name: given.pop(it.name) for it in DOCUMENT_OPTIONS if it.name in given}
    locale = Locale(lang, terms=style.pop("terms", "ml"), fields=True)
    result = _analyse(run.analysis, json.dumps(given), *run.files)
    announce("app.drawing")
    if format == "json":
        return json.dumps(result.to_dict(lang), ensure_ascii=False, indent=2).encode()
    if format not in FIGURE_FORMATS:
        return as_file(result, format, locale, **style)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, figure in as_figures(result, format, locale).items():
            archive.writestr(name, figure)
    return content.getvalue()


@functools.lru_cache(maxsize=1)
def _analyse(name: str, given: str, *_files: Path) -> Any:
    """Another format, title or language needs no new result. Another upload of the same name does."""
    return BY_NAME[name].run(json.loads(given))
