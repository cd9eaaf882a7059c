"""Find the running Spark session, or start one that leaves nothing behind."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException
from pyspark.find_spark_home import _find_spark_home
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from fourfold.core.errors import refusal
from fourfold.core.progress import announce
from fourfold.core.threads import cpu_quota
from fourfold.engines.spark.cluster import cause_in, without_pandas_warning
from fourfold.wording import Option

_ON_THIS_MACHINE = re.compile(r"local.*|spark://(localhost|127\.0\.0\.1):\d+")
_LOOPBACK = "127.0.0.1"
_ADDRESSES = ("spark.driver.host", "spark.driver.bindAddress")
_SETTING = re.compile(r"(spark\.[^\s=:]+)\s*[=:]?\s*(.*)")
_SECONDS_TO_EXIT = 30


@contextmanager
def session_for(master: str | None) -> Iterator[SparkSession]:
    if (running := SparkContext._active_spark_context) is not None:
        if master not in (None, running.master):
            raise refusal("engines.other-master", given=Option("master", master), running=running.master)
        yield SparkSession.builder.getOrCreate()
        return
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=str(Path(home, "bin")) if home else None):
        raise refusal("engines.no-java")
    announce("engines.starting-spark")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fourfold-", ignore_cleanup_errors=True)))
        theirs, log = user_settings(), folder / "log"
        master = master or theirs.get("spark.master", "local[*]")
        try:
            session = _start(stack, master, folder, log, theirs)
        except (Py4JError, PySparkException) as error:
            logged = log.read_text(errors="replace") if log.exists() else ""
            if "UnsupportedClassVersionError" in logged:
                raise refusal("engines.no-java") from error
            detail = cause_in(str(error) if isinstance(error, Py4JError) else logged or str(error))
            raise refusal("engines.not-started", given=Option("master", master), detail=detail) from error
        yield session


def user_settings() -> dict[str, str]:
    """The entries of `spark-defaults.conf`. Spark reads them only as Java starts, when ours are given already."""
    folder = os.environ.get("SPARK_CONF_DIR") or Path(_find_spark_home(), "conf")
    path = Path(folder, "spark-defaults.conf")
    lines = path.read_text(encoding="utf-8", errors="replace").splitlines() if path.is_file() else []
    return {entry[1]: entry[2] for line in lines if (entry := _SETTING.fullmatch(line.strip()))}


def own_settings(master: str, folder: Path, theirs: Mapping[str, str]) -> dict[str, str]:
    """What makes a session quiet, local and tidy, wherever the user has set nothing else."""
    settings = {"spark.app.name": "fourfold", "spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    settings["spark.sql.warehouse.dir"] = str(folder)
    if _ON_THIS_MACHINE.fullmatch(master):
        settings["spark.local.dir"] = str(folder)
        if not theirs.keys() & _ADDRESSES:
            settings |= dict.fromkeys(_ADDRESSES, _LOOPBACK)
    if master.startswith("local") and "SPARK_DRIVER_MEMORY" not in os.environ:
        # The tasks run inside the driver, each with a few copies of a partition.
        settings["spark.driver.memory"] = f"{1024 + 256 * (cpu_quota() or os.cpu_count() or 1)}m"
    return {name: value for name, value in settings.items() if name not in theirs} | {"spark.master": master}


def _start(stack: ExitStack, master: str, folder: Path, log: Path, theirs: Mapping[str, str]) -> SparkSession:
    settings = own_settings(master, folder, theirs)
    if "spark.driver.host" in settings:
        _set_default(stack, "SPARK_LOCAL_IP", _LOOPBACK)
    if _ON_THIS_MACHINE.fullmatch(master) or "spark.pyspark.python" in theirs:
        _set_default(stack, "PYSPARK_PYTHON", theirs.get("spark.pyspark.python", sys.executable))
    conf = SparkConf(loadDefaults=False).setAll(list(settings.items()))
    gateway = SparkContext._gateway or stack.enter_context(_quiet_java(conf, log))
    handler = signal.getsignal(signal.SIGINT)
    try:
        with without_pandas_warning():
            session = SparkSession(stack.enter_context(SparkContext(conf=conf, gateway=gateway)))
    finally:
        # A context replaces the handler of Ctrl-C with its own, which would outlive it and interrupt the clean-up.
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)
    stack.callback(session.stop)
    return session


@contextmanager
def _quiet_java(conf: SparkConf, log: Path) -> Iterator[Any]:
    """A JVM that writes to a file. It ends with the run, or a session started later would inherit its settings."""
    with log.open("wb") as file:
        gateway = launch_gateway(conf, {"stdout": file, "stderr": file})  # type: ignore[no-untyped-call]
    try:
        yield gateway
    finally:
        SparkContext._gateway = SparkContext._jvm = None
        gateway.shutdown()
        gateway.proc.stdin.close()
        try:
            gateway.proc.wait(_SECONDS_TO_EXIT)
        except subprocess.TimeoutExpired:
            gateway.proc.kill()
            # Windows cannot remove the log while Java has it open.
            gateway.proc.wait()


def _set_default(stack: ExitStack, variable: str, value: str) -> None:
    if variable not in os.environ:
        os.environ[variable] = value
        stack.callback(os.environ.pop, variable, None)
