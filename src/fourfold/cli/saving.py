"""What a command prints, and the files that it writes."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from fourfold.analyses.declarations import Choice, FilePath, Switch
from fourfold.analyses.options import DOCUMENT_OPTIONS
from fourfold.cli.command import Flag, Given
from fourfold.cli.console import Console
from fourfold.core.errors import refusal
from fourfold.core.progress import announce
from fourfold.render.output import check_target, refusing_failure, resolved, write_whole
from fourfold.wording import Message, Option, flag

_FORMATS = ("html", "markdown", "docx", "csv")
"""The formats in which every result can be saved. Each has a flag of its name."""

JSON = Flag(Switch(name="json", section="output"))
OUTPUT = (
    JSON,
    *(Flag(FilePath(name=format, section="output", words="output.flags")) for format in _FORMATS),
    *map(Flag, DOCUMENT_OPTIONS),
)
"""The flags of every command that analyses data."""
FIGURES = (
    Flag(FilePath("DIR", "output", name="figures")),
    Flag(Choice("FORMAT", "output", name="figure_format", among=Literal["svg", "png", "pdf"], default="svg")),
)


def check_outputs(given: Given, inputs: Sequence[str]) -> None:
    """Refuse outputs that cannot be written, or that would replace an input or each other."""
    if "figure_format" in given and "figures" not in given:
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
            if target == other or (among_figures and target.suffix == "." + given.get("figure_format", "svg")):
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


def unused_outputs(given: Given) -> Iterator[Message]:
    """Notes on the flags that shape what people read, if nothing is made for them. Figures follow only the terms."""
    if "json" in given and not given.keys() & {"html", "markdown", "docx"}:
        for name in (option.name for option in DOCUMENT_OPTIONS):
            if name in given and not (name == "terms" and "figures" in given):
                yield Message("cli.only-numbers", option=Option(name, ...))


def publish(console: Console, given: Given, result: Any) -> str:
    """Write the files that were asked for, and return what to print. Only an `Evaluation` is asked for figures."""
    from fourfold.analyses.result import as_figures, as_file, as_text, input_files

    locale = console.locale._replace(terms=given.get("terms", "ml"))
    style, contents = (locale, given.get("title"), "show_files" in given, "all" in given), {}
    # Every content is made before any is written, so that a failure leaves no new file beside old ones.
    for format, path in _paths(given, *_FORMATS).items():
        announce("cli.writing", path=path)
        contents[path] = as_file(result, format, *style)
    if "figures" in given:
        announce("cli.writing", path=given["figures"])
        figures = as_figures(result, given.get("figure_format", "svg"), locale)
        contents |= {str(Path(given["figures"], name)): content for name, content in figures.items()}
        with refusing_failure(given["figures"]):
            resolved(given["figures"]).mkdir(parents=True, exist_ok=True)
    # Only now is it known which files a glob stood for, and what the figures are called.
    for path in contents:
        check_target(path, input_files(result))
    for path, content in contents.items():
        write_whole(path, content)
    if given.get("markdown") == "-":
        return as_file(result, "markdown", *style).decode().removesuffix("\n")
    return as_json(result, console) if "json" in given else as_text(result, *style, styled=console.styled)


def as_json(result: Any, console: Console) -> str:
    import json

    text = json.dumps(result.to_dict(console.locale.lang), ensure_ascii=False, allow_nan=False, indent=2)
    # JSON lets these controls through, but a terminal would act on them.
    return re.sub("[\x7f-\x9f]", lambda control: f"\\u{ord(control[0]):04x}", text)


def _paths(given: Given, *options: str) -> dict[str, str]:
    """The paths after these flags, apart from Markdown that is printed."""
    return {each: given[each] for each in options if each in given and (each, given[each]) != ("markdown", "-")}
