"""Names in the profiles of running programs."""
import pytest
from harness import BUILD, CHECKED_WICK, PROGRAMS, compile_program, record, run
from symbols import build_id_path, functions, resolve, split_debug

SOURCES = PROGRAMS / "symbols"


def share_at(profile, name, place):
    return sum(n for stack, n in profile.stacks.items()
               if any(frame.startswith(name) and place in frame for frame in stack)
               ) / profile.sampled


def line_of(source, text):
    lines = (SOURCES / source).read_text().splitlines()
    return next(f"{source}:{number}" for number, line in enumerate(lines, 1) if text in line)


def test_inlined_cxx(tmp_path):
    program = compile_program(tmp_path, "symbols/inlined.cc")
    _, profile = record(tmp_path, program, options=["--lines"], wick=CHECKED_WICK)
    assert share_at(profile, "hash_mix", line_of("inlined.cc", "x ^= x >> 31")) > 0.01, profile
    assert share_at(profile, "main", line_of("inlined.cc", "s += run")) > 0.9, profile


def test_inlined_rust(tmp_path):
    run("rustc", "-O", "-g", "-o", tmp_path / "inlined", SOURCES / "inlined.rs")
    result, profile = record(tmp_path, tmp_path / "inlined", options=["--lines"])
    assert share_at(profile, "inlined::hash_mix", line_of("inlined.rs", "x >> 31")) > 0.05, profile
    assert "CARGO_PROFILE" not in result.stderr


def test_rust_without_debug_information_gets_the_switch(tmp_path):
    run("rustc", "-O", "-o", tmp_path / "inlined", SOURCES / "inlined.rs")
    result, _ = record(tmp_path, tmp_path / "inlined")
    assert "inlined has no lines" in result.stderr and "closures" in result.stderr
    assert "CARGO_PROFILE_RELEASE_DEBUG=true" in result.stderr
    result, _ = record(tmp_path, (tmp_path / "inlined").rename(tmp_path / "cargo"))
    assert "CARGO_PROFILE" not in result.stderr


def test_crystal_fibers(tmp_path):
    run("crystal", "build", "--debug", "-o", tmp_path / "fibers", SOURCES / "fibers.cr",
        env={"CRYSTAL_CACHE_DIR": tmp_path})
    for unwinder in "fast", "libunwind":
        options = ["--lines", "-d", "500ms", "--unwind", unwinder]
        _, profile = record(tmp_path, tmp_path / "fibers", options=options)
        assert share_at(profile, "build_words", line_of("fibers.cr", "Array.new")) > 0.3, profile
        assert share_at(profile, "GC_", "") > 0, profile
        assert profile.share("[truncated]") < 0.05, profile


@pytest.mark.parametrize("separate", [False, True])
def test_debug_frame_alone(tmp_path, separate):
    program = compile_program(tmp_path, "symbols/spin.c", "-fno-asynchronous-unwind-tables")
    if separate:
        split_debug(program, program, tmp_path / "spin.debug")
    _, profile = record(tmp_path, program)
    assert profile.share("_start", "main", "outer", "inner") > 0.8, profile


def test_stripped_go_program_that_links_c(tmp_path):
    run("go", "build", "-ldflags=-s -w", "-o", tmp_path / "cgo", PROGRAMS / "native/cgo.go",
        env={"GOCACHE": BUILD / "go-cache", "CGO_ENABLED": 1})
    _, profile = record(tmp_path, tmp_path / "cgo")
    assert profile.count("runtime.goexit", "main.spin") > 0.9 * profile.count("main.spin"), profile


def files_by_name(program, addresses):
    return {(frames[0].name, frames[0].file) for frames in resolve(program, addresses)}


def test_a_stripped_go_program_has_the_files_that_tell_whose_code_it_is(tmp_path):
    run("go", "build", "-o", tmp_path / "whole", PROGRAMS / "services/busy.go",
        env={"GOCACHE": BUILD / "go-cache", "CGO_ENABLED": 0})
    run("strip", "-o", tmp_path / "stripped", tmp_path / "whole")
    starts = [code.start for name, code in functions(tmp_path / "whole").items()
              if name.startswith(("main.", "sync.", "time.")) and not name.endswith(".abi0")]
    assert starts and (files_by_name(tmp_path / "stripped", starts)
                       == files_by_name(tmp_path / "whole", starts))


def test_a_rust_package_is_known_without_debug_information(tmp_path):
    package = tmp_path / ".cargo/registry/src/index/quick-sum-1.2.0/src/lib.rs"
    package.parent.mkdir(parents=True)
    package.write_text("#[inline(never)] pub fn pick(all: &[u8], i: usize) -> u8 { all[i] }")
    (tmp_path / "shop.rs").write_text("""fn main() {
        std::process::exit(quick_sum::pick(&[0, 0], std::env::args().len()).into()) }""")
    run("rustc", "-O", "--crate-type=lib", "--crate-name=quick_sum", package, cwd=tmp_path)
    run("rustc", "-O", "--edition=2021", "-Cstrip=debuginfo", "--extern", "quick_sum", "-L.",
        "shop.rs", cwd=tmp_path)
    starts = [code.start for code in functions(tmp_path / "shop").values()]
    files = dict(files_by_name(tmp_path / "shop", starts))
    assert files["quick_sum::pick"].endswith("/.cargo/registry/src/index/quick-sum-1.2.0")
    assert files["shop::main"] == ""


def test_static_namesakes_are_told_apart_without_debug_information(tmp_path):
    sources = ["main.c", "a/util.c", "b/util.c"]
    for number, source in enumerate(sources):
        (tmp_path / source).parent.mkdir(exist_ok=True)
        (tmp_path / source).write_text(f"""{"static" * bool(number)} int step(void) {{ return 0; }}
            int {f"run{number}" if number else "main"}(void) {{ return step(); }}""")
    run("gcc", "-o", "app", *sources, cwd=tmp_path)
    starts = [int(line.split()[0], 16) for line in run("nm", tmp_path / "app").stdout.splitlines()
              if line.endswith((" step", " main", " run1"))]
    found = files_by_name(tmp_path / "app", starts)
    assert {(name, file) for name, file in found if file} == {
        ("step", "app"), ("step", "util.c"), ("step", "util.c#2")}


def test_static_namesakes_are_told_apart_after_link_time_optimization(tmp_path):
    for name, value in ("main", "other()"), ("other", 1):
        (tmp_path / f"{name}.c").write_text(f"""int other(void);
            static int step(void) {{ return {value}; }} int {name}(void) {{ return step(); }}""")
    run("gcc", "-flto", "-o", "app", "main.c", "other.c", cwd=tmp_path)
    starts = [code.start for name, code in functions(tmp_path / "app").items()
              if name.startswith("step")]
    assert files_by_name(tmp_path / "app", starts) == {("step", "app#1"), ("step", "app#2")}


def test_static_namesakes_are_told_apart_without_file_symbols(tmp_path):
    for name, value in ("main", "other()"), ("other", 1):
        (tmp_path / f"{name}.c").write_text(f"""int other(void);
            static int step(void) {{ return {value}; }} int {name}(void) {{ return step(); }}""")
    run("gcc", "-g", "-o", "app", "main.c", "other.c", cwd=tmp_path)
    run("strip", "-g", "app", cwd=tmp_path)
    starts = [int(line.split()[0], 16) for line in run("nm", tmp_path / "app").stdout.splitlines()
              if line.endswith(" step")]
    assert files_by_name(tmp_path / "app", starts) == {("step", "app#1"), ("step", "app#2")}


def test_a_stripped_go_function_has_one_file(tmp_path):
    (tmp_path / "app.go").write_text(
        "package main\nfunc main() {\nprintln(1)\n//line page.html:7\nprintln(2)\n}\n")
    run("go", "build", "-o", "whole", "app.go", cwd=tmp_path,
        env={"GOCACHE": BUILD / "go-cache", "CGO_ENABLED": 0})
    run("strip", "-o", "stripped", "whole", cwd=tmp_path)
    assert files_by_name(tmp_path / "stripped", functions(tmp_path / "whole")["main.main"]) == {
        ("main.main", str(tmp_path / "app.go"))}


def test_program_that_deletes_itself(tmp_path):
    program = compile_program(tmp_path, "symbols/spin.c")
    _, profile = record(tmp_path, program, program)
    assert profile.share("main", "outer", "inner") > 0.8, profile


def test_program_replaced_between_runs(tmp_path):
    first = compile_program(tmp_path, "symbols/spin.c")
    second = compile_program(tmp_path, "symbols/spin.c", "-Dinner=renamed", name="second")
    _, profile = record(tmp_path, "sh", "-c", '"$0" && mv "$1" "$0" && "$0"', first, second)
    assert profile.share("inner") > 0.3 and profile.share("renamed") > 0.3, profile


def test_other_mount_namespace(tmp_path):
    if run("unshare", "-rm", "mount", "-t", "tmpfs", "none", tmp_path, status=None).returncode:
        pytest.skip("mount namespaces are not allowed here")
    program = compile_program(tmp_path, "symbols/spin.c")
    split_debug(program, tmp_path / "bare", tmp_path / build_id_path(program), link=False)
    (tmp_path / "private").mkdir()
    script = ("mount -t tmpfs none private && cp bare private && "
              "mount --bind usr/lib/debug /usr/lib/debug && private/bare")
    _, profile = record(tmp_path, "unshare", "-rm", "sh", "-c", script, cwd=tmp_path)
    assert profile.share("bare", "main", "outer", "inner") > 0.7, profile
