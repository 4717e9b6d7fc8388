"""`wick diff` on seeded collapsed stacks. The unit tests measure how often it is right."""
import json
import random
import re
from xml.etree import ElementTree

import pytest
from harness import BURN, CHECKED_WICK, WICK, run
from reports import SHOP, functions, report, saved, summary

PASS, REGRESSION, ERROR, TOO_NOISY = range(4)
REST = {"app;main;rest": 6000}
USUAL = {"app;main;work;checksum": 2000, "app;main;work": 500, "app;main;parse": 1500, **REST}
SLOWER = {**USUAL, "app;main;work;checksum": 2300}


def write_runs(directory, name, stacks, runs=8, noise=0.01):
    rng = random.Random(name)
    return [
        saved(directory, "".join(f"{stack} {round(count * rng.lognormvariate(0, noise))}\n"
                                 for stack, count in stacks.items()), f"{name}{i}.folded")
        for i in range(runs)
    ]


def diff(directory, base, head, *options, status, **runs):
    sides = [*write_runs(directory, "base", base, **runs), "--vs",
             *write_runs(directory, "head", head, **runs)]
    return run(CHECKED_WICK, "diff", *options, *sides, status=status, cwd=directory)


def findings(directory, base, head, *options, status, **runs):
    result = diff(directory, base, head, "--format", "json", *options, status=status, **runs)
    return {row["name"]: row for row in json.loads(result.stdout)["functions"]}


def regressed(directory, base, head):
    rows = findings(directory, base, head, status=REGRESSION)
    return [name for name, row in rows.items() if row["finding"] == "regressed"]


def renamed(stacks, old, new):
    return {stack.replace(old, new): count for stack, count in stacks.items()}


def test_a_slower_function_is_named_first(tmp_path):
    text = diff(tmp_path, USUAL, SLOWER, status=REGRESSION).stdout
    assert re.match(r"Regression: checksum grew by 1[45]\.\d% \(\+1\d\.\d% to \+1\d\.\d%\)", text)
    assert "app → main → work → checksum" in text


def test_the_limit_can_be_set(tmp_path):
    rows = findings(tmp_path, USUAL, SLOWER, "--fail-above", "20%", status=PASS)
    assert rows["checksum"]["finding"] == "grew"


def test_getting_faster_passes(tmp_path):
    assert findings(tmp_path, SLOWER, USUAL, status=PASS)["checksum"]["finding"] == "shrank"


def test_a_function_too_small_to_matter_is_ignored(tmp_path):
    diff(tmp_path, {**USUAL, "app;tiny": 10}, {**USUAL, "app;tiny": 40}, status=PASS)


def test_many_small_functions_add_up_in_the_total(tmp_path):
    base, head = ({f"app;f{i}": count for i in range(500)} for count in (100, 110))
    assert diff(tmp_path, base, head, status=REGRESSION).stdout.startswith("Regression: the total")


def test_noise_is_admitted(tmp_path):
    assert diff(tmp_path, USUAL, USUAL, noise=0.4, status=TOO_NOISY).stdout.startswith("Too noisy")


def test_one_profile_a_side_shows_changes_but_gives_no_verdict(tmp_path):
    text = diff(tmp_path, USUAL, SLOWER, "-o", "d.svg", runs=1, noise=0, status=TOO_NOISY).stdout
    assert "cannot judge the noise between runs" in text
    assert re.search(r"2000\.0 +2300\.0 +\+15\.0% +checksum", text)
    assert set(fills(tmp_path / "d.svg").values()) == {GREY}


MOVES = {
    "inlined": ({"a;f": 1000, "a;f;g": 1000}, {"a;f": 2000}),
    "inlined into a caller without own time": ({"a;f;g": 1000}, {"a;f": 1000}),
    "inlined at one site": ({"a;f": 500, "a;f;g": 900, "a;h;g": 900}, {"a;f": 1400, "a;h;g": 900}),
    "inlined at two": ({"a;f;g": 900, "a;h;g": 700, "a;h": 90}, {"a;f": 900, "a;h": 790}),
    "inlined twice over": ({"a;f": 100, "a;f;g": 100, "a;f;g;h": 900, "a;g": 500, "a;g;h": 900},
                           {"a;f": 1100, "a;g": 500, "a;g;h": 900}),
    "a middle call inlined": ({"a;f;g": 800, "a;f;g;h": 900}, {"a;f": 800, "a;f;h": 900}),
    "many small calls inlined": ({"a;f": 500, **{f"a;f;g{i}": 10 for i in range(50)}},
                                 {"a;f": 1000}),
    "renamed": ({"a;old": 1000}, {"a;new": 1000}),
    "renamed with its callers": ({"a;b;c": 1000, "a;b": 500}, {"a;x;y": 1000, "a;x": 500}),
    "renamed, with many callers": ({f"a;c{i};old": 3 for i in range(300)},
                                   {f"a;c{i};new": 3 for i in range(300)}),
    "inlined below a rename": ({"a;old;f": 500, "a;old;f;g": 900}, {"a;new;f": 1400}),
    "split in two": ({"a;f": 2000}, {"a;f1": 1200, "a;f2": 800}),
    "sampled on one side only": ({"a;[unsampled]": 2000}, {"a;f": 1200, "a;f;g": 800}),
}


@pytest.mark.parametrize("case", MOVES)
@pytest.mark.parametrize("order", [1, -1])
def test_time_that_only_moved_is_no_regression(tmp_path, case, order):
    base, head = ({**stacks, "a;rest": 5000} for stacks in MOVES[case][::order])
    rows = findings(tmp_path, base, head, status=PASS)
    assert {row["finding"] for row in rows.values()} == {"in noise"}


def test_a_function_that_was_renamed_and_slowed_is_found(tmp_path):
    head = renamed(SLOWER, "checksum", "crc")
    row = findings(tmp_path, USUAL, head, status=REGRESSION)["crc"]
    assert row["with"] == ["checksum"] and row["relative_change"] == pytest.approx(0.15, abs=0.02)


def test_a_gain_elsewhere_is_no_excuse(tmp_path):
    head = {**SLOWER, "app;main;parse": 1200}
    assert regressed(tmp_path, USUAL, head) == ["checksum"]
    assert regressed(tmp_path, USUAL, renamed(head, "main", "run")) == ["checksum"]
    assert regressed(tmp_path, USUAL, {**SLOWER, "app;main;work": 200}) == ["checksum"]


def test_nor_is_a_gain_below_a_call_that_was_inlined(tmp_path):
    base = {"app;f": 1000, "app;f;wrapper;g": 1000, **REST}
    assert regressed(tmp_path, base, {"app;f": 1400, "app;f;g": 600, **REST}) == ["f"]


def test_new_work_is_a_regression(tmp_path):
    assert regressed(tmp_path, USUAL, {**USUAL, "app;main;parse;log": 200}) == ["log"]


@pytest.mark.parametrize("old, new, name", [
    ("checksum (a.c:12)", "checksum (a.c:40)", "checksum (a.c)"),
    ("App.checksum:12", "App.checksum:40", "App.checksum"),
    ("checksum.isra.0", "checksum.constprop.1.part.0", "checksum"),
    ("sum(int) [clone .isra.0] [clone .part.7]", "sum(int) [clone .part.9]", "sum(int)"),
    ("app::sum::h0123456789abcdef", "app::sum::hfedcba9876543210", "app::sum"),
    ("A$$Lambda$12/0x0000000800c01234.run", "A$$Lambda$13/0x0000000800c09999.run", "A$$Lambda.run"),
    ("JS:*sum /ci/base/app.js:1:15", "JS:*sum /ci/app.js:7:9", "JS:*sum app.js:…"),
    ("JS:*sum file:///a b/app.mjs:1:15", "JS:*sum file:///c/app.mjs:1:15", "JS:*sum app.mjs:1"),
    ("py::sum:/ci/base/app.py", "py::sum:/ci/app.py", "py::sum:app.py"),
    ("sum (base/lib/app.py:12)", "sum (lib/app.py:14)", "sum (app.py)"),
    ("example.com/a/b.Sum", "example.com/a/b.Sum", "example.com/a/b.Sum"),
    ("libz.so+0x55a00", "libz.so+0x55b40", "libz.so+0x…"),
    ("libz.so+0x55a00", "libz.so+0x55a00", "libz.so+0x55a00"),
    ("app+0x55a00", "app2+0x55b40", "app2+0x…"),
    ("app+0x55a00", "app2+0x55a00", "app2+0x55a00"),
])
def test_functions_match_across_builds(tmp_path, old, new, name):
    head = renamed(renamed(SLOWER, "app;", "app2;"), "checksum", new)
    row = findings(tmp_path, renamed(USUAL, "checksum", old), head, status=REGRESSION)[name]
    assert (row["finding"], row["with"]) == ("regressed", [])
    assert row["path"] == ["app2", "main", "work", name]


@pytest.mark.parametrize("old, new, name", [
    ("A$$Lambda$12/0x0000000800c01234.run", "A$$Lambda$13/0x0000000800c09999.run", "A$$Lambda.run"),
    ("JS:*sum /ci/base/app.js:1:15", "JS:*sum /ci/app.js:7:9", "JS:*sum app.js:…"),
    ("libz.so+0x55a00", "libz.so+0x55b40", "libz.so+0x…"),
])
def test_a_filter_takes_the_name_that_is_shown(tmp_path, old, new, name):
    rows = findings(tmp_path, renamed(USUAL, "checksum", old), renamed(SLOWER, "checksum", new),
                    "-f", name, status=REGRESSION)
    assert [each for each in rows if rows[each]["base"]] == [name]


@pytest.mark.parametrize("first, second, name", [
    ("JS:* {}/a.js:2:5", "JS:* {}/a.js:9:5", "JS:* a.js:2"),
    ("parse ({}/json/index.js)", "parse ({}/xml/index.js)", "parse (json/index.js)"),
    ("py::f:{}/a/x/__init__.py", "py::f:{}/b/x/__init__.py", "py::f:a/x/__init__.py"),
    ("main::{{lambda#1}}", "main::{{lambda#2}}", "main::{lambda#1}"),
])
def test_namesakes_stay_apart(tmp_path, first, second, name):
    base, head = ({f"app;{first.format(folder)}": a, f"app;{second.format(folder)}": b, **REST}
                  for folder, a, b in [("/ci/base", 2000, 2000), ("/ci", 3000, 500)])
    assert findings(tmp_path, base, head, status=REGRESSION)[name]["finding"] == "regressed"


@pytest.mark.parametrize("name", ["main::{{lambda#{}}}::operator()", "main.main.func{}",
                                  "B.lambda$main${}", "main::$_{}", "f::{{closure#{}}}"])
def test_a_new_lambda_that_renumbers_the_others_is_no_regression(tmp_path, name):
    base, head = ({f"app;{name.format(n)}": 4000, f"app;{name.format(n + 1)}": 1000, **REST}
                  for n in (1, 2))
    diff(tmp_path, base, head, status=PASS)
    chosen = diff(tmp_path, base, head, "-f", name.format(2), "--format", "json", status=PASS)
    assert json.loads(chosen.stdout)["total"]["base"] == pytest.approx(4000, rel=0.05)


def test_collapsed_stacks_and_pprof_are_filtered_by_process_together(tmp_path):
    base = write_runs(tmp_path, "base", {"old;work": 500, "other;work": 500}, runs=1)
    head = tmp_path / "head.pb.gz"
    run(CHECKED_WICK, "record", "-o", head, BURN, "cpu:20")
    result = run(CHECKED_WICK, "diff", *base, "--vs", head, "-i", "1ms", "--process", "old|burn",
                 "--format", "json", status=TOO_NOISY)
    assert json.loads(result.stdout)["total"]["base"] == pytest.approx(500e6, rel=0.05)


def test_an_address_that_passed_to_another_function_is_not_trusted(tmp_path):
    base = {"app;app+0x100": 3000, "app;app+0x140": 1000, **REST}
    diff(tmp_path, base, {"app;app+0x140": 3000, "app;app+0x180": 1000, **REST}, status=PASS)


ORANGE, BLUE, GREY, PALE = "#f5955c", "#7fb8ee", "#d4d4d4", "#f3f3f3"


def fills(path):
    boxes = ElementTree.parse(path).iterfind("{*}g")
    return {box[0].text.rsplit(" (", 1)[0]: box[1].get("fill") for box in boxes}


def test_the_graph_colours_what_is_beyond_noise_and_shows_what_vanished(tmp_path):
    base = {**USUAL, "app;main;rest;gone": 100}
    diff(tmp_path, base, {**SLOWER, "app;main;parse": 1300}, "-o", "d.svg", status=REGRESSION)
    assert fills(tmp_path / "d.svg") == {
        **dict.fromkeys(["all", "app", "main", "work", "rest"], GREY),
        "checksum": ORANGE, "parse": BLUE, "gone": PALE}


def test_the_page_holds_a_run_of_each_side(tmp_path):
    diff(tmp_path, USUAL, SLOWER, "-o", "d.html", noise=0, status=REGRESSION)
    assert functions(tmp_path / "d.html", "--label", "side=base")["checksum"] == (2000, 2000)
    assert functions(tmp_path / "d.html", "--label", "side=head")["checksum"] == (2300, 2300)
    assert "--label side=head" in run(CHECKED_WICK, "report", tmp_path / "d.html").stderr
    assert run(CHECKED_WICK, "report", tmp_path / "d.html", "--label", "side=head").stderr == ""


@pytest.mark.parametrize("head_runs", [8, 7, 1])
def test_the_graphs_have_the_figures_of_the_verdict(tmp_path, head_runs):
    base = write_runs(tmp_path, "base", USUAL)
    head = write_runs(tmp_path, "head", SLOWER, head_runs)
    with base[0].open("a") as disturbed:
        disturbed.write("app;main;parse 4000\n")
    run(CHECKED_WICK, "diff", *base, "--vs", *head, "-o", "d.html", "-o", "d.svg", "-o", "d.json",
        status=REGRESSION if head_runs > 1 else TOO_NOISY, cwd=tmp_path)
    verdict = json.loads((tmp_path / "d.json").read_text())
    total = verdict["total"]
    assert f"all ({total['base']:.1f} → {total['head']:.1f}" in (tmp_path / "d.svg").read_text()
    for side in "base", "head":
        page = tmp_path / "d.html", "--label", f"side={side}"
        assert summary(*page)["total"] == pytest.approx(total[side], abs=0.001)
        shown = functions(*page)
        for row in verdict["functions"]:
            slack = 0.01 if row["finding"] == "regressed" else 0.01 * row[side]
            assert shown[row["name"]][0] == pytest.approx(row[side], abs=slack)


def test_json_has_the_figures(tmp_path):
    diff(tmp_path, USUAL, SLOWER, "-i", "1ms", "-o", "d.json", status=REGRESSION)
    document = json.loads((tmp_path / "d.json").read_text())
    assert (document["verdict"], document["unit"]) == ("regression", "nanoseconds")
    assert document["base"]["runs"] == document["head"]["runs"] == 8
    assert document["total"]["base"] == pytest.approx(10e9, rel=0.01)
    first = document["functions"][0]
    assert first["name"] == "checksum" and 250e6 < first["low"] < 300e6 < first["high"] < 350e6


def test_names_stay_text(tmp_path):
    name = "</title><b>|`[x](y)\x1b"
    sides = [renamed(stacks, "checksum", name) for stacks in (USUAL, SLOWER)]
    text = diff(tmp_path, *sides, "-o", "d.md", "-o", "d.svg", status=REGRESSION).stdout
    markdown = (tmp_path / "d.md").read_text()
    assert "\x1b" not in text + markdown and "<b>" not in markdown and "](" not in markdown
    assert {line.count("|") for line in markdown.splitlines() if line.startswith("|")} == {8}
    assert fills(tmp_path / "d.svg")[name.replace("\x1b", "\\x1b")] == ORANGE


def test_formats_mix(tmp_path):
    report(SHOP, "-i", "250us", "-o", "a.html", "-o", "b.folded", "-o", "c.folded", cwd=tmp_path)
    result = run(CHECKED_WICK, "diff", "-i", "250us", "--format", "json", SHOP, "a.html", "--vs",
                 "b.folded", "c.folded", cwd=tmp_path)
    assert {row["change"] for row in json.loads(result.stdout)["functions"]} == {0}


def test_fractional_counts_compare_with_whole_ones(tmp_path):
    sides = [saved(tmp_path, "a;f 100\n", "x"), "--vs", saved(tmp_path, "a;f 100.5\n", "y")]
    assert "+0.5%" in run(CHECKED_WICK, "diff", *sides, status=TOO_NOISY).stdout


def test_filters_apply_to_both_sides(tmp_path):
    rows = findings(tmp_path, USUAL, SLOWER, "--exclude", "work", status=PASS)
    assert set(rows) == {"parse", "rest"}


def test_a_name_that_one_side_lacks_is_no_pattern_there(tmp_path):
    base = {"app;parse": 1000, "app;parse_body": 3000, **REST}
    rows = findings(tmp_path, base, {"app;parse_body": 6000, **REST}, "--exclude", "parse",
                    status=REGRESSION)
    assert rows["parse_body"]["finding"] == "regressed"
    result = diff(tmp_path, base, {"app;parse_body": 3000, **REST}, "-f", "parse", status=2)
    assert "no samples match the filters in run 1 of head" in result.stderr


@pytest.mark.parametrize("command", [["diff", SHOP, "--vs", SHOP], ["report", SHOP]])
def test_output_names_expand(tmp_path, command):
    run(CHECKED_WICK, *command, "-o", "%p-%t-%%.md", status=None, cwd=tmp_path)
    [written] = tmp_path.iterdir()
    assert re.fullmatch(r"\d+-\d{8}-\d{6}-%\.md", written.name)


@pytest.mark.parametrize("arguments, message", [
    ("a b", "--vs"),
    ("a --vs", "--vs"),
    ("--vs a", "--vs"),
    ("a --vs b --vs a", "--vs"),
    ("a --vs missing", "cannot read missing"),
    ("a --vs empty", "empty"),
    ("a ./a --vs b", "twice"),
    ("a --vs shop", "--interval"),
    ("a --vs b -o d.folded", "d.folded"),
    ("a --vs b -o d.speedscope.json", "d.speedscope.json"),
    ("a --vs b -o d.samples.json", "end it in one of .html .svg .txt .md .bencher.json .json"),
    ("a --vs b -o missing/d.html", "missing/d.html"),
    ("a --vs b --format png", "png"),
    ("a --vs b --fail-above much", "fail-above"),
])
def test_errors_are_no_verdict(tmp_path, arguments, message):
    for name, content in {"a": "f 1", "b": "f 2", "empty": "", "shop": SHOP.read_bytes()}.items():
        saved(tmp_path, content, name)
    result = run(CHECKED_WICK, "diff", *arguments.split(), status=ERROR, cwd=tmp_path)
    assert message in result.stderr and result.stdout == ""


def test_nor_is_a_lack_of_memory(tmp_path):
    large = saved(tmp_path, "".join(f"app;f{i};g{i} 1\n" for i in range(200000)))
    result = run("prlimit", f"--data={16 << 20}", WICK, "diff", large, "--vs", large, status=ERROR)
    assert "out of memory" in result.stderr
