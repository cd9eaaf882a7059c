"""Read a file of settings, as `--config` and the app take it: TOML whose keys are flags."""

import tomllib
from typing import IO, Any

from fourfold.analyses.declarations import Declaration, Switch
from fourfold.core.errors import refusal

_MOST_BYTES = 1 << 20
"""A larger file is data given by mistake, and is not read into memory."""


def read_entries(path: str, file: IO[bytes]) -> dict[str, Any]:
    """The `path` only names the file in a refusal."""
    content = file.read(_MOST_BYTES + 1)
    if len(content) > _MOST_BYTES:
        raise refusal("cli.config.too-large", path=path)
    try:
        # Windows PowerShell writes UTF-16 unless told otherwise, and Notepad may add a byte order mark.
        return tomllib.loads(content.decode("utf-16" if content.startswith(b"\xff\xfe") else "utf-8-sig"))
    except UnicodeDecodeError:
        raise refusal("cli.config.not-utf8", path=path) from None
    except tomllib.TOMLDecodeError as error:
        raise refusal("cli.config.not-toml", path=path, cause=str(error)) from error


def as_typed(path: str, key: str, value: Any, option: Declaration) -> list[str]:
    """An entry as the texts that would follow its flag. A switch has one if it is on."""
    if isinstance(option, Switch):
        if not isinstance(value, bool):
            raise refusal("cli.config.not-a-switch", path=path, key=key)
        return ["on"] if value else []
    if isinstance(value, dict) and option.by_name:
        return [f"{name}={_text(path, key, each)}" for name, each in value.items()]
    return [_text(path, key, each) for each in (value if isinstance(value, list) else [value])]


def _text(path: str, key: str, value: Any) -> str:
    if isinstance(value, list | dict):
        raise refusal("cli.config.not-one-value", path=path, key=key)
    if "\0" in str(value):
        raise refusal("cli.config.not-toml", path=path, cause=f"{key}: \\u0000")
    return str(value).lower() if isinstance(value, bool) else str(value)
