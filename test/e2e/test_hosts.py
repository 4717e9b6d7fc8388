"""Every program in test/hosts prints "ok" under wick, and its profile names its hot functions.

By default each runs in two settings that between them cover both ways to start, both engines and
both rates. WICK_SOAK=N runs all eight settings N times.
"""
import itertools
import os
import re

import pytest
from harness import BUILD, LIBWICK, ROOT, WICK, Folded, eventually, run

SOURCES = {path.stem: path for path in (ROOT / "test/hosts").glob("*.c*") if path.stem != "plugin"}
ALL_SETTINGS = list(itertools.product(["record", "preload"], ["auto", "timer"], ["1ms", "250us"]))
REPEATS = int(os.environ.get("WICK_SOAK", 0))
SETTINGS = ALL_SETTINGS if REPEATS else [("record", "auto", "250us"), ("preload", "timer", "1ms")]


def hot_functions(name):
    if name == "dlopen_churn":
        return {"hot_plugin_a", "hot_plugin_b"}
    return set(re.findall(r"(?:DEFINE_HOT\w*|SPINNER)\((hot_\w+)", SOURCES[name].read_text()))


@pytest.mark.parametrize("repeat", range(REPEATS or 1))
@pytest.mark.parametrize("way,engine,interval", SETTINGS)
@pytest.mark.parametrize("name", sorted(SOURCES))
def test_host_is_unharmed_and_profiled(tmp_path, name, way, engine, interval, repeat):
    host, output = BUILD / "hosts" / name, tmp_path / "profile.folded"
    if not host.exists():
        pytest.skip("written for x86-64")
    if way == "record":
        result = run(WICK, "record", "-q", "-o", output, "--engine", engine, "-i", interval, host,
                     status=None)
    else:
        options = f"output={output},engine={engine},interval={interval}"
        result = run(host, env={"LD_PRELOAD": LIBWICK, "WICK_OPTIONS": options}, status=None)
    if result.returncode == 77:
        pytest.skip(result.stderr.strip())
    assert (result.returncode, result.stdout, result.stderr) == (0, "ok\n", "")

    # A process that outlives the first is added when it ends.
    eventually(lambda: output.exists() and hot_functions(name) <= Folded(output).frames,
               5 if way == "preload" else 0)
