import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import machine_stalls
import pytest
from _pytest.runner import runtestprotocol
from harness import BUILD, LIBWICK, NOBODY, WICK

# A shell ignores these in a background job, and the commands under test would inherit that.
for number in (signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.SIG_DFL)

# In CI every other skip is a failure. A reason that names a make target is for a newer runtime, on
# which .ci/run runs the test again. WICK_EXPECTED_SKIPS adds reasons, for a lesser machine.
EXPECTED_SKIPS = "|".join(filter(None, [r"; see make test-(jvm|ruby|node)$",
                                        os.environ.get("WICK_EXPECTED_SKIPS")]))


def fail_unexpected_skip(report):
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if not re.search(EXPECTED_SKIPS, reason):
            report.outcome = "failed"
            report.longrepr = f"{reason}\nCI allows no skip but those in test/e2e/conftest.py."


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    fail_unexpected_skip((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_unexpected_skip((yield).get_result())


def start_stall_watchers(config):
    log = tempfile.NamedTemporaryFile("a", prefix="wick-stalls-")
    config.add_cleanup(log.close)
    for cpu in os.sched_getaffinity(0):
        watcher = subprocess.Popen([sys.executable, "-I", machine_stalls.__file__, str(cpu)],
                                   stdin=subprocess.PIPE, stdout=log)
        config.add_cleanup(watcher.communicate)
    return log.name


def pytest_configure(config):
    # Parallel workers share one log, if the command line named this folder or a file in it.
    shared_log = getattr(config, "workerinput", {}).get("stall_log")
    config.stall_log = shared_log or start_stall_watchers(config)


def pytest_configure_node(node):
    node.workerinput["stall_log"] = node.config.stall_log


def pytest_runtest_protocol(item, nextitem):
    """Runs a failed test once more if, and only if, the machine stood still during it."""
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    start = time.monotonic()
    reports = runtestprotocol(item, log=False, nextitem=nextitem)
    failure = next((report for report in reports if report.when == "call" and report.failed), None)
    stall = failure and machine_stalls.longest_stall(Path(item.config.stall_log).read_text(), start)
    if stall:
        warning = pytest.PytestWarning(
            f"The machine stood still for {stall * 1000:.0f} ms, so this test ran again. Its first "
            f"run failed:\n{failure.longreprtext}")
        item.warn(warning)
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


@pytest.fixture
def public_dir():
    """A folder that any user may write, with wick installed in it."""
    folder = Path(tempfile.mkdtemp(prefix="wick-test-"))
    folder.chmod(0o777)
    for source in (WICK, LIBWICK):
        (folder / source.parent.name).mkdir()
        shutil.copy(source, folder / source.parent.name)
    for name in ("burn", "bad_host"):
        shutil.copy(BUILD / "native" / name, folder)
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def as_ordinary_user():
    """Options for run() and start() that leave root's privileges behind."""
    return {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
