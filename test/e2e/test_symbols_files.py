"""Where names come from, and what happens when those files are wrong."""
import itertools
import http.server
import os
import random
import re
import shutil
import socket
import threading
import time

import pytest
from harness import NOBODY, compile_program, eventually, run, start
from symbols import (NAME_ADDRESSES, build_id, build_id_path, code_addresses, functions, names,
                     parse_frame, resolve, split_debug, symbolizers_of)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("built"), "symbols/pieces.c")


@pytest.fixture(scope="module")
def addresses(program):
    return code_addresses(program)


def is_nameless(answers):
    return all(re.fullmatch(r"\w+\+0x[0-9a-f]+", name) for name in names(answers))


@pytest.mark.parametrize("flags", [["-pie"], ["-no-pie"], ["-static"], ["-rdynamic"]])
def test_nameless_function_is_one_frame(tmp_path, flags):
    built = compile_program(tmp_path, "symbols/pieces.c", *flags)
    run("strip", "-o", tmp_path / "bare", built)
    for symbol, code in functions(built).items():
        if symbol.startswith(("split.part", "specialized", "main.cold")):
            assert names(resolve(tmp_path / "bare", code)) == {f"bare+{code.start:#x}"}


@pytest.mark.parametrize("flags", [
    [], ["-fuse-ld=gold"], ["-fuse-ld=lld"], ["-no-pie"], ["-Wl,-z,now"], ["-static"],
    ["-fcf-protection", "-Wl,-z,ibtplt"]])
def test_plt_stubs(tmp_path, flags):
    built = compile_program(tmp_path, "symbols/pieces.c", *flags)
    main = run("objdump", "--disassemble=main", built).stdout
    stubs = [int(target, 16) for target in re.findall(r"(?:call|bl)\s+(\w+) <", main)]
    for offset in 0, 5:
        assert "strlen@plt" in names(resolve(built, [stub + offset for stub in stubs]))


def test_vdso():
    assert "clock_gettime" in names(resolve("[vdso]", range(0, 0x4000, 8)))


@pytest.mark.parametrize("folder", [".", ".debug"])
@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_debuglink_of_the_same_build_only(tmp_path, folder, identity):
    built = compile_program(tmp_path, "symbols/pieces.c", f"-Wl,--build-id={identity}")
    addresses, debug = code_addresses(built), tmp_path / folder / "bare.debug"
    split_debug(built, tmp_path / "bare", debug)
    assert resolve(tmp_path / "bare", addresses) == resolve(built, addresses)

    other = compile_program(tmp_path, "symbols/pieces.c", "-O1", f"-Wl,--build-id={identity}")
    run("objcopy", "--only-keep-debug", other, debug)
    assert is_nameless(resolve(tmp_path / "bare", addresses))
    debug.unlink()
    os.mkfifo(debug)
    assert is_nameless(resolve(tmp_path / "bare", addresses, timeout=20))


def test_build_id_under_the_process_root(tmp_path, program, addresses):
    debug = tmp_path / build_id_path(program)
    split_debug(program, tmp_path / "bare", debug, link=False)
    assert is_nameless(resolve(tmp_path / "bare", addresses))
    assert resolve("/bare", addresses, tmp_path) == resolve(program, addresses)

    debug.rename(tmp_path / "moved")
    debug.symlink_to("/moved")
    assert resolve("/bare", addresses, tmp_path) == resolve(program, addresses)


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a root worker")
@pytest.mark.parametrize("secret", [".debug", ".debug/bare.debug"])
def test_root_does_not_read_private_files_for_another_user(public_dir, program, addresses, secret):
    split_debug(program, public_dir / "bare", public_dir / ".debug/bare.debug")
    os.chown(public_dir / "bare", NOBODY, NOBODY)  # whom the tool then takes for the process's user
    assert "main" in names(resolve(public_dir / "bare", addresses))
    os.chmod(public_dir / secret, 0o700)
    assert is_nameless(resolve(public_dir / "bare", addresses))


def test_mini_debug_info(tmp_path, program, addresses):
    run("objcopy", "--only-keep-debug", program, "mini", cwd=tmp_path)
    run("strip", "--strip-debug", "mini", cwd=tmp_path)
    run("xz", "mini", cwd=tmp_path)
    run("objcopy", "-S", "--add-section", ".gnu_debugdata=mini.xz", program, "bare", cwd=tmp_path)
    outer = [frames[:1] for frames in resolve(program, addresses)]
    assert names(resolve(tmp_path / "bare", addresses)) == names(outer)


def test_debuginfod_only_when_asked(tmp_path, program, addresses):
    """The server cannot be told to listen on loopback alone, so it gets a network of its own."""
    if run("unshare", "-rn", "true", status=None).returncode:
        pytest.skip("needs user namespaces")
    split_debug(program, tmp_path / "bare", tmp_path / "served/bare.debug", link=False)
    env = {"DEBUGINFOD_URLS": "", "DEBUGINFOD_CACHE_PATH": tmp_path / "cache", "no_proxy": "*"}
    asking = {**env, "DEBUGINFOD_URLS": "http://127.0.0.1:8002"}
    script = 'ip link set lo up && echo && exec debuginfod -p 8002 -d :memory: -F "$0" 2>/dev/null'
    with start("unshare", "-rn", "sh", "-c", script, tmp_path / "served", env=env) as server:
        try:
            server.stdout.readline()
            inside = ["nsenter", "-U", "-n", "--preserve-credentials", "-t", server.pid]
            caches = (tmp_path / f"probe{n}" for n in itertools.count())  # a miss is cached too
            eventually(lambda: not run(*inside, "debuginfod-find", "debuginfo", build_id(program),
                                       env={**asking, "DEBUGINFOD_CACHE_PATH": next(caches)},
                                       status=None).returncode, 30)
            assert is_nameless(resolve(tmp_path / "bare", addresses, prefix=inside, env=env))
            fetched = resolve(tmp_path / "bare", addresses, prefix=inside, env=asking)
            assert fetched == resolve(program, addresses)
        finally:
            server.kill()


def test_silent_debuginfod_is_given_up(tmp_path, program):
    run("strip", "-o", tmp_path / "bare", program)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{silent.getsockname()[1]}",
               "DEBUGINFOD_CACHE_PATH": tmp_path / "cache", "no_proxy": "*"}
        result = run(NAME_ADDRESSES, tmp_path / "bare", input="1\n", env=env, timeout=60)
    assert "not asked again" in result.stderr
    assert not list((tmp_path / "cache").glob("*/debuginfo")), "it is remembered as missing"


def test_slow_debuginfod_is_waited_for(tmp_path, program):
    class InChunks(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            whole = program.read_bytes()
            for part in range(7):
                time.sleep(1)
                self.wfile.write(whole[len(whole) * part // 7:len(whole) * (part + 1) // 7])

    run("strip", "-o", tmp_path / "bare", program)
    with http.server.HTTPServer(("127.0.0.1", 0), InChunks) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
               "DEBUGINFOD_CACHE_PATH": tmp_path / "cache", "no_proxy": "*"}
        answers = resolve(tmp_path / "bare", [functions(program)["main"].start], env=env)
    assert "main" in names(answers)


def truncate(path):
    os.truncate(path, 0)


def cut_short(path):
    os.truncate(path, 4096)


def overwrite(path):
    shutil.copyfile("/bin/sh", path)


@pytest.mark.parametrize("change, keeps_names", [
    (os.unlink, True), (truncate, False), (cut_short, False), (overwrite, False)])
def test_file_changes_while_in_use(tmp_path, program, change, keeps_names):
    copy, code = shutil.copy(program, tmp_path), functions(program)
    with start(NAME_ADDRESSES, copy) as symbolizer:
        print(f"{code['main'].start:x}", file=symbolizer.stdin, flush=True)
        assert parse_frame(symbolizer.stdout.readline()).name == "main"
        assert symbolizer.stdout.readline() == "\n"
        assert len(os.listdir(f"/proc/{symbolizers_of(symbolizer.pid)[0]}/fd")) == 3
        change(copy)
        answer, notes = symbolizer.communicate(f"{code['split'].start:x}\n", timeout=20)
    assert symbolizer.returncode == 0, notes
    name = parse_frame(answer.strip()).name
    assert name == ("split" if keeps_names else f"pieces+{code['split'].start:#x}")
    assert ("overwritten" in notes) != keeps_names


def test_truncated_dwo_file_leaves_the_symbols(tmp_path):
    built = compile_program(tmp_path, "symbols/pieces.c", "-gsplit-dwarf")
    code = functions(built)
    with start(NAME_ADDRESSES, built) as symbolizer:
        print(f"{code['main'].start:x}", file=symbolizer.stdin, flush=True)
        assert parse_frame(symbolizer.stdout.readline()).line
        assert symbolizer.stdout.readline() == "\n"
        truncate(*tmp_path.glob("*.dwo"))
        answer, notes = symbolizer.communicate(f"{code['split'].start:x}\n", timeout=20)
    assert parse_frame(answer.strip()).name == "split"
    assert "overwritten" in notes


@pytest.mark.parametrize("flags, rounds", [([], 5), (["-gz"], 2)])
def test_corrupt_dwarf_leaves_the_symbols(tmp_path, flags, rounds):
    built = compile_program(tmp_path, "symbols/shapes.cc", *flags)
    headers = run("readelf", "-SW", built).stdout
    sections = re.findall(r" \.debug_\w+ +\w+ +\w+ (\w+) (\w+)", headers)
    generator, main = random.Random(1), functions(built)["main"]
    for offset, size in sections * rounds:
        damaged = bytearray(built.read_bytes())
        for _ in range(20):
            damaged[int(offset, 16) + generator.randrange(int(size, 16))] = generator.randrange(256)
        (tmp_path / "damaged").write_bytes(damaged)
        answers = resolve(tmp_path / "damaged", main, env={"ASAN_OPTIONS": "detect_leaks=0"})
        assert {frames[0].name for frames in answers} == {"main"}


@pytest.mark.parametrize("content", [b"", b"\x7fELF", b"#!/bin/sh\n" * 500])
def test_file_that_is_no_binary(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    assert names(resolve(tmp_path / "file", [0x10])) == {"file+0x10"}
