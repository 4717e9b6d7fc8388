"""The cache of inflated DWARF saves time, and changes nothing else."""
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import NOBODY, run
from symbols import functions, resolve


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    types = "".join(f"struct type_{i} {{ int a, b; }} value_{i};\n" for i in range(8000))
    (folder / "a.c").write_text(types + "int main(void) { return 0; }\n")
    run("gcc", "-g", "-gz", "-o", "program", "a.c", cwd=folder)
    return folder / "program"


def check_line(program, home, **options):
    frames, = resolve(program, functions(program)["main"][:1],
                      env={"HOME": home, "XDG_CACHE_HOME": ""}, **options)
    assert (frames[0].name, frames[0].line) == ("main", 8001)
    return sorted(home.glob(".cache/wick/*"))


def test_runs_share_private_entries(tmp_path, program):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: check_line(program, tmp_path), range(6)))
    entries = check_line(program, tmp_path)
    inodes = [entry.stat().st_ino for entry in entries]
    assert entries and stat.S_IMODE(entries[0].parent.stat().st_mode) == 0o700
    assert [entry.stat().st_ino for entry in check_line(program, tmp_path)] == inodes


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: b"",
                                    lambda data: bytes(100) + data[100:]])
def test_a_damaged_entry_is_replaced(tmp_path, program, damage):
    whole = {entry: entry.read_bytes() for entry in check_line(program, tmp_path)}
    for entry, data in whole.items():
        entry.write_bytes(damage(data))
    assert whole == {entry: entry.read_bytes() for entry in check_line(program, tmp_path)} != {}


def test_the_oldest_entries_make_room(tmp_path, program):
    (tmp_path / ".cache/wick").mkdir(parents=True)
    for age, name in enumerate(["recent", "stale"], 1):
        path = tmp_path / ".cache/wick" / name
        path.touch()
        os.truncate(path, 200 << 20)
        os.utime(path, (0, 1000 - age))
    names = {entry.name for entry in check_line(program, tmp_path)}
    assert "recent" in names and "stale" not in names


def test_nothing_is_written_where_it_does_not_belong(tmp_path, program):
    assert not check_line(program, tmp_path / "missing")
    assert not check_line(program, tmp_path, prefix=["prlimit", "--fsize=1000"])
    tmp_path.chmod(0o777)
    assert not check_line(program, tmp_path)
    if os.geteuid() == 0:
        tmp_path.chmod(0o700)
        os.chown(tmp_path, NOBODY, NOBODY)
        assert not check_line(program, tmp_path)
