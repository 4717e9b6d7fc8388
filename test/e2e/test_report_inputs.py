"""What `wick report` makes of files as people and other tools save them."""
import gzip
import json
import zlib

import pytest

from harness import WICK, run
from reports import SHOP, functions, refusal, report, saved, summary

CLEAN = "app;main 1\napp;main;parse(char, int) 20\napp;main;worker 7 3\n"

SAME_AS_CLEAN = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "byte order mark": "\ufeff" + CLEAN,
    "joined files": CLEAN.replace("app", "\ufeffapp"),
    "tab": CLEAN.replace(" 20", "\t20"),
    "spaces": CLEAN.replace(" 20", "   20  ").replace("app", " app").replace(";m", "; m"),
    "no last newline": CLEAN.rstrip(),
    "unsorted": "".join(reversed(CLEAN.splitlines(True))),
    "repeated": CLEAN.replace("20", "12") + "app;main;parse(char, int) 8\n",
    "comments": "# interval: 100\n\n" + CLEAN + "\n#end 5\n",
    "zero": CLEAN + "app;idle 0\n",
    "decimals": CLEAN.replace("20", "2.0e1").replace("3", "3.000"),
    "trailing semicolon": CLEAN.replace(" 1", "; 1"),
    "gzip": gzip.compress(CLEAN.encode()),
    "two gzip members": gzip.compress(CLEAN[:15].encode()) + gzip.compress(CLEAN[15:].encode()),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_collapsed_forms_read_alike(tmp_path, form):
    path = saved(tmp_path, SAME_AS_CLEAN[form], "misleading.pb.gz")
    assert report(path, "--format", "folded") == CLEAN


REFUSED = {
    "profile:2: expected a stack and a count": "a 1\nb;c\nd 1\n",
    "profile:1: expected a stack and a count": "a;b -4\n",
    "ends 'a 1,234'": "a 1,234\n",
    "ends 'a nan'": "a nan\n",
    "ends '\\x1b[2J'": "\x1b[2J\n",
    "profile:2: the file seems truncated": "a;b 1\na;",
    "truncated: its gzip data ends early": gzip.compress(CLEAN.encode())[:-6],
    "gzip data is corrupt": gzip.compress(CLEAN.encode())[:-8] + bytes(8),
    "something else follows": gzip.compress(CLEAN.encode()) + CLEAN.encode(),
    "pprof data is truncated": gzip.decompress(SHOP.read_bytes())[:-13],
    "two-column difference file": "a;b 31 56\na;c 6\t2\n",
    "profile is empty": "",
    "has no samples": "# nothing\na 0\n",
    "is in UTF-16": CLEAN.encode("utf-16"),
    "seems to be in UTF-16": CLEAN.encode("utf-16-be"),
    "carriage return": CLEAN.replace("\n", "\r"),
    "carriage return alone": "# a comment\ra 1\nb 2\n",
    "'mode' is 'CPU'": '{"mode": "CPU", "interval": 1, "frames": {}}',
    "profile:2: the line holds a NUL": "a 1\nb\0c 1\n",
    "not a profile": bytes(100),
    "limit of 2^62": f"a {2**61}\nb {2**61}\n",
    "profile:1: the counts add up": f"a {10**40}\n",
    "limit of 100000 frames": "f;" * 100000 + "g 1\n",
    "holds no profile": "<!DOCTYPE html><p>hello",
    "not a dump of stackprof's": '{"a": 1}',
    "JSON is truncated": '{"mode": "cpu", "frames": {',
    "a newer wick": gzip.decompress(SHOP.read_bytes()) + b"\xca\x3e\x02\x08\x63",
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_input_is_refused_with_its_cause(tmp_path, message):
    output = saved(tmp_path, "earlier", "out.folded")
    assert message in refusal(saved(tmp_path, REFUSED[message]), "-o", output)
    assert output.read_text() == "earlier"


def test_unreadable_paths(tmp_path):
    assert "No such file" in refusal(tmp_path / "missing")
    assert "Is a directory" in refusal(tmp_path)


@pytest.mark.parametrize("unit, message", [
    (b"a 1\n", "unpacks to more than"), (b"a", "line is larger than"),
    (b"\x0a\x02\x08\x01", "unpacks to more than")], ids=["lines", "line", "pprof"])
def test_gzip_bombs_are_refused(tmp_path, unit, message):
    packer = zlib.compressobj(9, wbits=31)
    member = packer.compress(unit * (2**22 // len(unit))) + packer.flush()
    assert message in refusal(saved(tmp_path, member * 250), wick=WICK)


def test_fractions_are_kept_until_collapsed_output(tmp_path):
    path = saved(tmp_path, "a 2\nb 0.25\nc 1.125\nd 0.375\n")
    report(path, "-o", tmp_path / "a.pb.gz")
    assert functions(tmp_path / "a.pb.gz")["c"] == (1.125, 1.125)
    assert summary(path, saved(tmp_path, "a 1\n", "whole"))["total"] == 4.75
    assert sum(int(line[2:]) for line in report(path, "--format", "folded").splitlines()) == 4


def test_suffixes_and_markers_give_kinds():
    text = ("app;a/B.run_[j];a/B.get_[i];read_[k] 6\napp;a/B.run_[0] 1\napp;[unsampled] 2\n"
            "app;[truncated];<[T; 4]>::sum 1\n")
    result = summary(input=text)
    assert {row["name"]: (row["kind"], row["total"]) for row in result["functions"]} == {
        "app": ("native", 10), "a/B.run": ("java", 7), "a/B.get": ("java", 6),
        "read": ("kernel", 6), "[unsampled]": ("marker", 2), "[truncated]": ("marker", 1),
        "<[T; 4]>::sum": ("native", 1)}
    assert (result["sampled"], result["complete"], result["captures"]) == (8, 7, 8)


def test_lines_that_share_part_of_a_name_stay_apart():
    text = "a;bc;d 1\na;bc;de 2\na;b 3\na;bc 4\na;bc;d 5\n 6\n#<A>#b 7\nj\x01 8\n"
    assert report("-", "--format", "folded", input=text) == (
        "#<A>#b 7\n[unknown] 6\na;b 3\na;bc 4\na;bc;d 6\na;bc;de 2\nj\\x01 8\n")


@pytest.mark.parametrize("ending", ["folded", "html", "pb.gz", "svg", "speedscope.json"])
def test_the_deepest_stack_needs_no_recursion(tmp_path, ending):
    text, output = "f;" * 99999 + "g 1\n", tmp_path / f"deep.{ending}"
    run("sh", "-c", 'ulimit -s 256; exec "$@"', "sh", WICK, "report", "-o", output, input=text)
    if ending == "svg":
        assert output.read_text().count("<g>") == 100001
    elif ending == "speedscope.json":
        assert len(json.loads(output.read_text())["profiles"][0]["samples"][0]) == 100000
    else:
        assert run(WICK, "report", output, "--format", "folded").stdout == text


RUBY = """
def spin(n) = n.zero? ? 300_000.times { |i| i * i } : spin(n - 1)
[true, false].each do |raw|
  result = StackProf.run(mode: :wall, interval: 500, raw: raw) { 8.times { spin(3) } }
  File.write("#{raw}.json", JSON.generate(result))
end
"""


def test_stackprof_dumps_give_stackprofs_own_figures(tmp_path):
    run("ruby", "-rstackprof", "-rjson", "-e", RUBY, cwd=tmp_path)
    for raw in "true", "false":
        path = tmp_path / f"{raw}.json"
        dump, result = json.loads(path.read_text()), summary(path)
        # Its own count also has the samples in which it found no frame.
        samples = sum(frame["samples"] for frame in dump["frames"].values())
        assert (result["event"], result["total"]) == ("wall", samples * 500000)
        times, = (f for f in dump["frames"].values() if f["name"] == "Integer#times")
        own, total = functions(path)["Integer#times"]
        assert own == times["samples"] * 500000
        if raw == "true":
            assert total == times["total_samples"] * 500000
        else:
            assert any("raw: true" in note for note in result["notes"])
