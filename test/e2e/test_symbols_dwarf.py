"""Names, lines and inlined frames, from each compiler, linker and form of DWARF."""
import os
import re
import shutil

import pytest
from harness import PROGRAMS, compile_program, run
from symbols import build_id_path, code_addresses, functions, names, resolve

SOURCES = PROGRAMS / "symbols"
LIBC = os.path.realpath(run("gcc", "-print-file-name=libc.so.6").stdout.strip())


def build(directory, compiler, source, *flags, name="program"):
    run(compiler, "-O2", "-g", *flags, "-o", name, SOURCES / source, cwd=directory)
    return directory / name


def reference(binary, addresses, tool="eu-addr2line"):
    """(symbol, file name, line) for each frame, outermost first."""
    text = "".join(f"{address:#x}\n" for address in addresses)
    output = run(tool, "-afis", "-e", binary, input=text, status=None).stdout.replace(":?", ":0")
    pattern = r"(?m)^(\S+).*\n([^:\n]*):(\d+).*$"
    return [[(name, file, int(line)) for name, file, line in reversed(re.findall(pattern, answer))]
            for answer in re.split(r"(?m)^0x\w+\n", output)[1:]]


def agrees(frames, expected, spell):
    """Allows for the symbolizer's folding of a function's part into the function."""
    if len(frames) < len(expected):
        expected = [frame for frame, callee in zip(expected, expected[1:] + [(None,)])
                    if frame[0] != callee[0]]
    return len(frames) == len(expected) and all(
        (os.path.basename(frame.file) != file or frame.line == line)
        and frame.inlined == (depth > 0) and spell(frame, symbol)
        for depth, (frame, (symbol, file, line)) in enumerate(zip(frames, expected)))


def compare(binary, addresses, spell, tool="eu-addr2line"):
    """eu-addr2line now and then follows the wrong copy of an inlined call, so GNU addr2line
    settles each dispute."""
    answers = zip(addresses, resolve(binary, addresses), reference(binary, addresses, tool))
    pairs = {address: (ours, theirs) for address, ours, theirs in answers if theirs}
    assert len(pairs) > 0.9 * len(addresses) > 700
    disputed = [address for address, pair in pairs.items() if not agrees(*pair, spell)]
    assert len(disputed) < 0.01 * len(pairs)
    for address, theirs in zip(disputed, reference(binary, disputed, "addr2line")):
        assert agrees(pairs[address][0], theirs, lambda *_: True), hex(address)
    same_file = sum(os.path.basename(ours[-1].file) == theirs[-1][1]
                    for ours, theirs in pairs.values())
    assert same_file > 0.9 * len(pairs)


def is_spelled_in(frame, symbol):
    word = re.sub(r"\W", "", frame.name.split("::")[-1])
    mangled_away = word.startswith("operator") or frame.name.count(word) > 1
    return word in symbol or mangled_away or "std" in frame.name and symbol.startswith("_ZNS")


# eu-addr2line does not look inside the namespaces where Clang puts functions. Where GCC merges
# identical functions, one's part has another's symbol, and `agrees` could not fold it.
@pytest.mark.parametrize("compiler, flags, tool", [
    ("g++", ["-gdwarf-5", "-fno-ipa-icf"], "eu-addr2line"),
    ("clang++", ["-gdwarf-4"], "addr2line")])
def test_cxx_agrees_with_addr2line(tmp_path, compiler, flags, tool):
    program = build(tmp_path, compiler, "inlined.cc", *flags)
    compare(program, code_addresses(program, 1000), is_spelled_in, tool)


def test_libc_agrees_with_addr2line():
    debug = "/" + build_id_path(LIBC)
    aliases = {}
    for name, code in functions(debug).items():
        aliases.setdefault(code.start, set()).add(name.split("@")[0].split(".")[0])
    alias_sets = {name: group for group in aliases.values() for name in group}

    def is_alias(frame, symbol):
        return frame.name in alias_sets.get(symbol, ()) or frame.name in symbol

    compare(LIBC, code_addresses(debug, 3000), is_alias)


def test_libc_functions_go_by_their_public_names():
    code = functions("/" + build_id_path(LIBC))
    public = ["read", "write", "malloc", "free", "raise", "puts", "fopen", "clock_gettime",
              "pthread_mutex_lock", "__libc_start_main"]
    starts = {name.split("@@")[0]: at.start for name, at in code.items()}
    addresses = [starts[name] for name in public]
    answers = resolve(LIBC, addresses)
    assert [frames[0].name for frames in answers] == public
    assert all(frames[0].line for frames in answers)
    hurried = resolve(LIBC, addresses, first="hurry\n")
    assert [frames[0].name for frames in hurried] == public


@pytest.mark.parametrize("compiler, flags", [
    ("g++", ["-gz"]), ("g++", ["-gz=zlib-gnu"]), ("g++", ["-gsplit-dwarf"]),
    ("g++", ["-gsplit-dwarf", "-gdwarf-4"]), ("g++", ["-fdebug-types-section"]),
    ("g++", ["-gdwarf64"]), ("g++", ["-flto"]), ("g++", ["-no-pie"]), ("g++", ["-static"]),
    ("g++", ["-fuse-ld=gold"]), ("g++", ["-fuse-ld=lld", "-no-pie"]),
    ("g++", ["-fuse-ld=lld", "-ffunction-sections", "-Wl,--gc-sections"]),
    ("clang++", []), ("clang++", ["-gsplit-dwarf"]), ("clang++", ["-gdwarf-4"])])
def test_inlined_cxx_names_read_well(tmp_path, compiler, flags):
    run(compiler, "-O2", "-g", *flags, "-c", SOURCES / "shapes.cc", cwd=tmp_path)
    run(compiler, "-O2", "-g", *flags, "-o", "program", "shapes.o", cwd=tmp_path)
    answers = resolve(tmp_path / "program", functions(tmp_path / "program")["main"])
    seen = {(re.sub(r"#\d", "", frame.name), frame.line)
            for frames in answers for frame in frames if frame.inlined}
    source = (SOURCES / "shapes.cc").read_text().splitlines()
    box = "(anonymous namespace)::Box::"
    expected = [box + "operator<", box + "operator<<", box + "operator bool", box + "~Box",
                "outer::local_to_file", "outer::call", "main::{lambda}::operator()"]
    for number, name in enumerate(expected, 1):
        line = next(at for at, text in enumerate(source, 1) if f"sink = {number}" in text)
        assert (name, line) in seen
    assert {frames[0].name for frames in answers} == {"main"}
    assert {frame.file for frames in answers for frame in frames} == {str(SOURCES / "shapes.cc")}


@pytest.mark.parametrize("mangling", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust_inlining(tmp_path, mangling):
    program = tmp_path / "inlined"
    run("rustc", "-O", "-g", *mangling, "-o", program, SOURCES / "inlined.rs")
    answers = resolve(program, code_addresses(program, 20000))
    chains = {tuple((frame.name, frame.line) for frame in frames if frame.name.startswith("inl"))
              for frames in answers}
    assert (("inlined::score", 14), ("inlined::hash_mix", 7)) in {chain[-2:] for chain in chains}
    assert [name for name in names(answers) if re.search(r"\w<|::h[0-9a-f]{16}|^_[RZ]", name)] == []


def test_dwz_shares_debug_info_between_programs(tmp_path):
    program = build(tmp_path, "g++", "shapes.cc")
    addresses = code_addresses(program)
    expected = resolve(program, addresses)
    shutil.copy(program, tmp_path / "twin")
    run("dwz", "-m", "shared.debug", "program", "twin", cwd=tmp_path)
    assert resolve(program, addresses) == expected

    (tmp_path / "shared.debug").unlink()
    os.mkfifo(tmp_path / "shared.debug")
    outer = [frames[0].name for frames in resolve(program, addresses, timeout=20)]
    assert outer == [frames[0].name for frames in expected]


@pytest.mark.parametrize("version, packer", [(4, "dwp"), (5, "llvm-dwp-14")])
def test_a_dwp_package_stands_for_its_dwo_files(tmp_path, version, packer):
    (tmp_path / "other.c").write_text("int other(int x) { return 3 * x; }")
    compiler = "g++" if version == 4 else "clang++"
    program = build(tmp_path, compiler, "shapes.cc", f"-gdwarf-{version}", "-gsplit-dwarf",
                    "-xc++", "other.c")
    addresses = code_addresses(program)
    expected = resolve(program, addresses)
    run(packer, "-o", "program.dwp", *tmp_path.glob("*.dwo"), cwd=tmp_path)
    for dwo in tmp_path.glob("*.dwo"):
        dwo.unlink()
    assert resolve(program, addresses) == expected
    assert any(frame.inlined for frames in expected for frame in frames)


def test_zstd_sections_read_as_plain_ones(tmp_path):
    program = build(tmp_path, "g++", "shapes.cc")
    addresses = code_addresses(program)
    expected = resolve(program, addresses)
    run("objcopy", "--compress-debug-sections=zstd", program)
    assert resolve(program, addresses) == expected


@pytest.mark.parametrize("replace", [os.mkfifo, lambda path: None])
def test_unusable_dwo_file_costs_only_inlined_frames(tmp_path, replace):
    program = build(tmp_path, "g++", "shapes.cc", "-gsplit-dwarf")
    [dwo] = tmp_path.glob("*.dwo")
    dwo.unlink()
    replace(dwo)
    answers = resolve(program, functions(program)["main"], timeout=20)
    assert names(answers) == {"main"}
    assert all(frames[0].line for frames in answers)


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_pieces_fold_into_one_function(tmp_path, debug):
    program = compile_program(tmp_path, "symbols/pieces.c", debug)
    code = functions(program)
    assert {"main.cold", "split.part.0"} < set(code) and "specialized" not in code
    for name in ["main", "split", "specialized", "two_files"]:
        addresses = [at for symbol in code if symbol.split(".")[0] == name for at in code[symbol]]
        answers = resolve(program, addresses)
        assert len({frames[0].function for frames in answers}) == 1
        assert {frames[0].name for frames in answers} == {name}
        assert all(len({frame.name for frame in frames}) == len(frames) for frames in answers)


def test_code_from_another_file_goes_to_the_line_before_it(tmp_path):
    program = compile_program(tmp_path, "symbols/pieces.c", "-fcf-protection=none")
    answers = resolve(program, functions(program)["two_files"])
    assert {(os.path.basename(frame.file), frame.line) for [frame] in answers} == {("pieces.c", 30)}
