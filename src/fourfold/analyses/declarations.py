"""The kinds of option, and the decorator that makes a public function of declared options.

An option is one field of a TypedDict, annotated with a `Declaration`. From that field come the keyword and its type,
the check, the entry in the docstring and in `settings`, and the flag with its help. Nothing here imports NumPy, so
that `--help` stays quick.
"""

import contextlib
import functools
import inspect
import math
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar, cast, get_args, get_type_hints

from fourfold.core import options as checks
from fourfold.core.errors import InputError, refusal
from fourfold.wording import Message, Option, entry

if TYPE_CHECKING:
    from fourfold.core.estimate import Estimate

Function = TypeVar("Function", bound=Callable[..., Any])
Section = Literal["own", "columns", "output", "metrics", "intervals", "rows", "design", "labels", "files"]
"""The headings of a command's help, in their order."""


class Call(NamedTuple):
    """One call of an analysis, after it has run."""

    function: str
    data: Any
    options: Mapping[str, Any]
    estimates: Sequence[tuple[str, "Estimate | None"]]
    """Of the metrics that its result gives or judges, by their keys."""


@dataclass(frozen=True)
class Declaration:
    """An option whose value is text. The subclasses are the other kinds."""

    metavar: str
    """What stands for the value in the help."""
    section: Section = "own"
    """The heading under which the help lists the flag."""
    _: KW_ONLY
    default: Any = None
    """The value when the option is left out or None."""
    keeps_none: bool = False
    """None is a value of its own, so that only leaving the option out gives the default."""
    repeatable: bool = False
    """The flag may be repeated, and then gives a list."""
    usually_one: bool = False
    """Although it is repeatable, `settings` holds a single value without a list."""
    by_name: bool = False
    """The flag takes one value, or is repeated as NAME=VALUE and then gives a mapping."""
    required: bool = False
    """The command insists on the flag."""
    common: bool = False
    """The help lists the flag first in its section."""
    in_settings: bool = True
    """False for a path, and for an option that cannot change a number."""
    in_app: bool = True
    """False if the app must not offer it, as when its text is an address. A `FilePath` takes uploads there."""
    of_metrics: bool = False
    """With `by_name`, the names are those of metrics and not of models."""
    only: tuple[str, ...] = ()
    """The functions that take the option, if not all that inherit it. The others refuse it by name."""
    check: Callable[[str, Any], Any] | None = None
    """From the option's name and a value other than None, the value to work with. It raises if there is none."""
    acts: Callable[[str, Call], bool] | None = None
    """Whether the option of this name played a part in a call. If not, the wording `options.unused.NAME` says why."""

    # `declared` and `analysis` fill in the rest, for each function that has the option.
    name: str = ""
    annotation: Any = None
    words: str = "cli.flags"
    """The table of the wording that explains it, under its name."""
    refused: Message | None = None
    """Why the function refuses it, if it does."""

    def help(self) -> Message:
        """The explanation, with the choices and the default."""
        text = Message(f"{self.words}.{self.name}")
        if isinstance(self, Choice):
            text = Message("cli.notes.choices", text=text, choices=list(self.suggestions()))
        if self.default is not None and not isinstance(self, Switch):
            text = Message("cli.notes.default", text=text, default=self.default)
        return text

    def value(self, given: Any) -> Any:
        """The value of a keyword: checked, or else the default."""
        if given is None:
            return None if self.keeps_none else self.default
        if self.refused and self.is_set(given):
            raise InputError(self.refused)
        return self.checked(list(given) if self.repeatable and isinstance(given, Iterator) else given)

    def is_set(self, value: Any) -> bool:
        return self.keeps_none or value is not None

    def unused(self, given: Any, call: Call) -> Message | None:
        """The note for a keyword of a call, if it changed nothing."""
        if not self.is_set(given) or not self.acts or self.acts(self.name, call):
            return None
        value = call.options[self.name]
        option = Option(self.name, ... if isinstance(value, Mapping) else value)
        return Message("options.unused.note", option=option, why=Message(f"options.unused.{self.name}"))

    def checked(self, value: Any) -> Any:
        if self.check and self.by_name and isinstance(value, Mapping):
            return {str(key): self.check(self.name, each) for key, each in value.items() if each is not None}
        return self.check(self.name, value) if self.check else value

    def parsed(self, text: str) -> Any:
        """The value of the text after a flag. It is `checked` later."""
        return text

    def from_typed(self, typed: Sequence[str]) -> Any:
        """What Python would be given for the texts after each use of the flag, or in the app's field."""
        if self.repeatable:
            return [self.parsed(text) for text in (dict.fromkeys(typed) if self.usually_one else typed)]
        values: dict[str, Any] = {}
        for text in typed:
            # A name may contain "=", but a number cannot. A value without a name is kept under "".
            name, equals, rest = text.rpartition("=") if self.by_name else ("", "", text)
            value = self.parsed(rest)
            # `not in`, unlike `!=`, finds a NaN equal to itself, which leaves it to the option's own check.
            if values.setdefault(name + equals, value) not in [value] or ("" in values and len(values) > 1):
                code = "cli.errors.by-name" if self.by_name else "cli.errors.repeated"
                kind = "NUMBER" if isinstance(self, Number) else self.metavar
                raise refusal(code, flag=Option(self.name, ...), values=list(dict.fromkeys(typed)), metavar=kind)
        if "" not in values:
            return {name.removesuffix("="): value for name, value in values.items()}
        # The command's own flags pass through no function that would check a choice.
        return self.checked(values[""]) if isinstance(self, Choice) else values[""]

    def setting(self, value: Any, has_data: bool) -> Any:
        """A checked value as JSON's `settings` holds it."""
        return _plain(checks.as_list(value) if self.repeatable and not isinstance(value, Mapping) else value)

    def suggestions(self) -> Sequence[str]:
        """The values that a shell offers."""
        return ()


@dataclass(frozen=True)
class Number(Declaration):
    check: Callable[[str, Any], Any] = field(default=checks.number, kw_only=True)

    def parsed(self, text: str) -> Any:
        try:
            value = float(text)
        except ValueError:
            raise refusal("cli.errors.not-a-number", flag=Option(self.name, ...), value=text) from None
        # Whole numbers stay integers, since a float would round those beyond 2**53.
        with contextlib.suppress(ValueError):
            return int(text) if math.isfinite(value) else value
        return value


class Share(Number):
    """A number that may be typed as a percentage. A threshold is none, since its score may itself be in percent."""

    def parsed(self, text: str) -> Any:
        if text.endswith(("%", "％")):
            with contextlib.suppress(ValueError):
                return float(f"{text[:-1]}e-2")  # Unlike a division, this makes 34.1% the very float that 0.341 is.
        return super().parsed(text)


class NumberOrText(Number):
    """Text that is no number stays text, as a grade or a column's name must."""

    def parsed(self, text: str) -> Any:
        with contextlib.suppress(InputError):
            return super().parsed(text)
        return text


@dataclass(frozen=True)
class Choice(Declaration):
    among: Any = field(kw_only=True)
    """The `Literal` type that lists the choices."""

    def checked(self, value: Any) -> Any:
        return checks.choice(self.name, value, self.suggestions())

    def suggestions(self) -> Sequence[str]:
        return get_args(self.among)


@dataclass(frozen=True)
class Switch(Declaration):
    """A boolean, whose flag takes no value and gives the opposite of the default."""

    metavar: str = ""
    default: Any = field(default=False, kw_only=True)

    def checked(self, value: Any) -> Any:
        return bool(value)

    def is_set(self, value: Any) -> bool:
        return value is not self.default

    def from_typed(self, typed: Sequence[str]) -> Any:
        return not self.default


@dataclass(frozen=True)
class MetricName(Declaration):
    metavar: str = "NAME"

    def suggestions(self) -> Sequence[str]:
        from fourfold.metrics.catalogue import CATALOGUE

        return list(CATALOGUE)


@dataclass(frozen=True)
class FilePath(Declaration):
    """A shell completes it, and `settings` leaves it out."""

    metavar: str = "PATH"
    in_settings: bool = field(default=False, kw_only=True)


@dataclass(frozen=True)
class Column(Declaration):
    """A column's name, or in Python its values. `settings` holds names only."""

    metavar: str = "COLUMN"
    cuts: bool = field(default=False, kw_only=True)
    """Numbers and dates may be cut into groups, as in `age:q4`."""

    def setting(self, value: Any, has_data: bool) -> Any:
        if self.repeatable or self.by_name:
            return [title for title, _ in named_columns(value, column_title(value, self.name), has_data)]
        return column_title(value, self.name)


def named_columns(value: Any, lone: str, has_data: bool) -> list[tuple[str, Any]]:
    """The names and columns of an option that takes a column, a list of column names, or a mapping to columns."""
    if isinstance(value, Mapping):
        return [(str(name), column) for name, column in value.items()]
    if isinstance(value, str) or (has_data and isinstance(value, int)):
        return [(str(value), value)]
    if has_data and isinstance(value, list | tuple) and all(isinstance(name, str) for name in value):
        return [(name, name) for name in value]
    return [(lone, value)]


def column_title(column: Any, otherwise: str) -> str:
    """A column's name, or the name that a series carries."""
    name = str(column) if isinstance(column, str | int) else getattr(column, "name", None)
    return name if name and isinstance(name, str) else otherwise


def _plain(value: Any) -> Any:
    """A value in JSON's own types."""
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Integral):
        return int(value)
    return float(value) if isinstance(value, Real) and math.isfinite(value) else str(value)


def declared(group: type, words: str = "cli.flags") -> dict[str, Declaration]:
    """The options of a TypedDict. Each is explained by the wording `words.NAME`, or else by `cli.flags.NAME`."""
    options = {}
    for name, hint in get_type_hints(group, include_extras=True).items():
        annotation, option = get_args(hint)
        table = words if name in entry(words) else option.words
        options[name] = replace(option, name=name, annotation=annotation, words=table)
    return options


def analysis(words: str, *, refuses: Mapping[str, str] | None = None) -> Callable[[Function], Function]:
    """Make a public function of `function(data, **options: Unpack[Options])`.

    The function receives every declared option, checked or at its default, so it reads `options["name"]` and a
    misspelt name is an error. `words` is the table of the wording that holds the help of its command. `refuses` maps
    options that cannot apply to the code of the wording that says why.
    """

    def publish(function: Function) -> Function:
        own = declared(get_args(function.__annotations__["options"])[0], words)
        refused = _refused(own, function.__name__, refuses or {})
        options, defaults = own | refused, {name: option.default for name, option in own.items()}

        def qualified(message: Message) -> Message:
            """A message that the analyses share may advise an option that this one refuses. It then says so."""
            if not refused or message.code.partition(".")[0] == words.partition(".")[0]:
                return message
            advised = [Option(name, ...) for name in message.options() if name in refused]
            return Message("options.only-in-a-report", text=message, options=advised) if advised else message

        @functools.wraps(function)
        def public(data: Any = None, *more: Any, **given: Any) -> Any:
            if more or "y_true" in given:
                raise TypeError(f"{function.__name__}() takes arrays by their role: truth=, and prob=, score= or pred=")
            if unknown := [name for name in given if name not in options]:
                raise TypeError(f"{function.__name__}() got an unexpected keyword argument {unknown[0]!r}")
            checked = {name: option.value(given[name]) for name, option in options.items() if name in given}
            values = defaults | {name: value for name, value in checked.items() if name in own}
            try:
                result = function(data, **values)
            except InputError as error:
                error.args = (qualified(error.args[0]),)
                raise
            findings = [replace(each, _words=qualified(each._words)) for each in result.findings]
            result = replace(result, findings=findings, settings=_settings(options, values, data is not None))
            call = Call(function.__name__, data, values, list(result._estimates()))
            return result._noted(note for name, value in given.items() if (note := options[name].unused(value, call)))

        public.__doc__ = _docstring(function, options)
        public.__annotations__ = {"data": Any} | {name: each.annotation for name, each in options.items()}
        vars(public).update(__signature__=_signature(function, options), _options=options)
        return cast(Function, public)

    return publish


def options_of(function: Callable[..., Any]) -> dict[str, Declaration]:
    return cast(dict[str, Declaration], vars(function)["_options"])


def _settings(options: Mapping[str, Declaration], values: Mapping[str, Any], has_data: bool) -> dict[str, Any]:
    """The options that shaped the numbers. Three are always there, as None if the analysis has no use for them."""
    found = dict.fromkeys(("level", "interval", "seed"))
    for name, option in options.items():
        if option.in_settings and not option.refused and option.is_set(values[name]):
            plain = option.setting(values[name], has_data)
            found[name] = plain[0] if option.usually_one and len(plain) == 1 else plain
    if found["interval"] not in (None, "bootstrap"):
        found.pop("resamples", None)
    return found


def _refused(own: Mapping[str, Declaration], function: str, refuses: Mapping[str, str]) -> dict[str, Declaration]:
    """The options that a function takes only to refuse them. It need not have inherited them."""
    reasons = {
        name: Message("options.not-for-this-analysis", option=Option(name, ...))
        for name, option in own.items()
        if option.only and function not in option.only
    }
    reasons |= {name: Message(code) for name, code in refuses.items()}
    return {name: replace(own.get(name, Declaration("X")), name=name, refused=why) for name, why in reasons.items()}


def _signature(function: Callable[..., Any], options: Mapping[str, Declaration]) -> inspect.Signature:
    written = inspect.signature(function)
    keywords = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=option.default if option.keeps_none or isinstance(option, Switch) else None,
            annotation=None if option.refused else option.annotation,
        )
        for name, option in options.items()
    ]
    return written.replace(parameters=[written.parameters["data"], *keywords])


def _docstring(function: Callable[..., Any], options: Mapping[str, Declaration]) -> str:
    """The function's own docstring, with its arguments listed before the examples."""
    prose, prompt, examples = (inspect.getdoc(function) or "").partition("\n\n>>>")
    entries = [f"data: {Message('cli.python.data')}"]
    entries += [f"{name}: {option.help()}" for name, option in options.items() if not option.refused]
    lines = [textwrap.fill(each, 116, initial_indent=" " * 4, subsequent_indent=" " * 8) for each in entries]
    conventions = textwrap.fill(str(Message("cli.python.conventions")), 116)
    raises = f"Raises:\n    InputError: {Message('cli.python.raises')}"
    return "\n\n".join([prose, conventions, "\n".join(["Args:", *lines]), raises]) + prompt + examples
