"""Asks the symbolizer, and binutils, about the addresses of a binary."""
import re
from collections import namedtuple

from harness import BUILD, run

NAME_ADDRESSES = BUILD / "test/name_addresses"
Frame = namedtuple("Frame", "name full_name file line inlined function")


def parse_frame(line):
    name, full_name, file, *numbers = line.split("\t")
    return Frame(name, full_name, file, *map(int, numbers))


def resolve(binary, addresses, *root, first="", prefix=(), **options):
    """A list of frames, outermost first, for each address."""
    text = first + "".join(f"{address:x}\n" for address in addresses)
    output = run(*prefix, NAME_ADDRESSES, binary, *root, input=text, **options).stdout
    answers = output.split("\n\n")[:-1]
    assert len(answers) == len(addresses)
    return [[parse_frame(line) for line in answer.split("\n")] for answer in answers]


def names(answers):
    return {frame.name for frames in answers for frame in frames}


def functions(binary):
    """The range of each sized code symbol."""
    found = re.findall(r"(?m)^(\w+) (\w+) [tTW] (.*)$", run("nm", "-S", binary).stdout)
    return {name: range(int(at, 16), int(at, 16) + int(size, 16)) for at, size, name in found}


def code_addresses(binary, most=3000):
    every = sorted({address for code in functions(binary).values() for address in code})
    return every[::len(every) // most + 1]


def build_id(binary):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout)[1]


def build_id_path(binary):
    identity = build_id(binary)
    return f"usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug"


def split_debug(binary, stripped, debug, link=True):
    debug.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", binary, debug)
    run("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug}"] * link, binary, stripped)


def symbolizers_of(pid):
    return [int(child) for child in
            run("pgrep", "-P", pid, "-x", "wick-symbolizer", status=None).stdout.split()]
