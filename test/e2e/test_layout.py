"""Dependencies point one way, as docs/architecture.md lists the folders."""
import re

import pytest
from harness import BUILD, ROOT, run

SOURCE = ROOT / "src"
AGENTS = ["host/jvm", "host/ruby", "host/python", "host/node"]
OFFERED_TO_AGENTS = {"host/signal/runtime.h", "host/session/session.h", "host/process/imports.h",
                     "host/process/symbols.h", "host/process/private_symbols.h",
                     "host/hooks/heap.h", "host/hooks/waits.h"}


def documented_groups():
    """The shared folders, the host's and the worker's, each in the manual's order."""
    table = (ROOT / "docs/architecture.md").read_text().split("## Folders")[1].split("\n## ")[0]
    return [re.findall(r"(?m)^\| `src/([\w/]+)`", group) for group in table.split("\n| **")[1:]]


def includes(folder):
    return {header for path in (SOURCE / folder).rglob("*.[chS]")
            for header in re.findall(r'#include "(.*/.*)"', path.read_text())}


def outside(headers, folders):
    return {header for header in headers if not header.startswith(tuple(f"{f}/" for f in folders))}


def test_a_folder_uses_only_those_listed_before_it():
    shared, host, worker = documented_groups()
    existing = [*SOURCE.glob("*/"), *SOURCE.glob("host/*/")]
    assert {"host", *shared, *host, *worker} == {str(p.relative_to(SOURCE)) for p in existing}
    for order in (shared + host, shared + worker):
        for index, folder in enumerate(order):
            assert not outside(includes(folder), order[:index + 1]), folder


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agent_uses_its_interface_alone(agent):
    shared, _, _ = documented_groups()
    assert outside(includes(agent), [*shared, agent]) <= OFFERED_TO_AGENTS


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agent_has_no_large_static_table(agent):
    totals = run("size", "--totals", *(BUILD / "host/src" / agent).rglob("*.o")).stdout
    _, data, bss = map(int, totals.splitlines()[-1].split()[:3])
    assert data + bss < 64 * 1024
