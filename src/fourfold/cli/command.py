"""Click's commands and flags, made from declared options, with their help in either language."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeAlias, cast, get_args

import click
from click.shell_completion import CompletionItem

from fourfold.analyses.declarations import Choice, Declaration, FilePath, Section, Switch
from fourfold.cli.console import Console
from fourfold.core.errors import refusal
from fourfold.core.version import VERSION
from fourfold.render.screen import INDENT, Screen
from fourfold.wording import Language, Locale, Message, entry, flag

Given: TypeAlias = dict[str, Any]
"""The values of the flags that were given, by their Python names."""

_FLAG_WIDTH = 24
_ENGLISH = Locale(flags=True)


class Flag(click.Option):
    """The flag of a declared option. One that the function refuses is hidden, and taken only to say why."""

    def __init__(self, declaration: Declaration, **settings: Any) -> None:
        self.declaration, name = declaration, declaration.name
        if isinstance(declaration, Switch):
            settings["is_flag"] = True
        else:
            settings["metavar"] = "[NAME=]" * declaration.by_name + declaration.metavar
            # Click would keep only the last of several values.
            settings["multiple"] = True
        settings.setdefault("callback", self._value)
        super().__init__(
            [flag(name), *["-h"] * (name == "help"), name],
            required=declaration.required and not declaration.refused,
            hidden=declaration.refused is not None,
            help=None if declaration.refused else declaration.help().text(_ENGLISH),
            **settings,
        )

    def explanation(self) -> Message:
        declaration, text = self.declaration, self.declaration.help()
        if declaration.required:
            text = Message("cli.notes.required", text=text)
        if declaration.by_name:
            return Message("cli.notes.by-name", text=text, metavar=declaration.metavar)
        return Message("cli.notes.repeatable", text=text) if declaration.repeatable else text

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        if isinstance(self.declaration, FilePath):
            return [CompletionItem(incomplete, type="file")]
        return completions(self.declaration, incomplete)

    def _value(self, _context: click.Context, _param: click.Parameter, typed: Any) -> Any:
        """What was typed, as the value that Python would be given. None if the flag is absent."""
        return self.declaration.from_typed(typed) if typed else None


def completions(declaration: Declaration, start: str) -> list[CompletionItem]:
    return [CompletionItem(each) for each in declaration.suggestions() if each.startswith(start)]


def _answering(name: str, text: Callable[[click.Context], str]) -> Flag:
    """A flag that prints something and ends the command."""

    def answer(context: click.Context, _param: click.Parameter, asked: bool) -> None:
        if asked and not context.resilient_parsing:
            context.obj.print(text(context))
            context.exit()

    return Flag(Switch(name=name, section="output"), callback=answer, is_eager=True, expose_value=False)


_LANG = Flag(Choice("LANG", "output", name="lang", among=Language, default="en"), expose_value=False)
_HELP = _answering("help", click.Context.get_help)
_VERSION = _answering("version", lambda _: f"fourfold {VERSION}")


class Command(click.Command):
    """`words` names a table of the wording with a `summary`, `details` and a list of `examples`."""

    def __init__(self, name: str, words: str, **settings: Any) -> None:
        super().__init__(name, callback=self._call, add_help_option=False, **settings)
        self.words = words
        del self.params

    @cached_property
    def params(self) -> list[click.Parameter]:  # type: ignore[override]
        """They are made on first use, so that a command does not wait for the flags of all the others."""
        return [*self.own_params(), _LANG, _HELP]

    def own_params(self) -> Sequence[click.Parameter]:
        return [_VERSION]

    def run(self, console: Console, given: Given) -> int | None:
        """Do the command's work, and return the exit status, or None for 0."""

    def _call(self, **values: Any) -> int | None:
        given = {name: each for name, each in values.items() if each is not None}
        return self.run(click.get_current_context().obj, given)

    def get_short_help_str(self, limit: int = 45) -> str:
        return Message(f"{self.words}.summary").text(_ENGLISH)

    def get_help(self, ctx: click.Context) -> str:
        screen: Screen = ctx.obj.screen()
        screen.say(Message(f"{self.words}.summary"), "bold")
        screen.gap()
        screen.say(Message("cli.usage", line=" ".join([ctx.command_path, *self.collect_usage_pieces(ctx)])))
        screen.gap()
        screen.say(Message(f"{self.words}.details"))
        screen.heading(Message("cli.sections.examples"))
        for line in "\n".join(entry(f"{self.words}.examples")).splitlines():
            screen.say(line, indent=INDENT)
        for section, rows in self._listings().items():
            if rows:
                screen.heading(Message(f"cli.sections.{section}"))
                screen.definitions(rows, None if section == "commands" else _FLAG_WIDTH)
        return str(screen)

    def _listings(self) -> dict[str, list[tuple[str, Message]]]:
        listings: dict[str, list[tuple[str, Message]]] = {section: [] for section in get_args(Section)}
        flags = [each for each in self.params if isinstance(each, Flag) and not each.hidden]
        for each in sorted(flags, key=lambda each: not each.declaration.common):
            term = f"{', '.join(each.opts)} {each.metavar or ''}"
            listings[each.declaration.section].append((term, each.explanation()))
        return listings


class Program(Command, click.Group):
    def __init__(self, name: str, commands: Sequence[Command]) -> None:
        super().__init__(name, "cli.program", commands=commands, no_args_is_help=False)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.commands and not ctx.resilient_parsing:
            raise refusal("cli.errors.unknown-command", name=cmd_name, commands=list(self.commands))
        return self.commands.get(cmd_name)

    def _listings(self) -> dict[str, list[tuple[str, Message]]]:
        commands = [(name, Message(f"{cast(Command, each).words}.summary")) for name, each in self.commands.items()]
        return {"commands": commands, **super()._listings()}
