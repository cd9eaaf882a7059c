"""The files and the choices of one piece of work. They stay on the server, so every tab and reload finds them.

The browser sends contents and texts. No text is ever taken for a path: a file option holds only what was uploaded.
"""

import itertools
import re
import shutil
import tempfile
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import IO, NamedTuple

from werkzeug.security import safe_join

from fourfold.analyses.declarations import Declaration, FilePath, Number
from fourfold.analyses.options import DOCUMENT_OPTIONS, RowOptions
from fourfold.app.tasks import Reading, Run
from fourfold.config import as_typed, read_entries
from fourfold.core.errors import refusal
from fourfold.data.roles import KINDS
from fourfold.io.joined import InputTable, name_tables, table_name
from fourfold.io.names import fold
from fourfold.menu import ANALYSES, BY_NAME, Analysis
from fourfold.wording import Message, flag

AT_FIRST = {"terms": ["clinical"]}
"""The choices with which a study starts."""
DIRECTED_KINDS = ("score", "lower", "prob", "pred")
"""What a prediction may be, where `lower` is a score whose low values mean positive."""
OF_A_TABLE = ("sheet", "encoding")
"""The options that are chosen beside each table, under keys such as `sheet.patients`."""
_CONFIRMED = {*OF_A_TABLE, "header", "truth", "model", "kind"}
"""After a change to one of these, the roles of the columns must be confirmed again."""
_TAKE_FILES = sorted({it.name for each in ANALYSES for it in each.options().values() if isinstance(it, FilePath)})
_MOST_IN_A_NAME = 80
"""Characters, which in Japanese take three of the 255 bytes that a name may have."""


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


def _offered(analysis: Analysis) -> dict[str, Declaration]:
    options = (*analysis.options().values(), *DOCUMENT_OPTIONS)
    return {key_of(analysis, it): it for it in options if it.in_app and not it.refused}


@dataclass
class Study:
    number: int
    folder: Path
    files: dict[str, list[Path]] = field(default_factory=dict)
    """By their option. Those that came together are `unsorted` until their columns have been seen."""
    texts: dict[str, list[str]] = field(default_factory=AT_FIRST.copy)
    """What each field holds. The predictions are the pairs of `model` and `kind`."""
    is_confirmed: bool = False
    """Whether the user has confirmed the roles of the columns, since the tables last changed."""
    question: str = ANALYSES[0].name
    runs: list[Run] = field(default_factory=list)
    problem: Message | None = None
    """Why the last run or upload failed. It is shown until a choice changes."""

    def __getitem__(self, key: str) -> list[str]:
        return self.texts.get(key, [])

    def add(self, option: str, uploads: Sequence[tuple[str, IO[bytes]]]) -> None:
        """Keep these files, given by their names and contents. A TOML file among them holds choices.

        The option `replace.0` puts a file in the place of the first table's, also where another sheet of it is joined.
        """
        settings = [(name, content) for name, content in uploads if name.lower().endswith(".toml")]
        replaced = {f"replace.{at}": table.files[0] for at, table in enumerate(self.tables())}.get(option)
        self.is_confirmed &= not (settings or replaced or option in ("data", "join"))
        for name, content in (it for it in uploads if it not in settings):
            path = Path(tempfile.mkdtemp(dir=self.folder), self._free_name(name, replaced))
            with path.open("xb") as file:
                shutil.copyfileobj(content, file)
            if replaced:
                self.files = {key: [path if it == replaced else it for it in old] for key, old in self.files.items()}
            else:
                self.files.setdefault(option, []).append(path)
        for name, content in settings:
            self._take_settings(name, content)

    def _free_name(self, given: str, replaced: Path | None) -> str:
        """A plain name that is no pattern, flag or device, and that gives its table a name of its own."""
        plain = "".join(filter(str.isprintable, " ".join(PureWindowsPath(given).name.split())))
        name = re.sub(r'[<>:"|?*=]', "_", unicodedata.normalize("NFC", plain)[-_MOST_IN_A_NAME:]).strip(" .~-")
        name = name if name and safe_join("folder", name) else f"data_{name}"
        taken = {fold(table_name(path)) for paths in self.files.values() for path in paths if path != replaced}
        stem = table_name(name)
        copies = (f"{stem}-{copy}{name.removeprefix(stem)}" for copy in itertools.count(2))
        return next(it for it in itertools.chain([name], copies) if fold(table_name(it)) not in taken)

    def _take_settings(self, name: str, content: IO[bytes]) -> None:
        """Fill the fields from a file for `--config`, and name the entries that fill none."""
        entries, paths, taken = read_entries(name, content), {}, {"lang"}
        for analysis in ANALYSES:
            for field_key, option in _offered(analysis).items():
                if (key := flag(option.name)[2:]) not in entries:
                    continue
                if isinstance(option, FilePath):
                    paths[key] = as_typed(name, key, entries[key], option)
                else:
                    self.texts[field_key] = as_typed(name, key, entries[key], option)
                    taken.add(key)
        taken |= self._sort_uploads(paths)
        if models := [(kind, column) for kind in KINDS if kind in entries for column in self[kind]]:
            self.texts["model"] = [column for _, column in models]
            self.texts["kind"] = ["lower" if column in self["lower"] else kind for kind, column in models]
        # The app names such a file after its analysis.
        if (stem := re.split(r"\W", name)[0]) in BY_NAME:
            self.question = stem
        if left := [key for key in entries if key not in taken]:
            raise refusal("app.entries-left", path=name, keys=left)

    def _sort_uploads(self, paths: Mapping[str, list[str]]) -> set[str]:
        """A path in the settings only says what an upload of that name is for. Returns the options that got theirs."""
        unsorted = {path.name: path for path in self.files.get("unsorted", ())}
        names = {option: [PureWindowsPath(path).name for path in each] for option, each in paths.items()}
        found = {option: [unsorted[it] for it in each] for option, each in names.items() if {*each} <= {*unsorted}}
        rest = [path for path in unsorted.values() if not any(path in each for each in found.values())]
        # If the settings name every upload, the first is a workbook that is joined to itself, and is the data too.
        self.files |= found | {"unsorted": rest or list(unsorted.values())[:1]}
        return set(found)

    def choose(self, chosen: Mapping[str, list[str]]) -> None:
        changed = {key for key, texts in chosen.items() if list(filter(None, texts)) != list(filter(None, self[key]))}
        if "model" in changed:
            self.texts = {key: texts for key, texts in self.texts.items() if not key.endswith(".models")}
        self.is_confirmed &= _CONFIRMED.isdisjoint(key.split(".")[0] for key in changed)
        self.texts |= chosen

    def confirm(self) -> None:
        """Accept the roles of the columns, unless the user has yet to say what a prediction holds."""
        unsaid = [column for column, kind in self.predictions().items() if kind not in DIRECTED_KINDS]
        self.is_confirmed = not unsaid
        self.problem = Message("app.columns.unsaid", column=unsaid[0]) if unsaid else None

    def of_table(self, option: str, table: str) -> str | None:
        """A sheet or an encoding: as chosen beside the table, or else as a file of settings gave it."""
        settings = {name: value for name, _, value in (text.rpartition("=") for text in self[option])}
        return next(filter(None, [*self[f"{option}.{table}"], settings.get(table), settings.get("")]), None)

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
        return {key: it for key, it in _offered(analysis).items() if it.name not in without}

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
            found["score" if kind == "lower" else kind].append(column)
        # The models of a long table are named in a field. Until they are, its column leads to a refusal there.
        named = typed.get("model_column") and typed.get("lower")
        found["lower"] = named or [column for column, kind in models.items() if kind == "lower"]
        left_out = set(self["model"]) - set(models)
        for option in analysis.options().values():
            if option.by_name and option.name in typed:
                found[option.name] = [text for text in typed[option.name] if text.rpartition("=")[0] not in left_out]
        return found


def _plain(option: Declaration, text: str) -> str:
    """A Japanese keyboard types full-width digits, and papers print counts with commas."""
    name, equals, value = text.strip().rpartition("=")
    number = unicodedata.normalize("NFKC", value)
    if option.metavar == "N" and re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", number):
        number = number.replace(",", "")
    return name + equals + (number if isinstance(option, Number) and re.fullmatch(r"[\d.%+-]+", number) else value)
