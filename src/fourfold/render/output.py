"""Write a file whole or not at all, and never over an input."""

import os
import uuid
from collections.abc import Iterable
from pathlib import Path

from fourfold.core.errors import refusal


def check_target(path: str | os.PathLike[str], inputs: Iterable[str] = ()) -> Path:
    """The file that `path` names, once it is known to be fit to write."""
    target = Path(os.path.realpath(Path(path).expanduser()))
    if target.exists() and any(Path(source).exists() and target.samefile(source) for source in inputs):
        raise refusal("output.is-input", path=os.fspath(path))
    if target.exists() and not target.is_file():
        raise refusal("output.not-a-file", path=os.fspath(path))
    if not target.parent.is_dir():
        raise refusal("output.no-folder", path=os.fspath(path))
    return target


def write_whole(path: str | os.PathLike[str], content: bytes, inputs: Iterable[str] = ()) -> None:
    try:
        target = check_target(path, inputs)
        draft = target.with_name(f".fourfold-{uuid.uuid4().hex}")
        try:
            draft.write_bytes(content)
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise refusal("output.failed", path=os.fspath(path), cause=error.strerror) from error
