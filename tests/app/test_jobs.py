"""A worker may fail, crash or be stopped, and the next task is still done."""

import os
import time
from contextlib import closing

import pytest

from fourfold.app.jobs import Jobs, Task


@pytest.fixture
def jobs(tmp_path):
    with closing(Jobs(tmp_path)) as started:
        yield started
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]


def outcome(job):
    assert job.done.wait(60)
    return job.outcome


def test_a_fault_or_a_crash_loses_only_its_own_task(jobs, tmp_path):
    (upload := tmp_path / "matplotlibrc").write_text("font.size: 99")
    size = "__import__('matplotlib').rcParams['font.size'], __import__('os').listdir()"
    assert outcome(jobs.start(Task(eval, (size,), [upload]))).value == (10, ["matplotlibrc"])
    assert "ZeroDivisionError" in str(outcome(jobs.start(Task(divmod, (1, 0), []))).problem)
    assert "ended unexpectedly" in str(outcome(jobs.start(Task(os._exit, (1,), []))).problem)
    assert outcome(jobs.start(Task(os.path.getsize, ("matplotlibrc",), [upload]))).value == 13


def test_a_task_is_done_once_unless_it_was_stopped(jobs):
    task = Task(time.sleep, (600,), [])
    job = jobs.start(task)
    assert jobs.start(task) is job
    jobs.stop(job.key)
    assert "stopped" in str(outcome(job).problem) and not job.worker.process.is_alive()
    jobs.forget_failures()
    assert not jobs.start(task).done.is_set()
