"""The screens: the data, its columns, the question and the result. Looking at one changes no choice."""

import _thread
import io
import signal
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

from flask import Blueprint, Response, abort, current_app, g, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue as Answer

from fourfold.advice import guide
from fourfold.app import forms, tasks
from fourfold.app.jobs import Job, Jobs, Outcome, Task
from fourfold.app.study import DIRECTED_KINDS, Study, Table
from fourfold.core.errors import InputError
from fourfold.io.access import Access
from fourfold.io.preview import Preview
from fourfold.io.proposal import after_join, shared_columns
from fourfold.menu import ANALYSES, BY_NAME
from fourfold.metrics.catalogue import CATALOGUE
from fourfold.wording import Message

screens = Blueprint("screens", __name__, static_folder="static")

_PATIENCE = 1.0
"""Seconds for which a request waits for a job, before the screen of progress answers it."""
_ENDINGS = {"markdown": "md", "html": "html", "docx": "docx", "csv": "csv", "json": "json", "toml": "toml"}
_ENDINGS |= {format: f"{format}.zip" for format in tasks.FIGURE_FORMATS}
_ENCODINGS = ("utf-8", "cp932", "euc-jp", "cp1252", "gb18030", "cp950", "cp949", "utf-16")
_PACKAGE = Path(__file__).parents[1]
# A wheel holds a copy of the examples.
_EXAMPLE_FOLDER = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parents[1] / "examples"
EXAMPLES: dict[str, dict[str, tuple[str, ...]]] = {
    "study": {
        "en": ("study/patients.xlsx", "study/lab.csv", "study/ferritin.toml"),
        "ja": ("study-ja/patients.xlsx", "study-ja/lab.csv", "study-ja/ferritin.toml"),
    },
    "tumours": dict.fromkeys(("en", "ja"), ("predictions.csv",)),
}


@dataclass
class Workspace:
    """All that the app holds while it runs."""

    folder: Path
    jobs: Jobs
    lang: str = ""
    """Empty until the user or the browser has asked for one."""
    studies: list[Study] = field(default_factory=list)

    def open(self, paths: list[Path]) -> Study:
        """A new study of files that the server itself names."""
        self.studies.append(study := Study(len(self.studies) + 1, self.folder))
        with ExitStack() as stack:
            _keep(study, "unsorted", [(path.name, stack.enter_context(path.open("rb"))) for path in paths])
        return study


def _keep(study: Study, option: str, uploads: Sequence[tuple[str, IO[bytes]]]) -> None:
    try:
        study.add(option, uploads)
    except InputError as error:
        study.problem = error.args[0]
    except OSError as error:
        study.problem = Message("app.disk-failed", cause=error.strerror)


def workspace() -> Workspace:
    found: Workspace = current_app.extensions["workspace"]
    return found


@screens.before_request
def _find_study() -> None:
    """A screen is given the study that its address numbers. This comes after the guards."""
    if request.view_args and "study" in request.view_args:
        request.view_args["study"] = g.study = _numbered(workspace().studies, request.view_args["study"])


@screens.url_defaults
def _same_study(endpoint: str, values: dict[str, Any]) -> None:
    if g.get("study") and current_app.url_map.is_endpoint_expecting(endpoint, "study"):
        values.setdefault("study", g.study.number)


def _numbered(items: list[Any], number: int) -> Any:
    return items[number - 1] if 0 < number <= len(items) else abort(404)


@screens.get("/")
def start() -> Answer:
    begun = [study for study in workspace().studies if study.files.get("data")]
    return render_template("start.html", examples=EXAMPLES, begun=begun)


@screens.post("/")
def begin() -> Answer:
    example = EXAMPLES.get(request.form.get("example", ""), {}).get(workspace().lang, ())
    study = g.study = workspace().open([_EXAMPLE_FOLDER / name for name in example])
    _take_uploads(study)
    if any(study.files.values()) or study.problem:
        return redirect(url_for(".data"), 303)
    return redirect(url_for(".question", name=request.form.get("question", study.question)), 303)


@screens.post("/<int:study>")
def choose(study: Study) -> Answer:
    """Keep what a form holds, and go where its button leads. A form without one is being saved as it is filled in."""
    form, study.problem = request.form, None
    workspace().jobs.forget_failures()
    study.choose({key: form.getlist(key) for key in form.getlist("field")})
    option, _, number = form.get("remove", "").partition(" ")
    if option in study.files:
        study.files[option] = [path for at, path in enumerate(study.files[option]) if str(at) != number]
    if "another-sheet" in form:
        study.files.setdefault("join", []).extend(study.files.get("data", [])[:1])
    _take_uploads(study)
    study.is_confirmed &= not ("another-sheet" in form or option in ("data", "join"))
    if "without-roles" in form:
        study.choose({key: [] for key in ("truth", "pos_label", "neg_label", "model", "kind")})
    if "confirm" in form or "without-roles" in form:
        study.confirm()
        if not study.is_confirmed:
            return redirect(url_for(".columns"), 303)
        return redirect(url_for(".question", name=form.get("without-roles") or study.question), 303)
    if analysis := BY_NAME.get(form.get("run", "")):
        if study.uses_rows(analysis) and not study.is_confirmed:
            return redirect(url_for(".columns"), 303)
        study.runs.append(study.run(analysis, _tables(study, patience=None)))
        return redirect(url_for(".result", run=len(study.runs)), 303)
    return redirect(url_for(".columns"), 303) if "columns" in form else ("", 204)


def _take_uploads(study: Study) -> None:
    for option, uploads in request.files.lists():
        if chosen := [(upload.filename, upload.stream) for upload in uploads if upload.filename]:
            _keep(study, option, chosen)


@screens.get("/<int:study>/data")
def data(study: Study) -> Answer:
    tables = _tables(study)
    previews = _previews(tables)
    ids = shared_columns(previews) if len(previews) > 1 else []
    shown = study if any(study["id"]) else replace(study, texts=study.texts | {"id": ids[:1]})
    form = forms.Form(shown, ANALYSES[0], previews[0] if previews else [])
    choices = {"ids": dict(zip(ids, ids, strict=True)), "encodings": _ENCODINGS}
    return _screen("data.html", study, tables=tables, is_read=bool(previews), form=form, **choices)


@screens.get("/<int:study>/columns")
def columns(study: Study) -> Answer:
    found = _columns(study)
    proposed = forms.proposals(study, found)
    shown = replace(study, texts=study.texts | proposed)
    form = forms.Form(shown, ANALYSES[0], found)
    offered, evident = forms.predictions(shown, found)
    choices = {"described": forms.described(found), "offered": offered, "evident": evident, "kinds": DIRECTED_KINDS}
    return _screen("columns.html", shown, form=form, proposed=proposed, **choices)


@screens.get("/<int:study>/question/<name>")
def question(study: Study, name: str) -> Answer:
    analysis = BY_NAME.get(name) or abort(404)
    if analysis.files == "needed" and not study.files.get("data"):
        return redirect(url_for(".data"))
    if study.uses_rows(analysis) and not study.is_confirmed:
        return redirect(url_for(".columns"))
    if name != study.question:
        study.question, study.problem = name, None
    form = forms.Form(study, analysis, _columns(study) if study.uses_rows(analysis) else [])
    return _screen("question.html", study, analysis=analysis, analyses=ANALYSES, form=form)


@screens.get("/<int:study>/result/<int:run>")
def result(study: Study, run: int) -> Answer:
    has_figures = b"<figure" in _written(study, run, "html")
    return _screen("result.html", study, number=run, run=study.runs[run - 1], has_figures=has_figures)


@screens.get("/<int:study>/result/<int:run>/page")
def page(study: Study, run: int) -> Answer:
    """The page brings its own policy. The sandbox also keeps its script away from the app."""
    policy = "sandbox allow-scripts allow-downloads allow-modals; frame-ancestors 'self'"
    return Response(_written(study, run, "html"), headers={"Content-Security-Policy": policy})


@screens.get("/<int:study>/result/<int:run>/download/<format>")
def download(study: Study, run: int, format: str) -> Answer:
    chosen, ending = _numbered(study.runs, run), _ENDINGS.get(format) or abort(404)
    content = chosen.config(workspace().lang).encode() if format == "toml" else _written(study, run, format)
    return send_file(io.BytesIO(content), as_attachment=True, download_name=f"{chosen.analysis}.{ending}")


@screens.get("/<int:study>/result/<int:run>/input/<int:file>")
def input_file(study: Study, run: int, file: int) -> Answer:
    """Pasted cells and the examples are nowhere else, and the command needs them."""
    path = _numbered(_numbered(study.runs, run).files, file)
    return send_file(path, "application/octet-stream", as_attachment=True)


@screens.get("/metrics")
def metrics() -> Answer:
    return render_template("metrics.html", advice=map(guide.advise, guide.GOALS), catalogue=CATALOGUE)


@screens.post("/stop")
def stop() -> Answer:
    workspace().jobs.stop(request.form["job"])
    return "", 204


@screens.post("/quit")
def quit() -> Answer:
    # The answer and its styles are sent first.
    threading.Timer(_PATIENCE, _thread.interrupt_main, [signal.SIGTERM]).start()
    return render_template("ended.html")


def _screen(template: str, study: Study, **values: Any) -> str:
    return render_template(template, study=study, blamed=forms.blamed(study, BY_NAME[study.question]), **values)


def _finished(task: Task, patience: float | None = _PATIENCE) -> Outcome:
    """While the job runs, the request is answered by the screen of progress, which asks again."""
    job: Job = workspace().jobs.start(task)
    if not job.done.wait(patience):
        abort(Response(render_template("working.html", job=job), 202))
    return job.outcome


def _tables(study: Study, patience: float | None = _PATIENCE) -> list[Table]:
    """Each as it was read. Of files that came together, those with the first one's columns are its further rows."""

    def read(table: Table, earlier: list[Table]) -> Table:
        encoding, sheet = study.of_table("encoding", table.name), study.of_table("sheet", table.name)
        access = Access(encoding, sheet, header=not study["header"])
        taken = [it.reading.sheet for it in earlier if it.files == table.files]
        arguments = [path.name for path in table.files], access, taken
        outcome = _finished(Task(tasks.read, arguments, table.files), patience)
        return table._replace(reading=outcome.value or tasks.Reading(problem=outcome.problem))

    if unsorted := study.files.get("unsorted"):
        previews = [read(Table("", "data", [path]), []).reading.preview for path in unsorted if len(unsorted) > 1]
        headers = [it and sorted(it.header) for it in previews] or [None]
        stacked = [path for path, header in zip(unsorted, headers, strict=True) if header == headers[0]]
        joined = [*study.files.get("join", ()), *(path for path in unsorted if path not in stacked)]
        study.files |= {"unsorted": [], "data": stacked, "join": joined}
    tables: list[Table] = []
    for table in study.tables():
        tables.append(read(table, tables))
    return tables


def _previews(tables: list[Table]) -> list[list[Preview]]:
    """The columns of the first table and of each joined one. None at all unless every one could be read."""
    found = [table.reading.preview for table in tables if table.gives_columns]
    return [it.columns for it in found if it] if all(found) else []


def _columns(study: Study) -> list[Preview]:
    previews = _previews(_tables(study)) or abort(redirect(url_for(".data")))
    return after_join(study.input_tables(), previews, study["id"])


def _written(study: Study, number: int, format: str) -> bytes:
    """A refusal leads back to the screen that has its field."""
    run = _numbered(study.runs, number)
    outcome = _finished(Task(tasks.write, (run, format, workspace().lang), run.files))
    if outcome.problem is not None:
        study.question, study.problem = run.analysis, outcome.problem
        screen = forms.screen_of(study, next(iter(forms.blamed(study, BY_NAME[run.analysis])), None))
        abort(redirect(url_for(".question", name=run.analysis) if screen == "question" else url_for(f".{screen}")))
    return bytes(outcome.value)
