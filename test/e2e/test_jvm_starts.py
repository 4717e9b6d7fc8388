"""The ways into a JVM at its start: a preload, -agentpath and JMH."""
import shlex

from harness import LIBWICK, WICK, Folded, preload, record, run
from jvm import java
JMH = "org.openjdk.jmh.profile.AsyncProfiler"


def test_a_preload_adds_nothing_to_the_output_of_a_script(tmp_path):
    script = shlex.join(map(str, java("Calls", 0.3))) + "; echo done"
    result, profile = preload(tmp_path, "sh", "-c", script)
    assert (result.stdout, result.stderr) == ("ready\ndone\n", "")
    assert profile.count("Calls.main", "Calls.dispatch") > 0


def test_agentpath(tmp_path):
    agent = f"-agentpath:{LIBWICK}=output=app.folded,output=app.html,interval=1ms"
    result = run(*java(agent, "Calls", 0.3), cwd=tmp_path)
    assert (result.stdout, result.stderr) == ("ready\n", "")
    assert Folded(tmp_path / "app.folded").count("Calls.main", "Calls.dispatch") > 0
    assert "Calls.dispatch" in run(WICK, "report", tmp_path / "app.html").stdout


def test_xcheck_jni_does_not_see_the_fault_handler(tmp_path):
    result = run(*java(f"-agentpath:{LIBWICK}", "-Xcheck:jni", "Sleeper", 0.3), cwd=tmp_path)
    assert "ready" in result.stdout and "SIGSEGV handler" not in result.stdout


def test_agentpath_takes_async_profilers_options(tmp_path):
    agent = f"-agentpath:{LIBWICK}=start,event=cpu,interval=1000000,collapsed,file=cpu-%p.txt"
    run(*java(agent, "Calls", 0.3), cwd=tmp_path)
    [output] = tmp_path.iterdir()
    assert output.suffix == ".txt" and output.stem[4:].isdigit()
    assert Folded(output).count("Calls.main") > 0


def test_agentpath_takes_wall_and_ignores_ways_of_counting(tmp_path):
    options = "start,wall=5ms,event=cpu,total,sched,allkernel,collapsed,file=a.collapsed"
    run(*java(f"-agentpath:{LIBWICK}={options}", "Calls", 0.3), cwd=tmp_path)
    profile = Folded(tmp_path / "a.collapsed")
    assert profile.count("java.lang.ref.Finalizer$FinalizerThread.run") > 30


def test_agentpath_inside_a_recording_writes_both_profiles(tmp_path):
    agent = f"-agentpath:{LIBWICK}=output={tmp_path}/own.folded"
    _, profile = record(tmp_path, *java(agent, "Calls", 0.3))
    assert profile.count("Calls.main") > 0
    assert Folded(tmp_path / "own.folded").count("Calls.main") > 0


def test_a_bad_option_is_explained_and_the_program_runs(tmp_path):
    result = run(*java(f"-agentpath:{LIBWICK}=intreval=1ms", "Calls", 0), cwd=tmp_path)
    assert result.stdout == "ready\n" and "did you mean 'interval'" in result.stderr
    assert not list(tmp_path.iterdir())


def test_jmh_gets_the_measurement_without_the_warm_up(tmp_path):
    files = {"collapsed": "collapsed-cpu.csv", "flamegraph": "flame-cpu-forward.html",
             "flat=200,traces=200": "summary-cpu.txt"}
    dumps = [f"{command},event=cpu,file={tmp_path / name}" for command, name in files.items()]
    result = run(*java(JMH, LIBWICK, "version", "start,event=cpu", "warmUp", "stop",
                       "start,event=cpu", "measure", "stop", "warmUp", *dumps),
                 cwd=tmp_path, env={"TMPDIR": tmp_path})
    assert not result.stdout.startswith("1.")
    assert {path.name for path in tmp_path.iterdir()} == set(files.values())
    profile = Folded(tmp_path / "collapsed-cpu.csv")
    assert profile.count(f"{JMH}.measure") > 0 and profile.count(f"{JMH}.warmUp") == 0
    assert f"{JMH}.work" in (tmp_path / "summary-cpu.txt").read_text()
    assert f"{JMH}.work" in run(WICK, "report", tmp_path / "flame-cpu-forward.html").stdout


def test_jmh_is_told_what_wick_cannot_do():
    result = run(*java(JMH, LIBWICK, "start,event=cpu,file=/tmp/jfr-cpu.jfr"), status=1)
    assert "IllegalStateException: wick: wick does not write JFR" in result.stderr
