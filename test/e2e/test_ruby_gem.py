"""The gem, and its stand-in for stackprof."""
import json

import pytest
from harness import BUILD, ROOT, WICK, Folded, record, run
from rubies import RUBY, SCRIPTS, SPIN, WITH_GEM
from test_other_readers import speedscope_table


def ruby(folder, script, **options):
    return run(*WITH_GEM, "-r", "wick", "-e", SPIN + script, cwd=folder, **options)


def test_installs_offline_and_profiles_a_block(tmp_path):
    home = {"GEM_HOME": tmp_path / "gems"}
    gem, = BUILD.glob("wick-*.gem")
    run(RUBY, "-S", "gem", "install", "--local", "--no-document", "-i", home["GEM_HOME"], gem)
    script = f"""{SPIN}
        require "wick"
        def outside = spin(50)
        outside
        p Wick.profile(output: ["a,b.folded", "app.html"], interval: "1ms") {{
          Thread.new {{ spin 100 }}.join
          spin 100
          :value
        }}
        outside"""
    assert run(RUBY, "-e", script, env=home, cwd=tmp_path).stdout == ":value\n"
    profile = Folded(tmp_path / "a,b.folded")
    assert profile.count("Object#spin") == pytest.approx(200, rel=0.2)
    assert not {"Object#outside", "[unknown]"} & profile.frames
    assert "Object#spin" in run(WICK, "report", tmp_path / "app.html").stdout


def test_errors_are_exceptions_and_a_raising_block_is_written(tmp_path):
    result = ruby(tmp_path, """
        def attempt = (yield rescue puts "#{$!.class}: #{$!.message}")
        attempt { Wick.start(intervl: "1ms") }
        attempt { Wick.stop }
        attempt { Wick.profile(output: "a.folded") { spin 50; Wick.start } }
        p Wick.running?""")
    typo, stop, nested, running = result.stdout.splitlines()
    assert typo.startswith("Wick::Error") and "interval" in typo
    assert (stop, running) == ("Wick::Error: no recording was started", "false")
    assert "already running" in nested
    assert Folded(tmp_path / "a.folded").count("Object#spin") > 30


def test_each_recording_gets_the_names_again(tmp_path):
    ruby(tmp_path, '3.times { |i| Wick.profile(output: "#{i}.folded") { spin 50 }; GC.compact }')
    for i in range(3):
        assert Folded(tmp_path / f"{i}.folded").count("Object#spin") > 30


def test_survives_compaction_when_loaded_late(tmp_path):
    ruby(tmp_path, f"""require "{SCRIPTS}/workloads"
        Wick.profile(output: "a.folded", interval: "100us") {{ Workloads.autocompact(0.5).call }}
        """)
    assert Folded(tmp_path / "a.folded").count("GC.start", "(sweeping)") > 0


def test_shares_the_recording_of_wick_record(tmp_path):
    script = f"{SPIN}p StackProf.run(mode: :cpu) {{ spin 100 }}[:samples]; spin 100"
    result, profile = record(tmp_path, *WITH_GEM, "-r", "wick/stackprof", "-e", script)
    assert int(result.stdout) == pytest.approx(100, rel=0.3)
    assert profile.count("Object#spin") == pytest.approx(200, rel=0.2)


def test_middleware_labels_requests_without_their_secrets(tmp_path):
    result = ruby(tmp_path, """
        app = Wick::Middleware.new(->(_) { spin 50; [200, {}, []] }, output: "app.pb.gz")
        2.times { p app.call("REQUEST_METHOD" => "GET", "PATH_INFO" => "/reset/secret") }
        spin 100""")
    assert result.stdout == "[200, {}, []]\n" * 2
    run(WICK, "report", "app.pb.gz", "--label", "request=GET /reset", "-o", "a.folded",
        cwd=tmp_path)
    assert Folded(tmp_path / "a.folded").total == pytest.approx(100, rel=0.25)


def test_middleware_serves_when_it_cannot_profile(tmp_path):
    result = ruby(tmp_path, """
        app = Wick::Middleware.new(->(_) { :served }, output: "missing/app.html")
        2.times { p app.call({}) }""")
    assert result.stdout == ":served\n" * 2
    assert result.stderr.count("wick: not profiling: cannot write") == 1


def test_stackprof_api(tmp_path):
    result = run(*WITH_GEM, SCRIPTS / "stackprof_test.rb", env={"TMPDIR": tmp_path}, status=None)
    assert result.returncode == 0 and "/wick/" not in result.stderr, result.stdout + result.stderr
    assert not list(tmp_path.iterdir())


def test_stackprof_leaves_no_files_without_results(tmp_path):
    script = 'require "wick/stackprof"; StackProf.start(mode: :cpu); spin 20'
    assert ruby(tmp_path, script, env={"TMPDIR": tmp_path}).stderr == ""
    assert not list(tmp_path.iterdir())


def test_other_tools_read_stackprof_dumps(tmp_path):
    ruby(tmp_path, """require "wick/stackprof"
        result = StackProf.run(mode: :cpu, raw: true) { spin 100 }
        File.binwrite("a.dump", Marshal.dump(result))
        File.write("a.json", JSON.generate(result))""")
    for flag in ["--text", "--stackcollapse", "--callgrind", "--graphviz", "--d3-flamegraph"]:
        assert "Object#spin" in run("stackprof", flag, tmp_path / "a.dump").stdout
    run(WICK, "report", "a.json", "-o", "a.folded", cwd=tmp_path)
    samples = json.loads((tmp_path / "a.json").read_text())["samples"]
    assert Folded(tmp_path / "a.folded").total == samples > 70


@pytest.mark.parametrize("mode", ["cpu", "wall"])
def test_speedscope_reads_stackprof_json(tmp_path, mode):
    ruby(tmp_path, f"""require "wick/stackprof"
        result = StackProf.run(mode: :{mode}, raw: true) {{ spin 100 }}
        File.write("a.json", JSON.generate(result))""")
    assert "Object#spin" in speedscope_table(tmp_path, tmp_path / "a.json")


def test_the_example_runs(tmp_path):
    run(*WITH_GEM, ROOT / "examples/ruby/word_report.rb", cwd=tmp_path)
    run(WICK, "report", "word_report.html", "-o", "a.folded", cwd=tmp_path)
    assert {"WordReport#words", "WordReport#archive"} <= Folded(tmp_path / "a.folded").frames


def test_the_code_keeps_to_its_signatures(tmp_path):
    checks = {"RBS_TEST_TARGET": "Wick,Wick::*,StackProf", "RBS_TEST_LOGLEVEL": "error",
              "RBS_TEST_OPT": f"-I {ROOT}/tools/gem/sig", "RBS_TEST_RAISE": "true"}
    result = run(*WITH_GEM, "-r", "rbs/test/setup", SCRIPTS / "whole_api.rb", env=checks,
                 cwd=tmp_path)
    assert result.stdout == "ok\n"
    wrong = run(*WITH_GEM, "-r", "rbs/test/setup", "-r", "wick", "-e", "Wick.write(1)", env=checks,
                status=1)
    assert "ArgumentTypeError" in wrong.stderr
