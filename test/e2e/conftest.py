import os
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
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
