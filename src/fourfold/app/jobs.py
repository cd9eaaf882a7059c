"""Work that reads the user's files runs in a process of its own, so that it can be stopped and may crash."""

import contextlib
import hashlib
import importlib
import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fourfold.core.errors import InputError
from fourfold.core.progress import listener
from fourfold.wording import Message

_MOST_KEPT = 60
"""Finished jobs. One that has been forgotten is done again when it is next needed."""


class Task(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    files: Sequence[Path]
    """The function finds them in its working folder, so that no message or result shows a temporary path."""


class Outcome(NamedTuple):
    value: Any = None
    problem: Message | None = None


class Job:
    def __init__(self, key: str, worker: "_Worker") -> None:
        self.key, self.worker = key, worker
        self.step, self.started = Message("cli.working"), time.monotonic()
        self.outcome, self.done, self.is_stopped = Outcome(), threading.Event(), False

    @property
    def seconds(self) -> int:
        return int(time.monotonic() - self.started)


class Jobs:
    """Each task is done once. Every running job has a worker. The last to finish is kept, with its libraries loaded."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._jobs: dict[str, Job] = {}
        self._idle = [_Worker(folder)]

    def start(self, task: Task) -> Job:
        """The job of this task, which may be running or finished already."""
        key = hashlib.sha256(repr(task).encode()).hexdigest()
        with self._lock:
            if key not in self._jobs:
                for old in [it for it in self._jobs.values() if it.done.is_set()][:-_MOST_KEPT]:
                    del self._jobs[old.key]
                self._jobs[key] = Job(key, self._idle.pop() if self._idle else _Worker(self._folder))
                threading.Thread(target=self._follow, args=(self._jobs[key], task), daemon=True).start()
            return self._jobs[key]

    def stop(self, key: str) -> None:
        with self._lock:
            if (job := self._jobs.get(key)) and not job.done.is_set():
                job.is_stopped = True
                job.worker.process.kill()

    def forget_failures(self) -> None:
        """So that they are tried again."""
        with self._lock:
            self._jobs = {key: job for key, job in self._jobs.items() if job.outcome.problem is None}

    def close(self) -> None:
        with self._lock:
            for worker in [*self._idle, *(job.worker for job in self._jobs.values())]:
                worker.end()

    def _follow(self, job: Job, task: Task) -> None:
        """Pass on the worker's steps until it gives the outcome, or dies."""
        try:
            job.worker.pipe.send(task)
            while isinstance(answer := job.worker.pipe.recv(), Message):
                job.step = answer
        except (EOFError, OSError):
            answer = Outcome(problem=Message("app.stopped" if job.is_stopped else "app.worker-lost"))
            job.is_stopped = True
        with self._lock:
            if job.is_stopped:
                job.worker.end()
            else:
                while self._idle:
                    self._idle.pop().end()
                self._idle.append(job.worker)
            job.outcome = answer
            job.done.set()


class _Worker:
    def __init__(self, parent: Path) -> None:
        self._folder = tempfile.mkdtemp(dir=parent)
        self.pipe, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.get_context("spawn").Process(target=_work, args=(theirs, self._folder))
        self.process.daemon = True
        self.process.start()
        theirs.close()

    def end(self) -> None:
        self.process.kill()
        self.process.join()
        shutil.rmtree(self._folder, ignore_errors=True)


def _work(pipe: Any, folder: str) -> None:
    """The life of a worker. It answers each task with its steps, and then with the outcome."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The app ends its workers itself.
    tempfile.tempdir = folder
    # Matplotlib reads settings from the working folder as it loads, which must happen before any upload lies there.
    importlib.import_module("fourfold.render.figures.drawing")
    listener.set(pipe.send)
    with contextlib.suppress(EOFError, OSError):  # The app has ended.
        while True:
            pipe.send(_perform(pipe.recv()))


def _perform(task: Task) -> Outcome:
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as here, contextlib.chdir(here):
            for path in set(task.files):
                os.link(path, path.name)
            return Outcome(task.function(*task.arguments))
    except InputError as error:
        return Outcome(problem=error.args[0])
    except MemoryError:
        return Outcome(problem=Message("cli.errors.memory"))
    except Exception as error:
        traceback.print_exc()
        return Outcome(problem=Message("app.fault", cause=f"{type(error).__name__}: {error}"))
