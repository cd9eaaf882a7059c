"""Long work says what it is doing. Nobody listens, unless the command runs on a terminal."""

from collections.abc import Callable
from contextvars import ContextVar

from fourfold.wording import Message

listener: ContextVar[Callable[[Message], None] | None] = ContextVar("listener", default=None)


def announce(code: str, /, **values: object) -> None:
    """Name the step that starts now."""
    if listen := listener.get():
        listen(Message(code, **values))
