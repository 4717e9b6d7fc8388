"""Merging, filters, views, and how output files are written."""
import contextlib
import gzip
import json
import os
import re
import resource
import signal
import stat
import time
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from harness import CHECKED_WICK, WICK, run, running, start
from reports import SHOP, functions, refusal, report, saved, summary

MS = 1000000
ENDINGS = ["html", "folded", "collapsed", "pb.gz", "svg", "speedscope.json", "txt", "md",
           "samples.json", "json"]


def rows(text):
    """The words of each line of a printed table."""
    return [line.split() for line in text.splitlines() if re.match(r"\s+\d", line)]


def test_the_top_functions_count_recursion_once():
    text = report(input="main;f;f;f 6\nmain;f;g;f 1\nmain;g 3\n")
    assert text.startswith("10 samples\n")
    assert rows(text) == [["70.0%", "7", "70.0%", "7", "f"], ["30.0%", "3", "40.0%", "4", "g"],
                          ["0.0%", "0", "100.0%", "10", "main"]]


def test_top_and_sort():
    text = report(SHOP, "--top", "2", "--sort", "total")
    assert "1.000 s of CPU time, 98.0% sampled, 94.9% of stacks complete" in text
    assert [row[-2] for row in rows(text)] == ["main", "shop::parse"]
    assert text.endswith("and 10 more\n")


def test_callers_and_callees():
    text = "a;f;x 1\nb;f;x 2\nb;f;f;y 4\nb;f 8\nb;ff;x 16\n"
    assert [row[3:] for row in rows(report("--callers", "f", input=text))] == [
        ["15", "f"], ["14", "b"], ["4", "f"], ["1", "a"]]
    assert [row[3:] for row in rows(report("--callees", "f", input=text))] == [
        ["15", "f"], ["4", "f"], ["4", "y"], ["3", "x"]]
    assert "no function matches 'z'" in refusal("--callers", "z", input=text)


def test_annotated_source(tmp_path):
    saved(tmp_path, "".join(f"\tline{n}\x1b\r\n" for n in range(1, 20)), "parse.cc")
    text = report(SHOP, "--annotate", "shop::parse", "--source-dir", tmp_path)
    assert [" ".join(row) for row in rows(text)] == [
        r"2 line2\x1b", r"3 line3\x1b", r"60.0% 600.0 ms 4 line4\x1b",
        r"12.0% 120.0 ms 32.0% 320.0 ms 5 line5\x1b", r"6 line6\x1b", r"7 line7\x1b",
        r"8 line8\x1b"]
    assert "parse.cc, which was not found" in report(SHOP, "--annotate", "shop::parse")
    page = SHOP, "--source", "--format", "html"
    assert len(report(*page, "--source-dir", tmp_path)) > len(report(*page))
    assert "no line numbers" in refusal(SHOP, "--annotate", "memcpy")


@pytest.mark.parametrize("options, ms", [
    ("--function shop::parse", 720), ("-f memcpy -f call_stub", 350), ("-f ^shop::", 720),
    ("-f (marking)", 60), ("--exclude main", 200), ("-f main --exclude memcpy", 520),
    ("--process shop", 820), ("--process 300", 110), ("--process java|ruby", 180),
    ("--thread worker", 200), ("--thread 100", 600), ("--label route", 400),
    ("--label route=/cart", 280), ("--label route=/cart --label route=/pay", 400),
    ("--from 2s", 280), ("--to 1500ms", 600), ("--from 1s --to 2s --thread worker-1", 120),
    ("--hide shop::", 1000)])
def test_filters(options, ms):
    assert summary(SHOP, *options.split())["total"] == ms * MS


@pytest.mark.parametrize("options, message", [
    ("--thread 1", "no samples match"), ("--label route --label user", "no samples match"),
    ("-f ((", "nor a regular expression"), ("--from 2s --to 1s", "later than"),
    ("--format pdf", "choose one of html folded"), ("--value heap", "it has: samples cpu")])
def test_bad_options(options, message):
    assert message in refusal(SHOP, *options.split())


def test_filters_on_collapsed_stacks():
    text = "cc;main 1\nld;main;cc 2\n"
    assert summary("--process", "cc", input=text)["total"] == 1
    assert "does not record when" in refusal("--from", "1s", input=text)
    assert "does not record threads" in refusal("--thread", "x", input=text)


def test_hidden_time_goes_to_the_caller_and_dropped_names_leave_the_file(tmp_path):
    assert functions(SHOP, "--hide", "shop::")["main"] == (520 * MS, 800 * MS)
    report(SHOP, "--process", "java", "-o", tmp_path / "java.pb.gz")
    assert b"parse" not in gzip.decompress((tmp_path / "java.pb.gz").read_bytes())


def test_merging_formats_and_units(tmp_path):
    page, folded = tmp_path / "a.html", tmp_path / "a.folded"
    report(SHOP, "-o", page, "-o", folded)
    assert functions(SHOP, page, SHOP)["memcpy"] == (600 * MS, 840 * MS)
    message = refusal(SHOP, folded)
    assert "units differ" in message and "a.folded" in message and "--interval" in message
    assert summary(SHOP, folded, "--interval", "1ms")["total"] == 2000 * MS
    assert "shop;main;shop::parse 12\n" in report(SHOP, "-i", "10ms", "--format", "folded")


def test_remainders_keep_the_sum_of_each_function():
    text = "".join(f"caller{i};a 1\ncaller{i};b 1\n" for i in range(200))
    stored = report("-i", "500us", "--format", "html", input=text)
    counts = functions(input=report("-i", "1ms", "--format", "folded", input=stored))
    assert counts["a"] == counts["b"] == (100, 100)
    assert all(counts[f"caller{i}"] == (0, 1) for i in range(200))


HOSTILE = b"</script><img src=x onerror=f()> &amp \"' ]]> |`[a](b)` \x1b[2J\xc2\x9b\xff\xef\xbf\xbf"
SHOWN = HOSTILE.split(b"\x1b")[0].decode() + r"\x1b[2J\xc2\x9b\xff\xef\xbf\xbf"


def test_names_stay_text(tmp_path):
    path = saved(tmp_path, b"main;" + HOSTILE + b" 1\n")
    assert SHOWN in functions(path) and SHOWN in report(path)
    picture = ElementTree.fromstring(report(path, "--format", "svg"))
    assert {element.tag.split("}")[1] for element in picture.iter()} == {
        "svg", "style", "rect", "text", "g", "title"}
    assert SHOWN in [element.text for element in picture.iter()]
    cells = report(path, "--format", "md").splitlines()[-2].split("|")
    assert len(cells) == 8 and not set(cells[5]) & set("`[]\\")
    code = ElementTree.fromstring(cells[5])
    assert (code.text, list(code)) == (SHOWN, [])


def test_svg_frames_are_as_wide_as_their_time():
    picture = ElementTree.fromstring(report(SHOP, "--format", "svg", "--threads"))
    boxes = {group[0].text: group[1].attrib for group in picture.findall("{*}g")}
    whole = boxes["all (1.000 s, 100.0%; self 0.0 ms)"]
    inlined = boxes["shop::hash (400.0 ms, 40.0%; self 400.0 ms; inlined)"]
    assert float(inlined["width"]) / float(whole["width"]) == pytest.approx(0.4, abs=0.001)
    assert int(whole["y"]) < int(boxes["worker-1 (200.0 ms, 20.0%; self 0.0 ms)"]["y"])


def test_outputs_are_checked_before_anything_is_read_or_written(tmp_path):
    (tmp_path / "folder.html").mkdir()
    for name, message in [("no/a.html", "No such file"), ("folder.html", "is a directory"),
                          ("a.pdf", ".pb.gz .svg"), ("/proc/a.html", "cannot write")]:
        assert message in refusal("missing", "-o", tmp_path / "ok.svg", "-o", tmp_path / name)
    assert os.listdir(tmp_path) == ["folder.html"]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_failed_write_leaves_the_earlier_output(tmp_path, ending):
    output = saved(tmp_path, "earlier", f"out.{ending}")
    message = refusal(SHOP, "-o", output, wick=WICK,
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert f"cannot write {output}: File too large" in message
    assert output.read_text() == "earlier" and os.listdir(tmp_path) == [output.name]


@pytest.mark.parametrize("number, has_proc", [
    (signal.SIGINT, True), (signal.SIGTERM, True), (signal.SIGKILL, True), (signal.SIGTERM, False)])
def test_an_interrupted_write_leaves_no_hidden_file(tmp_path, number, has_proc):
    without_proc = ["unshare", "--map-root-user", "--mount", "sh", "-c",
                    'mount -t tmpfs none /proc && exec "$@"', "sh"]
    if not has_proc and run(*without_proc, "true", status=None).returncode:
        pytest.skip("needs user namespaces")
    large = saved(tmp_path, "".join(f"main;f{i} 1\n" for i in range(100000)))
    (folder := tmp_path / "out").mkdir()
    output = saved(folder, "earlier", "a.speedscope.json")

    def is_writing():
        with contextlib.suppress(OSError):  # it may end meanwhile
            return any(os.readlink(fd).startswith(str(folder)) and fd.stat().st_size
                       for fd in Path(f"/proc/{wick.pid}/fd").iterdir())

    with running(*([] if has_proc else without_proc), WICK, "report", large, "-o", output) as wick:
        # SIGKILL must come early: at the very end, the file has a hidden name for a moment.
        while wick.poll() is None and not is_writing():
            time.sleep(0.001)
        wick.send_signal(number)
        wick.wait(60)
    assert os.listdir(folder) == [output.name]
    assert output.read_text() == "earlier" or json.loads(output.read_text())


@pytest.mark.parametrize("command", [
    "report a.pb.gz -f main -o a.pb.gz", "report link --hide main -o ./sub/../a.pb.gz",
    "report a.pb.gz --thread worker -o ok.svg -o link.pb.gz", "report a.pb.gz -o link.svg",
    "report -f main -o a.pb.gz", "report a.pb.gz --value samples -o a.pb.gz",
    "report a.html -o a.html", "report a.folded -o a.folded",
    "diff a.html --vs a.pb.gz -o a.html", "diff a.html --vs link -o link.svg"])
def test_an_input_is_not_replaced_by_less(tmp_path, command):
    (tmp_path / "sub").mkdir()
    report(SHOP, "-o", "a.pb.gz", "-o", "a.html", cwd=tmp_path)
    saved(tmp_path, "main;java_[j] 0.4\nmain 2\n", "a.folded")
    for link in ("link", "link.pb.gz", "link.svg"):
        (tmp_path / link).symlink_to("a.pb.gz")
    before = {path: path.read_bytes() for path in tmp_path.glob("*.*")}
    with open(tmp_path / "a.pb.gz") as stdin:
        result = run(CHECKED_WICK, *command.split(), cwd=tmp_path, stdin=stdin, status=2)
    assert "is also an input" in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.glob("*.*")} == before


@pytest.mark.parametrize("ending", ["pb.gz", "folded", "html"])
def test_an_input_can_gather_other_profiles(tmp_path, ending):
    gathered, other = tmp_path / f"all.{ending}", tmp_path / f"other.{ending}"
    report(SHOP, "-o", gathered, "-o", other)
    report(gathered, other, "--source", "-o", gathered)
    assert summary(gathered)["total"] == 2 * summary(other)["total"]


def test_links_are_followed_and_modes_kept(tmp_path):
    link, target = tmp_path / "link.folded", tmp_path / "target"
    link.symlink_to("target")
    report("-o", link, input="a 1\n", umask=0o027)
    assert stat.S_IMODE(target.stat().st_mode) == 0o640
    target.chmod(0o600)
    report("-o", link, input="b 2\n")
    assert link.is_symlink() and target.read_text() == "b 2\n"
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_pipes_and_devices_are_written_directly(tmp_path):
    pipe, full = tmp_path / "pipe.folded", tmp_path / "full.folded"
    os.mkfifo(pipe)
    with start("timeout", "60", "cat", pipe) as reader:
        report("-o", pipe, input="a 1\n")
        assert reader.communicate(timeout=60)[0] == "a 1\n"
    assert pipe.is_fifo()
    full.symlink_to("/dev/full")
    assert "No space left" in refusal(SHOP, "-o", full)
