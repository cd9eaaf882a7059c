"""Write a file whole or not at all, and never over an input, a log or a file that is protected."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fourfold.core.errors import refusal

_DESCRIPTOR_FOLDER = re.compile(r"/dev/fd|/proc/.+/fd")


def resolved(path: str | os.PathLike[str]) -> Path:
    """The file that a path names, past `~` and any links."""
    try:
        return Path(os.path.realpath(Path(path).expanduser()))
    except RuntimeError:  # The home folder of an unknown user.
        raise refusal("output.no-folder", path=os.fspath(path)) from None


def check_target(path: str | os.PathLike[str], inputs: Iterable[str] = ()) -> Path:
    """The file that `path` names, once it is known to be fit to write."""
    name, target = os.fspath(path), resolved(path)
    with refusing_failure(name):
        if name.endswith(("/", os.sep)):
            raise refusal("output.not-a-file", path=name)
        if _names_descriptor(Path(path).expanduser()):
            raise refusal("output.is-stream", path=name)
        if not target.parent.is_dir():
            raise refusal("output.no-folder", path=name)
        try:
            status = target.stat()
        except FileNotFoundError:
            return target
        if any(Path(source).exists() and target.samefile(source) for source in inputs):
            raise refusal("output.is-input", path=name)
        if not stat.S_ISREG(status.st_mode):
            raise refusal("output.not-a-file", path=name)
        for descriptor in (1, 2):
            with suppress(OSError):  # It is closed.
                if os.path.samestat(os.fstat(descriptor), status):
                    raise refusal("output.is-stream", path=name)
        # Replacing a file needs no right to write it, and the superuser has every right, so both are asked here.
        if not (status.st_mode & 0o222 and os.access(target, os.W_OK)):
            raise refusal("output.read-only", path=name)
    return target


def write_whole(path: str | os.PathLike[str], content: bytes, inputs: Iterable[str] = ()) -> None:
    """Write a draft beside the file, close it, and only then move it into place."""
    target = check_target(path, inputs)
    draft = target.with_name(f".fourfold-{os.urandom(16).hex()}")
    with refusing_failure(os.fspath(path)):
        try:
            with draft.open("xb") as file:
                # The permissions come first, so that a private file's new content is never open to others.
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                file.write(content)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def refusing_failure(path: str) -> Iterator[None]:
    """Turn the system's error about an output into a refusal."""
    try:
        yield
    except OSError as error:
        raise refusal("output.failed", path=path, cause=error.strerror) from error


def _names_descriptor(path: Path) -> bool:
    """Whether the path leads through a name such as /dev/fd/3, behind which may be a log that is being written."""
    seen = set()
    while path not in seen:
        seen.add(path)
        folder = os.path.realpath(path.parent)
        if _DESCRIPTOR_FOLDER.fullmatch(folder):
            return True
        if path.is_symlink():
            path = Path(folder, path.readlink())
    return False
