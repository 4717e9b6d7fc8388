"""Runtimes share a process, a tree, and the native unwinder's fallbacks."""
import pytest
from harness import WICK, Folded, compile_program, record, run, running
from jvm import CLASSES, HOME, LIBJVM, compile_classes, java
from rubies import RUBY, SPIN

SCRIPT = SPIN + """
require "fiddle"
def call(name, type, argument)
  Fiddle::Function.new(Fiddle.dlopen(ARGV[0])[name], [type], Fiddle::TYPE_INT).call(argument)
end
def to_java = call("run_java", Fiddle::TYPE_VOIDP, ARGV[1])
def to_c = call("work_natively", Fiddle::TYPE_LONG, 400)
Thread.new { to_java }.join
to_c
spin(200)
"""


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Its C code has .debug_frame, and neither .eh_frame nor frame pointers."""
    folder = tmp_path_factory.mktemp("mixed")
    compile_classes()
    library = compile_program(folder, "java/from_ruby.c", "-shared", "-fPIC",
                              "-fomit-frame-pointer",
                              "-fno-asynchronous-unwind-tables", f"-I{HOME}/include",
                              f"-I{HOME}/include/linux", LIBJVM, f"-Wl,-rpath,{LIBJVM.parent}")
    return record(folder, RUBY, "-e", SCRIPT, library, f"-Djava.class.path={CLASSES}")[1]


def test_one_stack_goes_from_ruby_through_c_into_java(mixed):
    whole = mixed.count("Object#to_java", "run_java", "Guest.run", "Guest.compute")
    assert whole > 0.95 * mixed.count("Guest.compute") > 50, mixed
    assert mixed.count("Object#spin") > 150, mixed


@pytest.mark.parametrize("caller", ["Guest.down", "Object#to_c"])
def test_debug_frame_serves_below_a_runtimes_frames(mixed, caller):
    assert mixed.count(caller, "work_natively", "middle", "inner") > 300, mixed


def test_libunwind_says_that_it_skips_a_runtimes_stacks(tmp_path):
    result, profile = record(tmp_path, RUBY, "-e", SPIN + "spin(200)",
                             options=["--unwind", "libunwind"])
    assert "libunwind knows no language's frames" in result.stderr
    assert profile.count("Object#spin") > 150


def test_attach_gives_each_process_of_several_trees_its_agent(tmp_path):
    forker = SPIN + "fork { $stdout.sync = true; puts; loop { spin(100) } }; Process.wait"
    with (running("sh", "-c", '"$@"; true', "sh", RUBY, "-e", forker) as shell,
          running(*java("Sleeper", 60)) as jvm):
        shell.stdout.readline()
        jvm.stdout.readline()
        run(WICK, "attach", "-e", "wall", "-d", "1s", "-i", "1ms", "-o", tmp_path / "a.folded",
            shell.pid, jvm.pid)
    profile = Folded(tmp_path / "a.folded")
    assert profile.count("Object#spin") > 300 and profile.count("Sleeper.main") > 300, profile
