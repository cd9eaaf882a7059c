"""The files that a command writes beside what it prints."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fourfold.cli.command import Given
from fourfold.core.errors import refusal
from fourfold.core.progress import announce
from fourfold.wording import flag

if TYPE_CHECKING:
    from fourfold.results.report import Report


def check_outputs(given: Given, inputs: Sequence[str]) -> None:
    """Refuse outputs that cannot be written, or that would replace an input or each other."""
    from fourfold.render.output import check_target

    taken: dict[Path, str] = {}
    for option in ("figures", "html", "csv"):
        if (path := given.get(option)) is None:
            continue
        try:
            target = _check_folder(path) if option == "figures" else check_target(path, inputs)
            if not os.access(next(p for p in (target, *target.parents) if p.is_dir()), os.W_OK):
                raise refusal("cli.errors.read-only", path=path)
        except OSError as error:
            raise refusal("output.failed", path=path, cause=error.strerror) from error
        for other, owner in taken.items():
            is_figure = target.parent == other and target.suffix == f".{_format(given)}"
            if target == other or is_figure:
                raise refusal("cli.errors.same-output", path=path, first=flag(owner), second=flag(option))
        taken[target] = option
    if given.get("figure_format") and given.get("figures") is None:
        raise refusal("cli.errors.format-without-figures")


def save(
    given: Given, report: "Report", lang: str, rows: Callable[["Report", str], Sequence[Mapping[str, object]]]
) -> None:
    from fourfold.render.output import write_whole

    # Only now is it known which files a glob stood for.
    check_outputs(given, report.data.files)
    if path := given.get("csv"):
        from fourfold.render.spreadsheet import csv_bytes

        write_whole(path, csv_bytes(rows(report, lang)), report.data.files)
    if path := given.get("html"):
        announce("cli.writing", path=path)
        from fourfold.render.page import report_page

        write_whole(path, report_page(report, lang).encode(errors="backslashreplace"), report.data.files)
    if path := given.get("figures"):
        announce("cli.writing", path=path)
        from fourfold.render.figures.files import write_figures

        write_figures(report, path, _format(given), lang)


def _format(given: Given) -> str:
    return given.get("figure_format") or "svg"


def _check_folder(path: str) -> Path:
    folder = Path(os.path.realpath(Path(path).expanduser()))
    if not path or not next(each for each in (folder, *folder.parents) if each.exists()).is_dir():
        raise refusal("cli.errors.not-a-folder", path=path)
    return folder
