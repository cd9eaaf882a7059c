"""The files and the choices of one piece of work. They stay on the server, so every tab and reload finds them.

The browser sends contents and texts. No text is ever taken for a path: a file option holds only what was uploaded.
"""

import itertools
import re
import shutil
import tempfile
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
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
_MOST_IN_A_NAME = 80
"""Characters, which in Japanese take three of the 255 bytes that a name may have."""
_MOST_IN_SETTINGS = 1 << 20


class Table(NamedTuple):
    """The first table, which may be stacked from several files, or a joined one."""

    name: str
    files: list[Path]
    reading: Reading = Reading()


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

    def add(self, option: str, uploads: Iterable[tuple[str, IO[bytes]]]) -> None:
        """Keep these files, given by their names and contents. A TOML file among them holds choices."""
        joined = []
        for name, content in uploads:
            if name.lower().endswith(".toml"):
                joined += self._take_settings(name, content.read(_MOST_IN_SETTINGS))
                continue
            path = Path(tempfile.mkdtemp(dir=self.folder), self._free_name(name))
            with path.open("xb") as file:
                shutil.copyfileobj(content, file)
            self.files.setdefault(option, []).append(path)
        if option == "unsorted" and (unsorted := self.files.get(option)):
            named = [path for name in joined for path in unsorted if path.name == name]
            # A workbook may be joined to itself.
            self.files |= {"join": named, option: [path for path in unsorted if path not in named] or unsorted[:1]}
        self.is_confirmed &= option not in ("data", "join")

    def _free_name(self, given: str) -> str:
        """A plain name that is no pattern, flag or device, and that gives its table a name of its own."""
        plain = "".join(filter(str.isprintable, " ".join(PureWindowsPath(given).name.split())))
        name = re.sub(r'[<>:"|?*=]', "_", unicodedata.normalize("NFC", plain)[-_MOST_IN_A_NAME:]).strip(" .~-")
        stem, dot, ending = (name if name and safe_join("folder", name) else f"data_{name}").partition(".")
        taken = {fold(path.name.partition(".")[0]) for paths in self.files.values() for path in paths}
        stems = itertools.chain([stem], (f"{stem}-{copy}" for copy in itertools.count(2)))
        return next(it for it in stems if fold(it) not in taken) + dot + ending

    def _take_settings(self, name: str, content: bytes) -> list[str]:
        """Fill the fields from a file for `--config`. Its paths only say which of the uploads are to be joined."""
        try:
            entries = tomllib.loads(content.decode("utf-8-sig", errors="replace"))
        except tomllib.TOMLDecodeError as error:
            raise refusal("cli.config.not-toml", path=name, cause=str(error)) from error
        typed = {key: _as_typed(value) for key, value in entries.items() if value is not False}
        for analysis in ANALYSES:
            for option in (*analysis.options().values(), *DOCUMENT_OPTIONS):
                self.texts |= {key_of(analysis, option): typed[key] for key in [flag(option.name)[2:]] if key in typed}
        for key in OF_A_TABLE:
            for table, _, value in (text.rpartition("=") for text in self[key]):
                self.texts[f"{key}.{table or 'first'}"] = [value]
        if models := [(kind, column) for kind in KINDS for column in self[kind]]:
            self.texts["model"] = [column for _, column in models]
            self.texts["kind"] = ["lower" if column in self["lower"] else kind for kind, column in models]
        self.is_confirmed = False
        return [PureWindowsPath(path).name for path in self["join"]]

    def choose(self, chosen: Mapping[str, list[str]]) -> None:
        changed = {key for key, texts in chosen.items() if list(filter(None, texts)) != list(filter(None, self[key]))}
        if "model" in changed:
            self.texts = {key: texts for key, texts in self.texts.items() if not key.endswith(".models")}
        self.is_confirmed &= not any(
            key.partition(".")[0] in (*OF_A_TABLE, "header", "truth", "model") for key in changed
        )
        self.texts |= chosen

    def input_tables(self) -> list[InputTable]:
        data, join = ([path.name for path in self.files.get(option, ())] for option in ("data", "join"))
        return name_tables(data, join or None)

    def tables(self) -> list[Table]:
        """They have not been read."""
        if not self.files.get("data"):
            return []
        files = [self.files["data"], *([path] for path in self.files.get("join", ()))]
        return [Table(it.name or "data", paths) for it, paths in zip(self.input_tables(), files, strict=True)]

    def uses_rows(self, analysis: Analysis) -> bool:
        is_set_aside = analysis.files == "none" or bool(self[f"{analysis.name}.without_rows"])
        return bool(self.files.get("data")) and not is_set_aside

    def options(self, analysis: Analysis) -> dict[str, Declaration]:
        """Those that the forms of an analysis may set, by their keys."""
        without = () if self.uses_rows(analysis) else RowOptions.__annotations__
        options = [
            it
            for it in (*analysis.options().values(), *DOCUMENT_OPTIONS)
            if it in analysis.more or it.name not in without
        ]
        return {key_of(analysis, it): it for it in options if it.in_app and not it.refused}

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
        options, files = self.options(analysis), list[Path]()
        typed = {it.name: [_plain(it, text) for text in self[key] if text.strip()] for key, it in options.items()}
        for name in [it.name for it in options.values() if isinstance(it, FilePath)] + ["data"] * self.uses_rows(
            analysis
        ):
            files += self.files.get(name, ())
            typed[name] = [path.name for path in self.files.get(name, ())]
        if self.uses_rows(analysis):
            typed |= self._typed_models(analysis, typed)
            for name in OF_A_TABLE:
                chosen = {table.name: value for table in tables if (value := getattr(table.reading, name))}
                typed[name] = [f"{table}={value}" if len(tables) > 1 else value for table, value in chosen.items()]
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
