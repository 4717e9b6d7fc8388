"""What wick writes, as the tools that own each format read it; and what Go writes."""
import base64
import html
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, PROGRAMS, run
from reports import SHOP, functions, report, saved, summary

MS = 1000000


def pprof(*arguments):
    return run("go", "tool", "pprof", "-symbolize=none", *arguments).stdout


def pprof_functions(path, *options, unit="ns"):
    text = pprof("-top", "-nodefraction=0", f"-unit={unit}", *options, path)
    found = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.+?)(?: \(\S*inline\))?$",
                       text, re.M)
    return {name: (int(own), int(total)) for own, total, name in found}


@pytest.fixture
def shop(tmp_path):
    """As today's writer stores it."""
    report(SHOP, "-o", tmp_path / "shop.pb.gz")
    return tmp_path / "shop.pb.gz"


def test_pprof_sees_the_same_functions(shop):
    assert pprof_functions(shop) == functions(SHOP)
    assert pprof_functions(shop, "-sample_index=samples")["memcpy"] == (200, 220)


def test_pprof_sees_mappings_lines_inlining_and_labels(shop):
    text = pprof("-top", "-lines", shop)
    for part in ["File: shop", "Build ID: 5eed0001", "statically linked", "Duration: 3s",
                 "shop::hash /build/shop/hash.h:9 (inline)", "shop::parse /build/shop/parse.cc:5"]:
        assert part in text
    assert pprof_functions(shop, "-tagfocus=route=/pay")["main"] == (0, 120 * MS)
    assert pprof_functions(shop, "-tagfocus=thread_name=worker")["main"] == (0, 200 * MS)
    assert pprof_functions(shop, "-tagfocus=since_start=1s:1600ms")["main"] == (0, 320 * MS)


def test_a_profile_that_pprof_rewrote_keeps_its_origins_and_times(shop, tmp_path):
    rewritten = tmp_path / "rewritten.pb.gz"
    pprof("-proto", "-output", rewritten, shop)
    for options in [["--threads", "--lines"], ["--from", "2s"]]:
        assert (report(rewritten, "--format", "folded", *options)
                == report(SHOP, "--format", "folded", *options))


def test_gos_own_profiles_read_as_pprof_reads_them(tmp_path):
    run("go", "run", PROGRAMS / "self_profiled.go", cwd=tmp_path,
        env={"GOCACHE": BUILD / "go-cache", "CGO_ENABLED": 0})
    cpu, heap = tmp_path / "cpu.pb.gz", tmp_path / "heap.pb.gz"
    assert functions(cpu) == pprof_functions(cpu)
    assert summary(cpu)["interval"] == 10 * MS
    assert functions(cpu, "--label", "job=spin")["main.spin"][1] > 50 * MS
    assert "state = mix(state)" in report(cpu, "--annotate", "main.spin")

    assert functions(heap) == pprof_functions(heap, unit="B")
    allocated = functions(heap, "--value", "alloc_space")
    assert allocated == pprof_functions(heap, "-sample_index=alloc_space", unit="B")
    assert allocated["main.allocate"] > functions(heap)["main.allocate"]
    report(heap, "-o", tmp_path / "copy.pb.gz")
    assert "inuse_space/bytes" in pprof("-raw", tmp_path / "copy.pb.gz")
    assert allocated == pprof_functions(tmp_path / "copy.pb.gz", "-sample_index=alloc_space",
                                        unit="B")
    report(heap, "-o", tmp_path / "copy.html")
    assert allocated == functions(tmp_path / "copy.html", "--value", "alloc_space")
    assert re.search(r"for --value: alloc_objects .*, alloc_space .*, inuse_objects", report(heap))


def test_flamegraph_pl_reads_every_line():
    gem = run("ruby", "-e", "print Gem::Specification.find_by_name('stackprof').gem_dir").stdout
    script = Path(gem, "vendor/FlameGraph/flamegraph.pl")
    result = run("perl", script, input=report(SHOP, "--format", "folded"))
    assert result.stderr == ""
    for title in ["all (1,000 samples", "shop (820 samples", "shop::hash (400 samples",
                  r"odd:name\x0a\xff (50 samples"]:
        assert f"<title>{title}" in result.stdout


def speedscope_table(directory, profile):
    """Has speedscope import the file in Chromium, and reads its table of functions."""
    data = base64.b64encode(profile.read_bytes()).decode()
    loader = saved(directory, f"speedscope.loadFileFromBase64('{profile.name}', '{data}')", "a.js")
    page = BUILD / "speedscope/node_modules/speedscope/dist/release/index.html"
    browsers = map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])
    browser = os.environ.get("CHROMIUM") or next(filter(None, browsers))
    document = run(browser, "--headless", "--no-sandbox", "--enable-unsafe-swiftshader",
                   f"--user-data-dir={directory}/chromium", "--disable-background-networking",
                   "--virtual-time-budget=10000", "--dump-dom",
                   f"{page.as_uri()}#localProfilePath={loader}&view=sandwich").stdout
    table = {}
    for row in re.findall("<tr.*?</tr>", document):
        if cells := re.findall("<td.*?</td>", row):
            total, own, name = (html.unescape(re.sub("<.*?>", "", cell)) for cell in cells)
            table[name] = (own.split()[0], total.split()[0])
    return table


def test_speedscope_imports_the_file(tmp_path):
    output = tmp_path / "shop.speedscope.json"
    report(SHOP, "-o", output)
    table = speedscope_table(tmp_path, output)
    assert set(table) == {*functions(SHOP), "shop", "java", "ruby"}
    assert table["shop::parse"] == ("120.00ms", "720.00ms")
    assert table["memcpy"] == ("200.00ms", "280.00ms")


def test_speedscope_gets_a_view_for_each_thread():
    views = json.loads(report(SHOP, "--format", "speedscope", "--threads"))["profiles"]
    assert {view["name"]: view["weights"] for view in views}["shop: worker-1 (101)"] == [
        120 * MS, 80 * MS]
    assert sum(view["endValue"] for view in views) == 1000 * MS
