"""What a command prints, and the files that it writes."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from fourfold.analyses.declarations import Choice, Declaration, FilePath, Switch
from fourfold.cli.command import Flag, Given
from fourfold.cli.console import Console
from fourfold.core.errors import refusal
from fourfold.core.progress import announce
from fourfold.render.output import check_target, refusing_failure, resolved, write_whole
from fourfold.wording import Terms, flag

if TYPE_CHECKING:
    from fourfold.analyses.result import Format, Result

_Name = TypeVar("_Name", bound=str)

_FORMATS: tuple["Format", ...] = ("html", "markdown", "docx", "csv")
"""The formats in which every result can be saved. Each has a flag of its name."""
_WORDS = "output.flags"

JSON = Flag(Switch(name="json", section="output"))
OUTPUT = (
    JSON,
    *(Flag(FilePath(name=format, section="output", words=_WORDS)) for format in _FORMATS),
    Flag(Declaration("TEXT", "output", name="title", words=_WORDS)),
    Flag(Choice("TERMS", "output", name="terms", words=_WORDS, among=Terms, default="ml")),
    Flag(Switch(name="show_files", section="output", words=_WORDS)),
)
"""The flags of every command that analyses data."""
FIGURES = (
    Flag(FilePath("DIR", "output", name="figures")),
    Flag(Choice("FORMAT", "output", name="figure_format", among=Literal["svg", "png", "pdf"], default="svg")),
)


def check_outputs(given: Given, inputs: Sequence[str]) -> None:
    """Refuse outputs that cannot be written, or that would replace an input or each other."""
    if given.get("figure_format") and given.get("figures") is None:
        raise refusal("cli.errors.format-without-figures")
    if "json" in given and given.get("markdown") == "-":
        raise refusal("output.two-printed")
    # Standard input may be redirected from a file, which is then an input too.
    inputs = ["/dev/stdin" if path == "-" else path for path in inputs]
    inputs += [str(resolved(given["config"]))] if "config" in given else []
    taken: dict[str, Path] = {}
    for option, path in _paths(given, "figures", *_FORMATS).items():
        target = resolved(path)
        among_figures = target.parent == taken.get("figures")
        for owner, other in taken.items():
            if target == other or (among_figures and target.suffix == f".{_format(given)}"):
                raise refusal("cli.errors.same-output", path=path, first=flag(owner), second=flag(option))
        taken[option] = target
        with refusing_failure(path):
            _check_place(option, path, target, inputs, among_figures)


def _check_place(option: str, path: str, target: Path, inputs: Sequence[str], among_figures: bool) -> None:
    if path in ("", "-"):
        raise refusal("cli.errors.not-a-path", flag=flag(option))
    nearest = next(each for each in (target, *target.parents) if each.exists())
    if option == "figures":
        if not nearest.is_dir():
            raise refusal("cli.errors.not-a-folder", path=path)
    elif target.parent.exists() or not among_figures:  # The figures' folder will be made first.
        check_target(path, inputs)
    if not os.access(nearest if nearest.is_dir() else nearest.parent, os.W_OK):
        raise refusal("cli.errors.read-only", path=path)


def show(console: Console, given: Given, result: "Result") -> None:
    from fourfold.analyses.result import as_file, as_text

    if "json" in given:
        console.print_json(result.to_dict(console.lang))
    elif given.get("markdown") == "-":
        markdown = as_file(result, "markdown", **_style(console, given))
        console.print(markdown.decode().removesuffix("\n"))
    else:
        console.print(as_text(result, **_style(console, given), styled=console.styled))


def save(console: Console, given: Given, result: Any) -> None:
    """Write the files that were asked for. Only an `Evaluation` can be asked for its figures."""
    from fourfold.analyses.result import as_file, input_files

    # Only now is it known which files a glob stood for.
    check_outputs(given, input_files(result))
    # Every content is made before any is written, so that a failure leaves no new file beside old ones.
    contents = {}
    for format, path in _paths(given, *_FORMATS).items():
        announce("cli.writing", path=path)
        contents[path] = as_file(result, format, **_style(console, given))
    if "figures" in given:
        announce("cli.writing", path=given["figures"])
        from fourfold.render.figures.drawing import write_figures

        write_figures(result._outcome, given["figures"], _format(given), _style(console, given)["locale"])
    for path, content in contents.items():
        write_whole(path, content, input_files(result))


def _paths(given: Given, *options: _Name) -> dict[_Name, str]:
    """The paths after these flags, apart from Markdown that is printed."""
    return {each: given[each] for each in options if each in given and (each, given[each]) != ("markdown", "-")}


def _style(console: Console, given: Given) -> dict[str, Any]:
    """The keywords that `as_text` and `as_file` share."""
    locale = console.locale._replace(terms=given.get("terms", console.locale.terms))
    return {"locale": locale, "title": given.get("title"), "show_files": "show_files" in given}


def _format(given: Given) -> str:
    return given.get("figure_format") or "svg"
