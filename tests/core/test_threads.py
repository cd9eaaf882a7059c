"""How many threads are used."""

import pytest

from fourfold.core import threads
from fourfold.engines.database import connect

V1 = {"cpu,cpuacct/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/", {"cpu.max": "10000 100000\n"}, 1),
        ("0::/", {"cpu.max": "max 100000\n"}, None),
        ("0::/pod/job", {"pod/cpu.max": "300000 100000\n", "pod/job/cpu.max": "800000 100000\n"}, 3),
        ("4:memory:/a\n3:cpu,cpuacct:/docker/a", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "400000\n"}, 4),
        ("3:cpu,cpuacct:/", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "-1\n"}, None),
        (None, {}, None),
    ],
)
def test_the_quota_is_the_tightest_of_the_control_groups(tmp_path, groups, files, cores):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": groups}
    for name, text in files.items():
        if text:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
    assert threads.cpu_quota(tmp_path) == cores


def test_numpy_and_duckdb_keep_to_the_quota_unless_told_otherwise(monkeypatch):
    monkeypatch.delenv("FOURFOLD_THREADS", raising=False)
    monkeypatch.setattr(threads, "cpu_quota", lambda: 1)
    with connect() as database:
        assert (threads.thread_count(), *database.first("SELECT current_setting('threads')")) == (1, 1)
    monkeypatch.setenv("FOURFOLD_THREADS", "3")
    assert threads.thread_count() == 3
