"""The files and the choices of one piece of work. They stay on the server, so every tab and reload finds them.

The browser sends contents and texts. No text is ever taken for a path: a file option holds only what was uploaded.
"""

import itertools
import re
import shutil
import tempfile
import tomllib
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import IO, Any, NamedTuple

from werkzeug.security import safe_join

from fourfold.analyses.declarations import Declaration, FilePath, Number
from fourfold.analyses.options import DOCUMENT_OPTIONS, RowOptions
from fourfold.app.tasks import Reading, Run
from fourfold.core.errors import refusal
from fourfold.core.options import as_list
from fourfold.data.roles import KINDS
from fourfold.io.joined import InputTable, name_tables
from fourfold.io.names import fold
from fourfold.menu import ANALYSES, Analysis
from fourfold.wording import Message, flag

OF_A_TABLE = ("sheet", "encoding")
"""The options that are chosen beside each table, under keys such as `sheet.patients`."""
_TAKE_FILES = sorted({it.name for each in ANALYSES for it in each.options().values() if isinstance(it, FilePath)})
_MOST_IN_A_NAME = 80
"""Characters, which in Japanese take three of the 255 bytes that a name may have."""
_MOST_IN_SETTINGS = 1 << 20


class Table(NamedTuple):
    """The first table, a joined one, or that of an option such as `reference`. Its files are stacked."""

    name: str
    option: str
    files: list[Path]
    reading: Reading = Reading()

    @property
    def gives_columns(self) -> bool:
        return self.option in ("data", "join")


def key_of(analysis: Analysis, option: Declaration) -> str:
    """Where a choice is kept. An analysis's own options are not shared: `require` differs from one to the next."""
    return f"{analysis.name}.{option.name}" if option.section == "own" else option.name


@dataclass
class Study:
    number: int
    folder: Path
    files: dict[str, list[Path]] = field(default_factory=dict)
    """By their option. Those that came together are `unsorted` until their columns have been seen."""
    texts: dict[str, list[str]] = field(default_factory=lambda: {"terms": ["clinical"]})
    """What each field holds. The predictions are the pairs of `model` and `kind`, where `lower` is a kind of score."""
    is_confirmed: bool = False
    """Whether the user has confirmed the roles of the columns, since the tables last changed."""
    question: str = ANALYSES[0].name
    runs: list[Run] = field(default_factory=list)
    problem: Message | None = None
    """Why the last run or upload failed. It is shown until a choice changes."""

    def __getitem__(self, key: str) -> list[str]:
        return self.texts.get(key, [])

    def add(self, option: str, uploads: Sequence[tuple[str, IO[bytes]]]) -> None:
        """Keep these files, given by their names and contents. A TOML file among them holds choices."""
        tables = [(name, content) for name, content in uploads if not name.lower().endswith(".toml")]
        if option == "replacement" and tables:
            option, self.files["data"] = "data", []
        self.is_confirmed &= option not in ("data", "join")
        for name, content in tables:
            path = Path(tempfile.mkdtemp(dir=self.folder), self._free_name(name))
            with path.open("xb") as file:
                shutil.copyfileobj(content, file)
            self.files.setdefault(option, []).append(path)
        for name, content in uploads:
            if (name, content) not in tables:
                self._take_settings(name, content.read(_MOST_IN_SETTINGS))

    def _free_name(self, given: str) -> str:
        """A plain name that is no pattern, flag or device, and that gives its table a name of its own."""
        plain = "".join(filter(str.isprintable, " ".join(PureWindowsPath(given).name.split())))
        name = re.sub(r'[<>:"|?*=]', "_", unicodedata.normalize("NFC", plain)[-_MOST_IN_A_NAME:]).strip(" .~-")
        stem, dot, ending = (name if name and safe_join("folder", name) else f"data_{name}").partition(".")
        taken = {fold(path.name.partition(".")[0]) for paths in self.files.values() for path in paths}
        stems = itertools.chain([stem], (f"{stem}-{copy}" for copy in itertools.count(2)))
        return next(it for it in stems if fold(it) not in taken) + dot + ending

    def _take_settings(self, name: str, content: bytes) -> None:
        """Fill the fields from a file for `--config`, and name the entries that fill none."""
        try:
            entries = tomllib.loads(content.decode("utf-8-sig", errors="replace"))
        except tomllib.TOMLDecodeError as error:
            raise refusal("cli.config.not-toml", path=name, cause=str(error)) from error
        typed, taken = {key: _as_typed(value) for key, value in entries.items() if value is not False}, {"lang"}
        for analysis in ANALYSES:
            for option in (*analysis.options().values(), *DOCUMENT_OPTIONS):
                if (key := flag(option.name)[2:]) in typed and option.in_app and not isinstance(option, FilePath):
                    self.texts[key_of(analysis, option)] = typed[key]
                    taken.add(key)
        taken |= self._sort_uploads({key: typed[key] for key in _TAKE_FILES if key in typed})
        for key in OF_A_TABLE:
            for table, _, value in (text.rpartition("=") for text in self[key]):
                self.texts[f"{key}.{table or 'first'}"] = [value]
        if models := [(kind, column) for kind in KINDS for column in typed.get(kind, ())]:
            self.texts["model"] = [column for _, column in models]
            self.texts["kind"] = ["lower" if column in self["lower"] else kind for kind, column in models]
        self.is_confirmed = False
        if left := [key for key in typed if key not in taken]:
            raise refusal("app.entries-left", path=name, keys=left)

    def _sort_uploads(self, paths: Mapping[str, list[str]]) -> set[str]:
        """A path in the settings only says what an upload of that name is for. Returns the options that got theirs."""
        unsorted = {path.name: path for path in self.files.get("unsorted", ())}
        names = {option: [PureWindowsPath(path).name for path in each] for option, each in paths.items()}
        found = {option: [unsorted[it] for it in each] for option, each in names.items() if {*each} <= {*unsorted}}
        rest = [path for path in unsorted.values() if not any(path in each for each in found.values())]
        # A workbook may be joined to itself.
        self.files |= found | {"unsorted": rest or list(unsorted.values())[:1]}
        return set(found)

    def choose(self, chosen: Mapping[str, list[str]]) -> None:
        changed = {key for key, texts in chosen.items() if list(filter(None, texts)) != list(filter(None, self[key]))}
        if "model" in changed:
            self.texts = {key: texts for key, texts in self.texts.items() if not key.endswith(".models")}
        self.is_confirmed &= {*OF_A_TABLE, "header", "truth", "model"}.isdisjoint(key.split(".")[0] for key in changed)
        self.texts |= chosen

    def input_tables(self) -> list[InputTable]:
        data, join = ([path.name for path in self.files.get(option, ())] for option in ("data", "join"))
        return name_tables(data, join or None)

    def tables(self) -> list[Table]:
        """They have not been read."""
        if not self.files.get("data"):
            return []
        first, *joined = self.input_tables()
        return [
            Table(first.name or "data", "data", self.files["data"]),
            *(Table(it.name, "join", [path]) for it, path in zip(joined, self.files.get("join", ()), strict=True)),
            *(Table(it, it, self.files[it]) for it in _TAKE_FILES if it != "join" and self.files.get(it)),
        ]

    def uses_rows(self, analysis: Analysis) -> bool:
        is_set_aside = analysis.files == "none" or bool(self[f"{analysis.name}.without_rows"])
        return bool(self.files.get("data")) and not is_set_aside

    def options(self, analysis: Analysis) -> dict[str, Declaration]:
        """Those that the forms of an analysis may set, by their keys."""
        without = () if self.uses_rows(analysis) else RowOptions.__annotations__
        options = (*analysis.options().values(), *DOCUMENT_OPTIONS)
        return {key_of(analysis, it): it for it in options if it.in_app and not it.refused and it.name not in without}

    def predictions(self) -> dict[str, str]:
        """The kind of each, by its column."""
        return {column: kind for column, kind in zip(self["model"], self["kind"], strict=False) if column}

    def models(self, analysis: Analysis) -> dict[str, str]:
        """The predictions that an analysis is to judge. Until some are chosen, all of the kinds that it takes."""
        every, taken = self.predictions(), [name for name, it in analysis.options().items() if not it.refused]
        suitable = [column for column, kind in every.items() if kind in taken]
        chosen = [column for column in self[f"{analysis.name}.models"] if column in every] or suitable or list(every)
        return {column: every[column] for column in (chosen[:1] if analysis.one_model else chosen)}

    def run(self, analysis: Analysis, tables: Sequence[Table]) -> Run:
        """The analysis with the choices as they are now."""
        options = self.options(analysis)
        typed = {it.name: [_plain(it, text) for text in self[key] if text.strip()] for key, it in options.items()}
        uploaded = [name for name in typed if name in _TAKE_FILES] + ["data"] * self.uses_rows(analysis)
        typed |= {name: [path.name for path in self.files.get(name, ())] for name in uploaded}
        if self.uses_rows(analysis):
            typed |= self._typed_models(analysis, typed)
            used = [table for table in tables if table.option in uploaded]
            for name in OF_A_TABLE:
                chosen = {table.name: value for table in used if (value := getattr(table.reading, name))}
                typed[name] = [f"{table}={value}" if len(used) > 1 else value for table, value in chosen.items()]
        files = [path for name in uploaded for path in self.files.get(name, ())]
        return Run(analysis.name, {name: texts for name, texts in typed.items() if texts}, files)

    def _typed_models(self, analysis: Analysis, typed: Mapping[str, list[str]]) -> dict[str, list[str]]:
        models = self.models(analysis)
        found: dict[str, list[str]] = {kind: [] for kind in KINDS}
        for column, kind in models.items():
            found["score" if kind not in KINDS else kind].append(column)
        if not typed.get("model_column"):  # The models of a long table have other names than its column.
            found["lower"] = [column for column, kind in models.items() if kind == "lower"]
        left_out = set(self["model"]) - set(models)
        for option in analysis.options().values():
            if option.by_name and option.name in typed:
                found[option.name] = [text for text in typed[option.name] if text.rpartition("=")[0] not in left_out]
        return found


def _as_typed(entry: Any) -> list[str]:
    if isinstance(entry, dict):
        return [f"{name}={value}" for name, value in entry.items()]
    return [str(value).lower() if isinstance(value, bool) else str(value) for value in as_list(entry)]


def _plain(option: Declaration, text: str) -> str:
    """A Japanese keyboard types full-width digits."""
    name, equals, value = text.strip().rpartition("=")
    number = unicodedata.normalize("NFKC", value)
    return name + equals + (number if isinstance(option, Number) and re.fullmatch(r"[\d.%+-]+", number) else value)
