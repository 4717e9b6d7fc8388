"""Java stacks are whole and right, and the JVM runs as it does without wick."""
import gzip
import re

import pytest

from harness import compile_program, record, run
from jvm import (CLASSES, HOME, LIBJVM, SOURCES, compile_classes, java, share_missing,
                 since)
INLINED, INTERPRETED = 1, 2
FAST = ["-i", "250us"]
JNI_FLAGS = [f"-I{HOME}/include", f"-I{HOME}/include/linux"]

CALLERS = {
    "Calls.dispatch": {"Calls.main"},
    "Calls$Adder.take": {"Calls.dispatch"},
    "Calls$Thrower.take": {"Calls.dispatch"},
    "Calls$Copier.take": {"Calls.dispatch"},
    "Calls$$Lambda.take": {"Calls.dispatch"},
    "Calls.add": {"Calls$Adder.take"},
    "Calls.relay": {"Calls$Thrower.take"},
    "Calls.raise": {"Calls.relay"},
    "Calls.divide": {"Calls.loop"},
}


def has_false_call(stack):
    return any(callee in CALLERS and caller not in CALLERS[callee] | {"[truncated]", "[skipped]"}
               for caller, callee in zip(stack, stack[1:]))


@pytest.mark.parametrize("mode", [
    "-Xmixed", "-Xint", "-XX:TieredStopAtLevel=1", "-XX:-Inline",
    "-XX:CompileCommand=exclude,Calls$*::take", "-XX:CompileCommand=exclude,Calls::dispatch"])
def test_every_call_is_one_that_the_program_makes(tmp_path, mode):
    _, profile = record(tmp_path, *java(mode, "Calls", 0.5), options=FAST)
    false_calls = {stack: n for stack, n in profile.stacks.items() if has_false_call(stack)}
    assert sum(false_calls.values()) <= 0.003 * profile.count("Calls.main") + 2, false_calls
    assert share_missing(profile, "Calls.main", "Calls") < 0.01
    assert {"Calls$Thrower.take", "Calls$Copier.take", "Calls.loop"} <= profile.frames


def line_of(label):
    lines = (SOURCES / "Calls.java").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {label}"))


@pytest.mark.parametrize("mode, flag", [
    ("-Xint", INTERPRETED), ("-XX:TieredStopAtLevel=1", INLINED)])
def test_frames_have_their_line_and_kind(tmp_path, mode, flag):
    stored = tmp_path / "profile.pb.gz"
    _, profile = record(tmp_path, *java(mode, "Calls", 0.5),
                        options=[*FAST, "--lines", "-o", stored])
    for method, label in [("main", "main calls"), ("dispatch", "dispatch calls"),
                          ("loop", "loop calls"), ("divide", "divide works")]:
        counts = {frame: profile.count(frame) for frame in profile.frames
                  if re.match(rf"Calls\.{method}\b", frame)}
        right = sum(n for frame, n in counts.items() if f"Calls.java:{line_of(label)}" in frame)
        assert right > 0.2 * sum(counts.values()), counts
    (tmp_path / "plain").write_bytes(gzip.decompress(stored.read_bytes()))
    with (tmp_path / "plain").open() as plain:
        text = run("protoc-c", "--decode_raw", stdin=plain).stdout
    assert re.search(rf"2: {line_of('divide works')}\n +1001: {flag}\n", text)


def test_generated_classes_have_stable_names(tmp_path):
    _, profile = record(tmp_path, *java("Calls", 0.5), options=FAST)
    assert profile.count("Calls$$Lambda.invoke", "Calls.loop") > 0
    assert any(frame.endswith(".$Proxy.applyAsLong") for frame in profile.frames)
    assert not [frame for frame in profile.frames if re.search(r"Lambda\$\d|\$.*0x", frame)]


def test_megamorphic_calls_and_stubs_reach_the_root(tmp_path):
    _, profile = record(tmp_path, *java("Mega", 1.5), options=FAST)
    assert share_missing(profile, "Mega.main", "Mega") < 0.002
    assert profile.count("Mega.dispatch", "vtable chunks") > 0
    assert any("arraycopy" in stack[-1] and stack[-2] == "Mega.copy" for stack in profile.stacks)


def test_a_large_program_and_the_compilers_threads_reach_their_roots(tmp_path):
    _, profile = record(tmp_path, *java("Javac", 1, tmp_path))
    assert share_missing(profile, "Javac.main", "com.sun.tools.javac") < 0.01
    assert profile.count("CompileBroker::compiler_thread_loop") > 0
    assert profile.share("[truncated]") < 0.01


def test_time_goes_to_an_inlined_method_without_a_safepoint(tmp_path):
    _, profile = record(tmp_path, *java("Bias", 1.5))
    assert profile.count("Bias.hot") > 0.8 * profile.count("Bias.main")


def test_unloaded_classes_keep_their_names(tmp_path):
    _, profile = record(tmp_path, *java("Unload", 1))
    assert profile.count("Unload$Victim.getAsLong") > 0.85 * profile.count("Unload.once") > 0
    assert profile.count("Unload.once", "[unknown]") == 0


def test_short_threads_are_sampled(tmp_path):
    _, profile = record(tmp_path, *java("Churn", 1.5))
    assert share_missing(profile, "java.lang.Thread.run", "Churn.work") < 0.01
    assert profile.share("Churn.work") > 0.1


@pytest.mark.parametrize("flags", [[], ["-XX:+UseZGC"], ["-XX:-UseCompressedOops"], ["-Xint"]])
@since(21)
def test_virtual_threads_have_their_frozen_frames(tmp_path, flags):
    # Where a method is inlined in itself, the VM's tables may take one copy's code for the other's.
    _, profile = record(tmp_path, *java(*flags, "-XX:MaxRecursiveInlineLevel=0", "Virtual", 1))
    whole = sum(n for stack, n in profile.stacks.items()
                if "Virtual.spin" in stack and stack.count("Virtual.deep") == 31
                and "Virtual.taskRoot" in stack and "[truncated]" not in stack)
    assert whole > 0.99 * profile.count("Virtual.spin") > 0


@since(21)
@pytest.mark.parametrize("event", ["wall", "lock"])
def test_a_note_says_that_waits_of_virtual_threads_are_missing(tmp_path, event):
    result, _ = record(tmp_path, *java("-version"), options=["-e", event])
    assert "Waits of virtual threads are missing" in result.stderr


@pytest.mark.parametrize("event", ["wall", "lock"])
def test_a_note_says_that_taking_a_lock_back_is_not_timed(tmp_path, event):
    result, _ = record(tmp_path, *java("-version"), options=["-e", event])
    assert re.search("note: .*Java.* back .*condition", result.stderr)


def in_order(stack, *frames):
    rest = iter(stack)
    return all(frame in rest for frame in frames)


@pytest.mark.parametrize("flags", [[], ["-fno-asynchronous-unwind-tables", "-g0"]])
def test_java_and_native_frames_interleave(tmp_path, flags):
    library = compile_program(tmp_path, "java/mixed.c", "-shared", "-fPIC", *JNI_FLAGS, *flags)
    result, profile = record(tmp_path, *java("-Xcheck:jni", "Mixed", 0.6, library),
                             options=FAST)
    assert "SIGSEGV handler" not in result.stdout
    assert share_missing(profile, "Mixed.main", ("Mixed", "native_work")) < 0.01
    assert profile.count("Mixed.down", "native_work") > 0
    assert profile.count("Mixed.down", "Mixed.up") > 0.99 * profile.count("Mixed.up") > 0
    if not flags:
        assert any(in_order(stack, "Mixed.down", "Java_Mixed_down", "JavaCalls::call_helper",
                            "Mixed.up") for stack in profile.stacks)


def test_a_program_that_embeds_the_jvm_keeps_its_frames(tmp_path):
    compile_classes()
    program = compile_program(tmp_path, "java/mixed.c", "-DEMBED", *JNI_FLAGS, LIBJVM,
                              f"-Wl,-rpath,{LIBJVM.parent}")
    _, profile = record(tmp_path, program, f"-Djava.class.path={CLASSES}", options=FAST)
    whole = profile.count("main", "Java_Mixed_down", "Mixed.up")
    assert whole > 0.99 * profile.count("Mixed.up") > 0


def test_wall_time_has_the_frames_of_sleeping_threads(tmp_path):
    _, profile = record(tmp_path, *java("Sleeper", 1), options=["-e", "wall"])
    for method in ("Sleeper.nap", "Sleeper.await"):
        assert profile.count("Sleeper.main", method) > 350, profile


@pytest.mark.parametrize("flag", [
    "-XX:+UseG1GC", "-XX:-UseCompressedOops", "-XX:-UseCompressedClassPointers",
    pytest.param("-XX:+UseZGC", marks=since(11)),
    pytest.param("-XX:+UseCompactObjectHeaders", marks=since(24))])
def test_threads_have_their_whole_names(tmp_path, flag):
    _, profile = record(tmp_path, *java("-XX:+UnlockExperimentalVMOptions", flag, "Names"),
                        options=["--threads", "-e", "wall"])
    for name in ["pool-of-workers-thread-1", "café-with-a-long-name", "線🧵-with-a-long-name"]:
        assert profile.count(name, "Names.work") > 0, profile
        if "ZGC" not in flag:  # which leaves stale references until they are next used
            assert profile.count(f"{name}, renamed", "Names.work") > 0, profile
    assert profile.count("a-thread-that-only-sleeps", "Names.sleep") > 500, profile


def test_an_unknown_vm_gets_native_frames_and_a_reason(tmp_path):
    library = compile_program(tmp_path, "java/other_vm.c", "-shared", "-fPIC", name="libjvm.so")
    run("gcc", "-o", tmp_path / "vm", library)
    result, profile = record(tmp_path, tmp_path / "vm")
    assert "Java frames are missing: it is not HotSpot" in result.stderr
    assert profile.share("main") > 0.9


@pytest.mark.parametrize("collector", [
    "G1", "Parallel", "Serial", pytest.param("Z", marks=since(11))])
def test_results_are_unchanged(tmp_path, collector):
    flags = ["-XX:+UnlockExperimentalVMOptions", f"-XX:+Use{collector}GC", "-Xmx64m"]
    result, profile = record(tmp_path, *java(*flags, "Crowd", 0.5, 200), options=FAST)
    assert result.stdout == "ok\n"
    assert profile.count("Crowd.compute") > 0


@pytest.mark.parametrize("libraries", ["$LD_PRELOAD", "$LD_PRELOAD:{}", "{}:$LD_PRELOAD"])
def test_stack_overflows_are_survived(tmp_path, libraries):
    libjsig = next(path for path in HOME.glob("**/libjsig.so") if path.is_file())
    script = f'LD_PRELOAD={libraries.format(libjsig)} exec "$@"'
    result, profile = record(tmp_path, "sh", "-c", script, "sh", *java("Overflow", 0.5),
                             options=["-q", *FAST])
    assert result.stdout.startswith("survived") and result.stderr == ""
    assert share_missing(profile, "Overflow.main", "Overflow") < 0.05


def test_the_example(tmp_path):
    run(HOME / "bin/javac", "-d", tmp_path, SOURCES.parents[2] / "examples/java/Words.java")
    _, profile = record(tmp_path, HOME / "bin/java", "-cp", tmp_path, "Words")
    assert profile.count("Words.countWithRegex") > 2 * profile.count("Words.countWithIndexOf") > 0
