"""The agents stay behind their interface, and cost little in a host that has no runtime."""
import re
from pathlib import Path

import pytest

from harness import BUILD, run

HOST = Path(__file__).resolve().parents[2] / "src/host"
AGENTS = ["jvm", "ruby"]
OFFERED = {"signal/runtime.h", "signal/bytes.h", "session.h", "imports.h"}


def host_includes(folder):
    return {(path, header) for path in folder.rglob("*.[ch]")
            for header in re.findall(r'#include "host/(.*)"', path.read_text())}


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agent_and_the_rest_meet_in_the_interface_alone(agent):
    inside = host_includes(HOST / agent)
    assert {header for _, header in inside if not header.startswith(f"{agent}/")} <= OFFERED
    assert not [pair for pair in host_includes(HOST) - inside if pair[1].startswith(f"{agent}/")]


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agent_has_no_large_static_table(agent):
    totals = run("size", "--totals", *(BUILD / "host/src/host" / agent).rglob("*.o")).stdout
    _, data, bss = map(int, totals.splitlines()[-1].split()[:3])
    assert data + bss < 64 * 1024
