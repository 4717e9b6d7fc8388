"""CPU time that wick adds to a spread of real jobs, beside the empty handler and async-profiler."""
import argparse
import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Iterator

from profilers import Lab, Profiler, print_table, side_by_side

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(__file__).resolve().parent / "programs"
PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}[os.uname().machine]
PARSE_LIBRARY = """import ast, glob, os
for path in sorted(glob.glob(os.path.dirname(os.__file__) + "/*.py")):
    ast.dump(ast.parse(open(path, "rb").read()))"""
RENDER_MARKUP = """require "rdoc"
text = File.read(RDoc::Markup.instance_method(:convert).source_location[0]).gsub(/^# ?/, "")
40.times { RDoc::Markup::ToHtml.new(RDoc::Options.new).convert(text) }"""


def find_jobs(folder: Path) -> Iterator[tuple[str, list[str]]]:
    """Each takes 1 to 5 s. Their inputs are copied to where any user may read them."""
    (folder / "heavy.cc").write_text('#include <regex>\nint main() { std::regex r("a+"); }\n')
    yield "`g++ -O2`", ["g++", "-O2", "-c", "-o", "/dev/null", str(folder / "heavy.cc")]
    sources = shutil.copytree(ROOT / "src", folder / "src")
    (folder / "Makefile").write_text(
        f"all: $(addsuffix .job,$(wildcard {sources}/util/*.c {sources}/wire/*.c))\n%.job:\n"
        f"\t@gcc -O2 -w -D_GNU_SOURCE -I{sources} -I{sources}/arch/{os.uname().machine} "
        "-S -o /dev/null $*\n")
    yield "`make -j4`", ["make", "-s", "-j4", "-f", str(folder / "Makefile")]
    yield "Python", ["/usr/bin/python3", "-c", PARSE_LIBRARY]
    if shutil.which("ruby"):
        yield "Ruby", ["ruby", "-e", RENDER_MARKUP]
    if (typescript := ROOT / "node_modules/typescript").exists():
        shutil.copytree(typescript, folder / "typescript")
        (folder / "a.ts").write_text("export const parts = document.title.split(' ');\n")
        yield "`tsc`", ["node", f"{folder}/typescript/bin/tsc", "--noEmit", f"{folder}/a.ts"]
    if shutil.which("jdeps"):
        yield "`jdeps`", ["jdeps", "-verbose:class", "-filter", ".*", "-m", "java.desktop"]
    if shutil.which("go"):
        subprocess.run(["go", "build", "-o", folder / "server", PROGRAMS / "loaded_server.go"],
                       env={**os.environ, "CGO_ENABLED": "0"}, check=True)
        yield "A static Go server under load", [str(folder / "server")]


def recorded(lab: Lab, name: str, interval_us: int | None, *options: str) -> Profiler:
    return lab.wick(interval_us, *options, name=name, output=f"{len(name)}-{interval_us}.html")


def without_perf(lab: Lab, profiler: Profiler) -> Profiler:
    launcher = [str(lab.folder / "under_seccomp"), "errno", str(PERF_EVENT_OPEN)]
    return replace(profiler, prefix=launcher + profiler.prefix)


def at_default_rates(lab: Lab) -> list[Profiler]:
    return [recorded(lab, "wick", None),
            without_perf(lab, recorded(lab, "Without perf events", None)),
            recorded(lab, "`-e wall`", None, "-e", "wall"), *lab.async_profiler(10000, True)]


def at_equal_rates(lab: Lab) -> list[Profiler]:
    peers = [replace(peer, name=f"async-profiler, {us // 1000} ms")
             for us in (1000, 10000) for peer in lab.async_profiler(us, True)]
    return [recorded(lab, "wick, 1 ms", 1000), recorded(lab, "wick, 10 ms", 10000),
            replace(lab.empty_handler(1000), name="Empty handler, 1 ms"), *peers]


def by_other_ways(lab: Lab) -> list[Profiler]:
    return [recorded(lab, "`record`", None),
            lab.wick_preloaded("A bare preload"),
            without_perf(lab, lab.wick_preloaded("The same without perf events")),
            lab.wick_attached("`attach`"),
            without_perf(lab, lab.wick_attached("The same without perf events"))]


TABLES = {"defaults": at_default_rates, "equal-rates": at_equal_rates, "other-ways": by_other_ways}


def measure(profilers: list[Profiler], command: list[str], rounds: int) -> list[float]:
    profilers[0].run(*command)  # which fills the caches
    readings = [side_by_side([Profiler("alone"), *profilers], *command) for _ in range(rounds)]
    return [median(runs[index].cpu / runs[0].cpu - 1 for runs in readings)
            for index in range(1, len(profilers) + 1)]


def stacks_a_second(lab: Lab, wick: Profiler) -> str:
    page = wick.prefix[wick.prefix.index("-o") + 1]
    summary = json.loads(subprocess.run(
        [lab.folder / "bin/wick", "report", page, "--format", "json"],
        check=True, capture_output=True).stdout)
    return f"{1e9 * summary['captures'] / summary['total']:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--table", choices=TABLES, default="defaults")
    parser.add_argument("--only", default="", help="part of a job's name")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(options.build, Path(folder))
        shutil.copy(options.build / "native/under_seccomp", lab.folder)
        profilers = TABLES[options.table](lab)

        def row(name: str, command: list[str]) -> list[str]:
            cells = [f"{added:+.1%}" for added in measure(profilers, command, options.rounds)]
            return [name, *cells, stacks_a_second(lab, profilers[0])]

        print_table("CPU time added, the profiler's own included",
                    ["Job", *(one.name for one in profilers), "Stacks a second, first column"],
                    (row(*job) for job in find_jobs(lab.folder) if options.only in job[0]))


if __name__ == "__main__":
    main()
