"""`--config FILE`: flags kept in a TOML file, such as the requirements of a release."""

from pathlib import Path
from typing import Any, cast

import click

from fourfold.analyses.declarations import FilePath
from fourfold.cli.command import Flag
from fourfold.config import as_typed, read_entries
from fourfold.core.errors import refusal
from fourfold.wording import Message, flag


def _apply(context: click.Context, _param: click.Parameter, paths: tuple[str, ...]) -> str | None:
    """Make the file's entries the defaults of the other flags, so that a flag that is typed replaces its entry."""
    if not paths or context.resilient_parsing:
        return None
    if len(set(paths)) > 1:
        raise refusal("cli.config.several")
    path = paths[0]
    flags, entries = _flags(context.command), _read(path)
    context.obj.prefer(entries.get("lang"))
    context.obj.unused = [_foreign(path, key, context) for key in entries if key not in flags]
    context.default_map = {}
    for key, each in flags.items():
        if key in entries:
            typed = as_typed(path, key, entries[key], each.declaration)
            context.default_map[each.declaration.name] = bool(typed) if each.is_flag else typed
    return path


CONFIG = Flag(FilePath("FILE", "files", name="config", common=True), callback=_apply, is_eager=True)


def _read(path: str) -> dict[str, Any]:
    try:
        with Path(path).expanduser().open("rb") as file:
            return read_entries(path, file)
    except (OSError, RuntimeError) as error:
        raise refusal("cli.config.unreadable", path=path, cause=getattr(error, "strerror", error)) from error


def _flags(command: click.Command, hidden: bool = True) -> dict[str, Flag]:
    """The flags that a file may hold, by their keys. The `hidden` ones are taken only to be refused."""
    flags = (each for each in command.params if isinstance(each, Flag) and not each.is_eager)
    return {each.opts[0].removeprefix("--"): each for each in flags if hidden or not each.hidden}


def _foreign(path: str, key: str, context: click.Context) -> Message:
    """The note on a key that other commands take. Any other key is a mistake."""
    import difflib

    command, commands = context.command_path, cast(click.Group, context.find_root().command).commands
    if owners := [name for name, each in commands.items() if key in _flags(each, hidden=False)]:
        return Message("cli.config.of-another", key=key, command=command, commands=owners)
    # The Python name of an option, such as pos_label, leads to its flag.
    typed = flag(key.lstrip("-")).removeprefix("--")
    guesses = difflib.get_close_matches(typed, _flags(context.command, hidden=False), n=1, cutoff=0.7)
    remedy = Message("cli.config.guess", guess=guesses[0]) if guesses else Message("cli.config.keys", command=command)
    raise refusal("cli.config.unknown-key", path=path, key=key, command=command, remedy=remedy)
