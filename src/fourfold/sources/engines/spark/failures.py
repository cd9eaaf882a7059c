"""Spark reports a failure as the text of several stack traces. Say in a sentence what went wrong."""

import re

from fourfold.core.errors import InputError, refusal
from fourfold.wording import Message

_CAUSE = re.compile(r"(?:^|: )[\w.$]+(?:Error|Exception): (?!Traceback)(\S.*)", re.MULTILINE)


def explained(trace: str) -> InputError:
    if str(Message("engines.changed")).partition("\n")[0] in trace:
        return refusal("engines.changed")
    if "No space left on device" in trace:
        return refusal("engines.spark-disk-full")
    if module := re.search(r"No module named '(\w+)", trace):
        return refusal("engines.worker-lacks", module=module[1])
    return refusal("engines.spark-failed", detail=cause_in(trace))


def cause_in(trace: str) -> str:
    """The innermost error."""
    causes: list[str] = _CAUSE.findall(trace) or trace.strip().splitlines()[:1] or [""]
    return causes[-1][:500]
