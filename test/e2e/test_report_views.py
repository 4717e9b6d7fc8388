"""The views that `wick report` has for a terminal."""
import re

import pytest
from harness import BURN, WICK, compile_program, run
from reports import CHECKED_WICK, SHOP, functions, refusal, report, saved, summary

STACKS = "app;main;a;b;a;c 5\napp;main;b;a 3\napp;main;a 2\n"


def rows_of(text):
    return [re.sub(r" +", " ", line).strip() for line in text.splitlines()[2:] if line]


def test_the_tree_is_heaviest_first_and_indented(tmp_path):
    text = report(saved(tmp_path, STACKS), "--tree", "-n", "4")
    assert rows_of(text)[1:] == ["100.0% 10 0.0% 0 app", "100.0% 10 0.0% 0 main",
                                 "70.0% 7 20.0% 2 a", "50.0% 5 0.0% 0 b", "and 4 more"]
    assert "0        b\n" in text


def test_stacks_are_whole_and_leaf_first(tmp_path):
    assert rows_of(report(saved(tmp_path, STACKS), "--stacks", "-n", "2")) == [
        "50.0% 5 c", "a", "b", "a", "main", "app", "30.0% 3 a", "b", "main", "app", "and 1 more"]


@pytest.mark.parametrize("names,stacks", [(["a"], "a 5\na;b;a;c 5\n"),
                                          (["b", "a"], "a 2\na;b;a;c 5\nb;a 3\n")])
def test_a_focus_starts_the_stacks(tmp_path, names, stacks):
    options = [word for name in names for word in ("--focus", name)]
    assert report(saved(tmp_path, STACKS), *options, "--format", "folded") == stacks


@pytest.mark.parametrize("grouping,name", [
    ("library", "libc.so.6"), ("file", "parse.cc"), ("line", "shop::parse (parse.cc:"),
    ("thread", "worker"), ("process", "shop"), ("program", "shop"), ("kind", "kernel")])
def test_groups_add_up(grouping, name):
    groups = functions(SHOP, "--by", grouping)
    assert sum(own for own, _ in groups.values()) == summary(SHOP)["total"]
    assert any(name in group for group in groups), groups


@pytest.mark.parametrize("options", [
    ["--by", "process"], ["--by", "thread"], ["--by", "file"], ["--hide", r"^\["], ["--hide", "."],
    ["--own"]])
def test_what_was_missed_outlasts_grouping_and_hiding(tmp_path, options):
    def coverage(*arguments):
        return [summary(*arguments)[key] for key in ("total", "unsampled", "lost", "complete")]

    folded = saved(tmp_path, "a;main 5\na;[truncated];f 3\na;[unsampled] 2\nb;[lost] 1\n")
    for path, copy in (SHOP, tmp_path / "a.html"), (folded, tmp_path / "a.pb.gz"):
        report(path, *options, "-o", copy)
        assert coverage(path, *options) == coverage(copy) == coverage(path)


def test_choosing_functions_tells_of_the_time_that_is_in_none(tmp_path):
    path = saved(tmp_path, "a;main;f 3\na;[truncated];f 1\na;[unsampled] 4\n")
    for option in "--function", "--focus":
        text = report(path, option, "f")
        assert "75.0% of stacks complete" in text and "50.0% of the unfiltered profile" in text


def test_filters_take_a_library_or_a_file_and_tell_of_no_match():
    assert functions(SHOP, "--by", "library")["libc.so.6"][1] == summary(SHOP, "-f",
                                                                         "libc.so.6")["total"]
    assert "shop::parse" not in functions(SHOP, "--hide", "parse.cc")
    assert "--hide 'prase' matches no" in run(CHECKED_WICK, "report", SHOP, "--hide",
                                              "prase").stderr


def test_own_code_can_be_corrected_in_every_table():
    rows = summary(SHOP, "--library-code", ".", "--own-code", "main")["functions"]
    assert rows[0]["name"] == "main" and rows[0]["mostly_in"] == "shop::parse (shop)", rows
    assert sum(row["self"] for row in rows) == summary(SHOP)["total"]
    assert "memcpy" not in functions(SHOP, "--own")
    assert "| Mostly in |" in report(SHOP, "--own", "--format", "md")
    told = run(CHECKED_WICK, "report", SHOP, "--own-code", "absent").stderr
    assert "--own-code 'absent' matches no" in told


def test_a_pasted_name_is_no_expression(tmp_path):
    path = saved(tmp_path, "A::operator() 1\noperator new 2\n")
    assert list(functions(path, "-f", "operator()")) == ["A::operator()"]


def test_instances_are_told_apart_when_asked(tmp_path):
    source = saved(tmp_path, """template <int N> [[gnu::noinline]] void spin() {
        for (volatile long i = 0; i < N * 50000000L; i = i + 1); }
        int main() { spin<1>(); spin<2>(); }""", "spin.cc")
    run(WICK, "record", "-o", tmp_path / "a.pb.gz", compile_program(tmp_path, source))
    assert "spin" in functions(tmp_path / "a.pb.gz")
    assert {"void spin<1>()", "void spin<2>()"} <= set(functions(tmp_path / "a.pb.gz",
                                                                 "--full-names"))


@pytest.mark.parametrize("ending", ["pb.gz", "html"])
def test_instructions_have_their_samples_and_lines(tmp_path, ending):
    path, program = tmp_path / f"a.{ending}", saved(tmp_path, BURN.read_bytes(), "burn")
    program.chmod(0o755)
    run(WICK, "record", "-o", path, program, "cpu:400")
    text = report(path, "--annotate", "hot_main", "--asm")
    shares = [float(share) for share in re.findall(r"(?m)^ *([\d.]+)% +[\d.]+% +[0-9a-f]+  \w",
                                                   text)]
    assert sum(shares) > 80 and re.search(r"hot_main \(burn\.c:\d+\)", text), text
    if ending == "pb.gz":
        listing = run("go", "tool", "pprof", "-disasm", "hot_main", program, path).stdout
        assert re.search(r"\d+ms +[\d.]+ms +[0-9a-f]+: ", listing), listing
    program.write_bytes(WICK.read_bytes())
    assert "built anew" in refusal(path, "--annotate", "hot_main", "--asm")


def test_source_comes_with_a_recording_or_its_absence_is_told(tmp_path):
    result = run(WICK, "record", "--source", "-o", tmp_path / "source.html", BURN, "cpu:100")
    assert "added nothing" not in result.stderr
    assert "none of its source files was found" in run(
        WICK, "report", SHOP, "--source", "-o", tmp_path / "a.html").stderr


def test_a_stripped_program_is_told_how_to_get_names(tmp_path):
    result = run(WICK, "record", "-o", tmp_path / "a.html",
                 compile_program(tmp_path, "native/burn.c", "-s"), "cpu:200")
    assert "Most code has no names, above all in burn" in result.stderr


def test_a_marker_that_the_profile_lacks_is_no_class_of_letters(tmp_path):
    path = saved(tmp_path, STACKS)
    assert functions(path, "--exclude", "[truncated]") == functions(path)


def test_an_idle_period_does_not_call_a_merge_empty(tmp_path):
    idle, busy = tmp_path / "idle.pb.gz", tmp_path / "busy.pb.gz"
    assert "no samples" in run(WICK, "record", "--paused", "-o", idle, "true").stderr
    run(WICK, "record", "-o", busy, BURN, "cpu:50")
    for paths in ([idle, busy], [busy, idle]):
        result = run(WICK, "report", *paths)
        assert "no samples" not in result.stdout + result.stderr
