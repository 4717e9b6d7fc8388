"""Dependencies point one way, as docs/architecture.md lists the folders."""
import collections
import graphlib
import re

import pytest
from harness import BUILD, ROOT, run

SOURCE = ROOT / "src"
AGENTS = sorted({str(path.parent.relative_to(SOURCE)) for path in SOURCE.glob("host/*/*.c")
                 if re.search(r"runtime_activate\(&", path.read_text())})
OFFERED_TO_AGENTS = {"host/signal/runtime.h", "host/session/session.h", "host/process/imports.h",
                     "host/process/symbols.h", "host/process/private_symbols.h",
                     "host/hooks/mappings.h", "host/hooks/shutdown.h",
                     "host/process/dynamic.h", "host/process/exports.h",
                     "host/hooks/heap.h", "host/hooks/rate_limit.h", "host/hooks/waits.h",
                     "host/hooks/conditions.h", "host/reader/agent.h"}
# A file and its header count as one. The handler's state is shared by all that runs in it.
MAY_BE_IN_A_CIRCLE = ("host/signal/", "compare/typical_run")
PURE = ["collect/tree/*.o", "collect/policy.o", "aggregate/accounting/accountant.o"]
# These only allocate, format or look up.
HARMLESS_CALLS = re.compile(
    r"(__)?(x(malloc|calloc|realloc|memdup|strdup)|free|mem(cpy|move|set|cmp)|str(cmp|len)|snprintf"
    r"|fail|stack_chk_fail|(htab|id_table|table|string_table)_\w+|event_counted"
    r"|options_(need_outside|conflict_with_attach|stall_above_ns))(_chk)?"
    r"|_GLOBAL_OFFSET_TABLE_|__stack_chk_guard")


def documented_groups():
    """The shared folders, the host's and the worker's, each in the manual's order."""
    table = (ROOT / "docs/architecture.md").read_text().split("## Folders")[1].split("\n## ")[0]
    return [re.findall(r"(?m)^\| `src/([\w/]+)`", group) for group in table.split("\n| **")[1:]]


def includes_of(path):
    return re.findall(r'#include "(.*/.*)"', path.read_text())


def includes(folder):
    return {header for path in (SOURCE / folder).rglob("*.[chS]") for header in includes_of(path)}


def outside(headers, folders):
    return {header for header in headers if not header.startswith(tuple(f"{f}/" for f in folders))}


def test_a_folder_uses_only_those_listed_before_it():
    shared, host, worker = documented_groups()
    existing = [*SOURCE.glob("*/"), *SOURCE.glob("host/*/")]
    assert {"host", *shared, *host, *worker} == {str(p.relative_to(SOURCE)) for p in existing}
    for order in (shared + host, shared + worker):
        for index, folder in enumerate(order):
            assert not outside(includes(folder), order[:index + 1]), folder


def test_no_files_depend_on_each_other_in_a_circle():
    uses = collections.defaultdict(set)
    for path in SOURCE.rglob("*.[chS]"):
        unit = str(path.relative_to(SOURCE).with_suffix(""))
        if not unit.startswith(MAY_BE_IN_A_CIRCLE):
            uses[unit] |= {header.removesuffix(".h") for header in includes_of(path)} - {unit}
    graphlib.TopologicalSorter(uses).prepare()  # raises an error that names the circle


def test_the_tree_the_policy_and_the_accountant_make_no_system_call():
    objects = [path for pattern in PURE for path in (BUILD / "worker/src").glob(pattern)
               if (SOURCE / path.relative_to(BUILD / "worker/src")).with_suffix(".c").exists()]
    assert len(objects) > len(PURE)
    defined, used = (set(run("nm", kind, "--format=just-symbols", *objects).stdout.split())
                     for kind in ("--defined-only", "--undefined-only"))
    assert not [name for name in used - defined if not HARMLESS_CALLS.fullmatch(name)]
    assert not re.search(r"\t(syscall|svc)\b", run("objdump", "-d", *objects).stdout)


def test_only_one_file_changes_a_process_s_state():
    writers = [path.name for path in (SOURCE / "collect").rglob("*.c")
               if re.search(r"->state = ", path.read_text())]
    editors = {path.parent.name for path in (SOURCE / "collect").rglob("*.c")
               if re.search(r"row_edit|(?<!const )struct process \*", path.read_text())}
    assert (writers, editors) == (["rows.c"], {"tree"})


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agent_uses_its_interface_alone(agent):
    shared, _, _ = documented_groups()
    assert outside(includes(agent), [*shared, agent]) <= OFFERED_TO_AGENTS


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agent_has_no_large_static_table(agent):
    totals = run("size", "--totals", *(BUILD / "host/src" / agent).rglob("*.o")).stdout
    _, data, bss = map(int, totals.splitlines()[-1].split()[:3])
    assert data + bss < 64 * 1024
