"""The JDK under test, which is JAVA_HOME or the one on the PATH, and the programs for it."""
import fcntl
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, PROGRAMS, run

HOME = Path(os.environ.get("JAVA_HOME") or Path(shutil.which("javac")).resolve().parents[1])
JAVA = HOME / "bin/java"
SOURCES = PROGRAMS / "java"
LIBJVM = next(HOME.glob("**/server/libjvm.so"))
VERSION = int(re.search(r'"(?:1\.)?(\d+)', run(JAVA, "-version").stderr)[1])
CLASSES = BUILD / f"java/{VERSION}"


def since(version):
    return pytest.mark.skipif(VERSION < version, reason=f"needs JDK {version}; see make test-jvm")


def compile_classes():
    sources = [path for path in SOURCES.glob("*.java") if VERSION >= 21 or path.stem != "Virtual"]
    CLASSES.mkdir(parents=True, exist_ok=True)
    with (CLASSES / "stamp").open("a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        state = str(sorted((path.name, path.stat().st_mtime) for path in sources))
        if stamp.read() != state:
            run(HOME / "bin/javac", "-d", CLASSES, *sources)
            stamp.truncate(0)
            stamp.write(state)


def java(*arguments):
    """The command that runs a test program: JVM options, then its class and arguments."""
    compile_classes()
    return [JAVA, "-cp", CLASSES, *arguments]


def share_missing(profile, root, prefix):
    """Of the stacks with a frame that starts with prefix, the share that do not start at root."""
    stacks = {stack: n for stack, n in profile.stacks.items()
              if any(frame.startswith(prefix) for frame in stack)}
    assert sum(stacks.values()) > 50, profile
    return sum(n for stack, n in stacks.items() if stack[1] != root) / sum(stacks.values())
