"""Compiled JavaScript is shown as its source. The Node is chosen as in test_node.py."""
import base64
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, CHECKED_WICK, PROGRAMS, ROOT, WICK, record, run
from reports import report

NODE = os.environ.get("WICK_NODE", "node")
MAJOR = int(run(NODE, "-p", "parseInt(process.versions.node)").stdout)
SOURCE = PROGRAMS / "node/typescript/orders.ts"
HOT_FRAMES = [f"{found[1]} (orders.ts:{number})"
              for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
              if (found := re.search(r"; // (\S+)$", line))]
PACKAGES = BUILD / "node-cases/node_modules"
ESBUILD = PACKAGES / ".bin/esbuild"
TSC = ROOT / "node_modules/.bin/tsc"

pytestmark = pytest.mark.skipif(MAJOR < 20, reason="needs Node 20; see make test-node")


@pytest.fixture
def source(tmp_path):
    return shutil.copy(SOURCE, tmp_path)


def minify(source, *flags):
    bundle = os.path.join(os.path.dirname(source), "dist/app.js")
    run(ESBUILD, source, "--bundle", "--minify", "--format=cjs", f"--outfile={bundle}", *flags)
    return bundle


def lines_of(tmp_path, *arguments):
    return record(tmp_path, NODE, *arguments, options=["--lines"], wick=CHECKED_WICK)


def check_source_is_shown(result, profile):
    assert all(profile.count(frame) > 25 for frame in HOT_FRAMES), profile
    assert "source map" not in result.stderr


def run_in_memory(tmp_path, bundle):
    """As test runners do: under the name of the source."""
    return lines_of(tmp_path, "-e", f"""vm.compileFunction(fs.readFileSync("{bundle}", "utf8"),
        ["module"], {{filename: "{tmp_path}/orders.ts"}})({{}})""")


@pytest.mark.parametrize("flags", [["--sourcemap"], ["--sourcemap=inline", "--keep-names"],
                                   ["--sourcemap", "--sources-content=false"]], ids=" ".join)
def test_a_minified_bundle(tmp_path, source, flags):
    check_source_is_shown(*lines_of(tmp_path, minify(source, *flags)))


def test_a_minifier_that_ignored_the_compilers_map(tmp_path, source):
    run(TSC, source, "--sourceMap", "--noCheck", "--noResolve", "--target", "es2022", "--lib",
        "es5", "--module", "es2022", cwd=tmp_path)
    compiled_map = (tmp_path / "orders.js.map").rename(tmp_path / "hidden")
    bundle = minify(tmp_path / "orders.js", "--sourcemap", "--log-level=error")
    compiled_map.rename(tmp_path / "orders.js.map")
    assert json.loads((tmp_path / "dist/app.js.map").read_text())["sources"] == ["../orders.js"]
    check_source_is_shown(*lines_of(tmp_path, bundle))


def test_an_inline_map_far_larger_than_the_ring(tmp_path, source):
    with open(source, "a") as file:
        file.write("// é😀 " * 200_000)
    bundle = minify(source, "--sourcemap=inline", "--source-root=dist", "--charset=utf8")
    check_source_is_shown(*run_in_memory(tmp_path, bundle))


def test_without_a_map_no_line_of_the_source_is_claimed(tmp_path, source):
    result, profile = run_in_memory(tmp_path, minify(source))
    assert not [frame for frame in profile.frames if "orders.ts:" in frame]
    assert "orders.ts have no lines" in result.stderr


@pytest.mark.parametrize("removed, frame", [("", "hot (a.js:2)"), ("// x\n" * 3, "hot")])
def test_a_module_that_webpack_evaluates_is_held_to_its_file(tmp_path, removed, frame):
    """A loader that makes no map has removed lines, and webpack has mapped what it left."""
    text = ("function hot(end) {\n  while (process.cpuUsage().user < end) continue;\n}\n"
            "hot(process.cpuUsage().user + 5e4);\n")
    (tmp_path / "a.js").write_text(removed + text)
    source_map = json.dumps({"version": 3, "sources": ["webpack:///./a.js?e5e5"], "names": [],
                             "sourcesContent": [text], "mappings": "AAAA;AACA,EAAE;AACF;AACA"})
    module = (f"{text}//# sourceMappingURL=data:application/json;base64,"
              f"{base64.b64encode(source_map.encode()).decode()}\n"
              "//# sourceURL=webpack-internal:///./a.js\n")
    (tmp_path / "dist").mkdir()
    (tmp_path / "dist/main.js").write_text(f"eval({json.dumps(module)})")
    result, profile = lines_of(tmp_path, tmp_path / "dist/main.js")
    assert profile.count(frame), profile
    assert ("loader's output" in result.stderr) == bool(removed)


def test_functions_that_were_compiled_from_two_strings_are_two(tmp_path):
    (tmp_path / "made.js").write_text("""
        for (const n of [50000, 50001, 50000])
            eval(`(function rule(start) { while (process.cpuUsage(start).user < ${n}); })`)(
                process.cpuUsage());""")
    run(WICK, "record", "-o", "a.pb.gz", NODE, "made.js", cwd=tmp_path)
    table = report(tmp_path / "a.pb.gz", "--top", "0")
    assert len(re.findall(r"rule \(<\w{8}>/<eval>\)", table)) == 2, table


def test_evaluated_code_that_has_no_file_gets_no_note(tmp_path):
    result, profile = lines_of(tmp_path, "-e", r"""(0, eval)(`(function render() {
        for (let i = 0, sum = 0; i < 2e7; i++) sum = (sum * 31 + i) % 1000003; })
        //# sourceURL=lodash.templateSources[0]`)()""")
    assert any(frame.startswith("render") for frame in profile.frames), profile
    assert "source map" not in result.stderr


def test_a_broken_map_is_named(tmp_path, source):
    bundle = minify(source, "--sourcemap")
    os.truncate(f"{bundle}.map", 100)
    result, profile = lines_of(tmp_path, bundle)
    assert "app.js was not used: it is not JSON" in result.stderr
    assert any(frame.endswith("(app.js:1)") for frame in profile.frames)


def test_a_source_edited_after_the_build_gives_no_names(tmp_path, source):
    run(ESBUILD, source, "--format=cjs", "--sourcemap", "--sources-content=false",
        f"--outdir={tmp_path}")
    (tmp_path / "orders.ts").write_text("// three\n// new\n// lines\n" + SOURCE.read_text())
    os.utime(tmp_path / "orders.js.map", (1e9, 1e9))
    check_source_is_shown(*lines_of(tmp_path, tmp_path / "orders.js"))


def test_a_map_that_gives_compiled_text_as_the_source_gives_no_lines(tmp_path, source):
    run(ESBUILD, source, f"--outdir={tmp_path}")
    bundle = minify(tmp_path / "orders.js", "--sourcemap")
    source_map = Path(f"{bundle}.map")
    source_map.write_text(source_map.read_text().replace("../orders.js", "../orders.ts"))
    os.utime(source, (1e9, 1e9))
    frames = lines_of(tmp_path, bundle)[1].frames
    assert not [frame for frame in frames if "orders.ts:" in frame]
    assert all(any(frame.startswith(hot.split()[0]) for frame in frames) for hot in HOT_FRAMES)


def test_a_map_that_was_rebuilt_under_the_process_is_not_used(tmp_path, source):
    bundle = minify(source, "--sourcemap")
    old = shutil.copy(bundle, tmp_path / "old")
    (tmp_path / "orders.ts").write_text("export function added() {}\n" + SOURCE.read_text())
    minify(source, "--sourcemap")
    result, profile = lines_of(tmp_path, "-e", f"""vm.compileFunction(
        fs.readFileSync("{old}", "utf8"), ["module"], {{filename: "{bundle}"}})({{}})""")
    assert not [frame for frame in profile.frames if "orders.ts" in frame]
    assert "is not what the file now holds" in result.stderr


def test_a_banner_that_the_map_lacks_is_noticed(tmp_path, source):
    bundle = Path(minify(source, "--sourcemap"))
    bundle.write_text("// A banner\n" + bundle.read_text())
    assert "app.js was not used: it does not fit" in lines_of(tmp_path, bundle)[0].stderr


@pytest.mark.parametrize("other", ["function rest(n) {return n}\nfunction work(n) {return n}",
                                   "function work(n){return n}\nfunction rest(n){return n}"])
def test_another_builds_map_is_noticed_though_no_line_is_too_short(tmp_path, other):
    loop = "\nfor (let i = 0, sum = 0; i < 1e7; i++) sum = work(rest(sum * 31 + i)) % 1000003;"
    (tmp_path / "app.js").write_text(other + loop)
    run(ESBUILD, "app.js", "--sourcemap", "--outfile=out.js", cwd=tmp_path)
    built = (tmp_path / "out.js").read_text()
    if other.startswith("function rest"):  # the two functions have changed places
        built = re.sub("rest|work", lambda name: {"rest": "work", "work": "rest"}[name[0]], built)
    else:
        built = re.sub(r"(?m)^(?=.)(?!//)", "  ", built)
    (tmp_path / "out.js").write_text(built)
    assert "was not used: it does not fit" in lines_of(tmp_path, tmp_path / "out.js")[0].stderr


def test_a_byte_order_mark_is_no_column(tmp_path, source):
    bundle = Path(minify(source, "--sourcemap"))
    bundle.write_text("\ufeff" + bundle.read_text())
    check_source_is_shown(*lines_of(tmp_path, bundle))


def test_nodes_own_type_stripping(tmp_path, source):
    if MAJOR < 22:
        # Node 20 has none. Its successors blank the types out, and name the source in a comment.
        text = re.sub(r"interface[^}]*}|type .*|<T extends Item>|\??: (number|T|Step<number>)",
                      lambda types: re.sub(".", " ", types[0]), SOURCE.read_text())
        stripped = tmp_path / "stripped"
        stripped.write_text(f"{text.replace('export', '      ')}\n\n//# sourceURL={source}")
        check_source_is_shown(*run_in_memory(tmp_path, stripped))
    else:
        check_source_is_shown(*lines_of(tmp_path, "--experimental-strip-types", source))


def test_vitest(tmp_path, source):
    (tmp_path / "a.test.ts").write_text("test('a', () => import('./orders'), 60000);")
    check_source_is_shown(
        *lines_of(tmp_path, PACKAGES / "vitest/vitest.mjs", "run", "--globals", "--root", tmp_path))
