"""`--config FILE`: flags kept in a TOML file, such as the requirements of a release."""

import tomllib
from pathlib import Path
from typing import Any, cast

import click

from fourfold.analyses.declarations import FilePath
from fourfold.cli.command import Flag
from fourfold.core.errors import refusal
from fourfold.wording import Message, flag

_MOST_BYTES = 1 << 20
"""A larger file is data given by mistake, and is not read into memory."""


def _apply(context: click.Context, _param: click.Parameter, paths: tuple[str, ...]) -> str | None:
    """Make the file's entries the defaults of the other flags, so that a flag that is typed replaces its entry."""
    if not paths or context.resilient_parsing:
        return None
    if len(set(paths)) > 1:
        raise refusal("cli.config.several")
    path = paths[0]
    flags = {
        each.opts[0].removeprefix("--"): each
        for each in context.command.params
        if isinstance(each, Flag) and not each.is_eager
    }
    entries = _read(path)
    context.obj.prefer(entries.get("lang"))
    for key in entries:
        if key not in flags:
            raise _unknown(path, key, context)
    context.default_map = {flags[key].declaration.name: _typed(path, key, entries[key], flags[key]) for key in entries}
    return path


CONFIG = Flag(FilePath("FILE", "files", name="config", common=True), callback=_apply, is_eager=True)


def _read(path: str) -> dict[str, Any]:
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
        if len(content) > _MOST_BYTES:
            raise refusal("cli.config.too-large", path=path)
        # Windows PowerShell writes UTF-16 unless told otherwise, and Notepad may add a byte order mark.
        return tomllib.loads(content.decode("utf-16" if content.startswith(b"\xff\xfe") else "utf-8-sig"))
    except (OSError, RuntimeError) as error:
        raise refusal("cli.config.unreadable", path=path, cause=getattr(error, "strerror", error)) from error
    except UnicodeDecodeError:
        raise refusal("cli.config.not-utf8", path=path) from None
    except tomllib.TOMLDecodeError as error:
        raise refusal("cli.config.not-toml", path=path, cause=str(error)) from error


def _unknown(path: str, key: str, context: click.Context) -> Exception:
    import difflib

    known = [each.opts[0].removeprefix("--") for each in _shown(context.command)]
    # The Python name of an option, such as pos_label, leads to its flag.
    guesses = difflib.get_close_matches(flag(key.lstrip("-")).removeprefix("--"), known, n=1, cutoff=0.7)
    command = context.command_path
    remedy = Message("cli.config.guess", guess=guesses[0]) if guesses else Message("cli.config.keys", command=command)
    commands = cast(click.Group, context.find_root().command).commands
    if owners := [name for name, it in commands.items() if any(f"--{key}" in each.opts for each in _shown(it))]:
        remedy = Message("cli.config.of-another", commands=owners)
    return refusal("cli.config.unknown-key", path=path, key=key, command=command, remedy=remedy)


def _shown(command: click.Command) -> list[Flag]:
    """The flags that its help lists, and that a file may hold."""
    return [each for each in command.params if isinstance(each, Flag) and not (each.hidden or each.is_eager)]


def _typed(path: str, key: str, value: Any, option: Flag) -> Any:
    """An entry as it would have been typed after its flag."""
    if option.is_flag:
        if not isinstance(value, bool):
            raise refusal("cli.config.not-a-switch", path=path, key=key)
        return value
    if isinstance(value, dict) and option.declaration.by_name:
        return [f"{name}={_text(path, key, each)}" for name, each in value.items()]
    return [_text(path, key, each) for each in (value if isinstance(value, list) else [value])]


def _text(path: str, key: str, value: Any) -> str:
    if isinstance(value, list | dict):
        raise refusal("cli.config.not-one-value", path=path, key=key)
    if "\0" in str(value):
        raise refusal("cli.config.not-toml", path=path, cause=f"{key}: \\u0000")
    return str(value).lower() if isinstance(value, bool) else str(value)
