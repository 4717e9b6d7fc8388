import os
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
