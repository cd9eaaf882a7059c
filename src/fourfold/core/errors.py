"""The error and the warning that users see."""

from fourfold.wording import Message


class InputError(ValueError):
    """The data or an option cannot be used. The message names the cause and the remedy."""

    __module__ = "fourfold"


class UndefinedMetricWarning(UserWarning):
    """A plain function returned NaN because the metric does not exist for this data, such as 0/0."""

    __module__ = "fourfold"


def refusal(code: str, /, **values: object) -> InputError:
    """An `InputError` whose one argument is a `Message`, so that the command can say it in either language."""
    return InputError(Message(code, **values))
