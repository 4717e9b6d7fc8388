"""Ruby programs under `wick record` and a preload."""
import gzip
import json
import re

import pytest
from harness import WICK, compile_program, preload, record, run
from hooked import Recording
from rubies import RUBY, SCRIPTS, SPIN, WORKLOADS

STRESS = ["calls", "churn", "autocompact", "nogvl_compact", "closures", "fibers", "spawn_threads",
          "ractors"]
KINDS = ["Mixed#count", "Mixed#match", "Mixed#collect", "Mixed#compress"]


def count_where(profile, test):
    return sum(count for stack, count in profile.stacks.items() if test(stack))


@pytest.mark.parametrize("engine", ["auto", "timer"])
def test_ruby_and_native_frames_get_their_time(tmp_path, engine):
    result, profile = record(tmp_path, RUBY, SCRIPTS / "mixed.rb", options=["--engine", engine])
    for name, spent in zip(KINDS, map(int, result.stdout.split()), strict=True):
        assert profile.count(name) == pytest.approx(spent, rel=0.2), profile

    count, match, collect, compress = map(profile.count, KINDS)
    assert count_where(profile, lambda stack: stack[-1] == "Mixed#count") > 0.9 * count
    assert count_where(profile, lambda s: "Mixed#match" in s and "onig_" in str(s)) > 0.8 * match
    assert profile.count("Mixed#compress", "Zlib::Deflate.deflate", "deflate") > 0.8 * compress
    assert profile.count("Mixed#collect", "GC.start", "(garbage collection)") > 0.9 * collect
    # The GC that another thread runs is not this one's.
    assert profile.count("deflate", "(garbage collection)") == 0
    assert not [stack for stack in profile.stacks if "Object#spend" in stack and "main" in stack]


def test_gc_phases_are_under_the_code_that_allocates(tmp_path):
    script = """def litter = 2_000_000.times { "x" * 100 }
        kept = Array.new(100_000) { [] }
        litter
        10.times { GC.start }"""
    _, profile = record(tmp_path, RUBY, "-e", script)
    assert profile.count("Object#litter", "(garbage collection)", "(sweeping)") > 0, profile
    assert profile.count("GC.start", "(garbage collection)", "(marking)") > 0, profile


def test_templates_without_a_file_name_are_told_apart(tmp_path):
    script = SPIN + """["<% spin 50 %>", "<p><% spin 60 %></p>", "<% spin 50 %>"].each do |text|
        ERB.new(text).result
    end"""
    _, profile = record(tmp_path, RUBY, "-rerb", "-e", script)
    templates = {name for stack in profile.stacks if "Object#spin" in stack
                 for name in stack if name.endswith(">/(erb))")}
    assert len(templates) == 2, profile


def test_a_template_that_runs_in_a_method_keeps_its_file(tmp_path):
    (tmp_path / "app.rb").write_text(SPIN + """
def render(name)
  name =~ /erb/
  page = ERB.new("\\n" * 99 + "<% 1.times { spin 50 } %>")
  page.filename = name
  1.times { page.result(binding) }
end
%w[orders.erb users.erb].each { |name| render name }""")
    output = tmp_path / "app.pb.gz"
    record(tmp_path, RUBY, "-rerb", tmp_path / "app.rb", options=["-o", output])
    stacks = run(WICK, "report", output, "--format", "folded", "--lines").stdout
    assert set(re.findall(r"(\w+\.\w+):100\);Object#spin", stacks)) == {"orders.erb", "users.erb"}
    assert "app.rb:100" not in stacks and "block in render (app.rb" not in stacks, stacks


def test_methods_have_files_and_lines(tmp_path):
    output = tmp_path / "all.samples.json"
    record(tmp_path, RUBY, "-e", f"{SPIN}spin 100", options=["-o", output])
    document = json.loads(output.read_text())
    index = document["functions"].index(["Object#spin", "ruby", "-e", 2])
    lines = {line for _, function, line in document["stacks"] if function == index}
    assert 5 in lines and lines <= {2, 3, 4, 5, 6}


@pytest.mark.parametrize("jit", [[], ["--yjit"]], ids=["interpreter", "yjit"])
@pytest.mark.parametrize("workload", STRESS)
def test_survives_stress(tmp_path, workload, jit):
    if workload == "nogvl_compact" and run(RUBY, "-rfiddle", "-e", "", status=None).returncode:
        pytest.skip("this Ruby has no fiddle")
    _, profile = record(tmp_path, RUBY, *jit, WORKLOADS, workload, "0.4", options=["-i", "100us"])
    assert count_where(profile, lambda stack: "Workloads." in str(stack)) > 0, profile
    assert profile.share("[truncated]") + profile.share("[unknown]") < 0.1, profile


def test_the_program_behaves_the_same(tmp_path):
    plain = run(RUBY, SCRIPTS / "habits.rb", status=3)
    profiled, _ = preload(tmp_path, RUBY, SCRIPTS / "habits.rb", options="interval=100us", status=3)
    assert (profiled.stdout, profiled.stderr) == (plain.stdout, plain.stderr)
    assert "collected: true" in plain.stdout


def test_a_real_crash_still_gets_rubys_report(tmp_path):
    script = f"{SPIN}Process.setrlimit(:CORE, 0); spin 30; Process.kill(:SEGV, $$); sleep 5"
    result, profile = record(tmp_path, RUBY, "-e", script, status=None)
    assert result.returncode != 0 and "[BUG] Segmentation fault" in result.stderr
    assert profile.count("Object#spin") > 0


def test_follows_fork_and_exec(tmp_path):
    script = f"""{SPIN}
        def parent = spin(100)
        def child = spin(100)
        parent
        2.times.map {{ fork {{ child; exit! }} }}.each {{ |pid| Process.wait(pid) }}
        exec(RbConfig.ruby, "-e", ARGV[0])"""
    _, profile = record(tmp_path, RUBY, "-e", script, f"{SPIN}def later = spin(100); later")
    for name, spent in [("parent", 100), ("child", 200), ("later", 100)]:
        assert profile.count(f"Object#{name}", "Object#spin") == pytest.approx(spent, rel=0.25)


def test_a_deep_stack_reaches_its_root(tmp_path):
    script = f"{SPIN}def down(n) = n == 0 ? spin(100) : [n].each {{ down(n - 1) }}; down(600)"
    _, profile = record(tmp_path, RUBY, "-e", script)
    assert profile.count("<main>", "Object#down", "Object#spin") > 70, profile


def test_more_methods_than_the_frame_table_holds(tmp_path):
    script = f"""{SPIN}
        GC.disable
        40.times do
          k = Class.new
          k.class_eval(Array.new(1000) {{ |i| "def m#{{i}} = m#{{i + 1}}\\n" }}.join)
          k.class_eval("def m1000 = spin(10)")
          k.new.m0
        end"""
    _, profile = record(tmp_path, RUBY, "-e", script)
    assert profile.count("#<Class>#m0", "#<Class>#m1000") > 300


def test_time_outside_ruby_code_is_counted(tmp_path):
    """One start is so brief that it may be over before a busy worker has opened its perf event."""
    starts = f"for i in $(seq 10); do {RUBY} --disable-gems -e ''; done"
    _, profile = record(tmp_path, "sh", "-c", starts, options=["-i", "100us"])
    assert profile.count("ruby_init") + profile.count("ruby_options") > 0, profile


def test_wall_time_shows_where_threads_wait(tmp_path):
    script = """def nap = sleep(0.9)
        def watch = IO.select(nil, nil, nil, 0.9)
        thread = Thread.new { watch }; nap; thread.join"""
    _, profile = record(tmp_path, RUBY, "-e", script, options=["-e", "wall"])
    assert profile.count("Object#nap", "Kernel#sleep") > 750, profile
    assert profile.count("Object#watch", "IO.select") > 750, profile


def test_threads_have_their_whole_names(tmp_path):
    names = ["worker-of-pool-1", "worker-of-pool-2", "線" * 80]
    script = f"""{SPIN}
        sleeper = Thread.new {{ Thread.current.name = "a-thread-that-only-sleeps"; sleep }}
        Thread.pass until sleeper.stop?
        ARGV.each {{ |name| Thread.new {{ Thread.current.name = name; spin 80 }}.join }}"""
    _, profile = record(tmp_path, RUBY, "-e", script, *names, options=["--threads", "-e", "wall"])
    for name in names:
        assert profile.count(name, "Object#spin") > 40, profile
    assert profile.count("a-thread-that-only-sleeps", "Kernel#sleep") > 150, profile


def test_whole_names_are_stored_only_when_asked_for(tmp_path):
    saved = tmp_path / "a.pb.gz"
    script = f"""{SPIN}
        Thread.new {{ Thread.current.name = "request for /users/" + 7.to_s; spin 80 }}.join"""
    record(tmp_path, RUBY, "-e", script, options=["-o", saved])
    stored = gzip.decompress(saved.read_bytes())
    assert b"request for /us" in stored and b"/users/7" not in stored
    assert "spin" in run(WICK, "report", saved, "--thread", "request for /users/7").stdout
    run(WICK, "report", saved, "--thread", "request for /users/8", status=2)


def test_mn_threads_do_not_crash_during_our_slower_exit(tmp_path):
    """Ruby 4.0 has such a thread by itself in most runs. The extension makes sure of one."""
    if run(RUBY, "-e", "print RUBY_VERSION").stdout < "4":
        pytest.skip("needs Ruby 4.0; see make test-ruby")
    extension = compile_program(tmp_path, "ruby/late_fault.c", "-shared", "-fPIC",
                                name="late_fault.so")
    command = [RUBY, "-r", extension, WORKLOADS, "spawn_threads", "0.1"]
    result, _ = preload(tmp_path, *command, env={"RUBY_MN_THREADS": "1"})
    assert result.stderr == ""


def test_a_waiting_ractor_is_noted_while_no_other_thread_sleeps(tmp_path):
    if run(RUBY, "-e", "print RUBY_VERSION").stdout < "3.3":
        pytest.skip("needs Ruby 3.3; see make test-ruby")
    code = SPIN + "Ractor.new { sleep }; spin(200); exit!(0)"
    result = run(WICK, "record", "-e", "wall", "-o", tmp_path / "out.pb.gz", "--", RUBY,
                 "--disable-gems", "-e", code)
    assert "Waiting threads of Ractors" in result.stderr


def test_objects_are_counted_and_ractors_unharmed(tmp_path):
    code = ("def churn = 2_000_000.times { Object.new }; churn; Warning[:experimental] = false\n"
            "ractors = Array.new(4) { Ractor.new { 100_000.times { Object.new } } }\n"
            "ractors.each { _1.respond_to?(:take) ? _1.take : _1.value }")
    recording = Recording(tmp_path, RUBY, "--disable-gems", "-e", code, options=["-e", "alloc"])
    assert recording.totals("alloc_objects")["Object#churn"] == pytest.approx(2e6, rel=0.03)


@pytest.mark.parametrize("kind", ["Ractor", "Class.new(Ractor)"])
def test_a_ractor_may_start_before_its_parent_allocates_again(tmp_path, kind):
    code = f"Warning[:experimental] = false; {kind}.new {{ 1 }}; sleep 0.2; puts :ok"
    result = run(WICK, "record", "-e", "alloc", "-o", tmp_path / "a.pb.gz", RUBY, "--disable-gems",
                 "-e", code)
    assert result.stdout == "ok\n"


def test_the_gvl_and_a_mutex_are_locks_and_a_queue_is_not(tmp_path):
    script = """
        def crunch = (stop = Time.now + 0.5; nil while Time.now < stop)
        def contend(lock) = lock.synchronize { nil }
        def take_job = Queue.new.pop
        2.times { Thread.new { take_job } }
        lock = Mutex.new.lock
        2.times { Thread.new { contend(lock) } }
        require "monitor"
        def queue_up(monitor) = monitor.enter
        monitor = Monitor.new.tap(&:enter)
        2.times { Thread.new { queue_up(monitor) } }
        sleep 0.3
        Array.new(2) { Thread.new { crunch } }.each(&:join)
        exit! 0 # or Ruby wakes the others to end them, and they wait for the GVL"""
    _, profile = record(tmp_path, RUBY, "-e", script, options=["-e", "lock"])
    assert profile.count("Object#crunch") > 50 and profile.count("Object#contend") > 300, profile
    assert profile.count("Object#take_job") == 0 and profile.count("Object#queue_up") > 300, profile


def test_the_main_thread_waits_for_a_lock_only_in_a_mutex(tmp_path):
    """Before 3.3 it sleeps in ppoll, whatever it waits for."""
    script = """
        def later = Thread.new { Thread.pass until Thread.main.stop?; sleep 0.3; yield }
        def contend(lock) = lock.lock
        def await_input(reader) = reader.getc
        def take_job(jobs) = jobs.pop
        def await_child = system("sleep 0.3")
        def pause = IO.select(nil, nil, nil, 0.3)
        lock, jobs, (reader, writer) = Mutex.new, Queue.new, IO.pipe
        Thread.new { lock.synchronize { later {}.join } }
        Thread.pass until lock.locked?
        contend(lock)
        later { writer.putc 1 } && await_input(reader)
        later { jobs << 1 } && take_job(jobs)
        await_child
        pause if RUBY_VERSION < "3.3" """
    _, profile = record(tmp_path, RUBY, "--disable-gems", "-e", script, options=["-e", "lock"])
    assert profile.count("Object#contend") > 150, profile
    assert all(profile.count(f"Object#{name}") < 150
               for name in ["await_input", "take_job", "await_child", "pause"]), profile


def test_sleeping_and_closing_a_childs_pipe_are_no_locks(tmp_path):
    script = """
        def nap = Kernel.sleep(0.3)
        def run = Kernel.system("sleep 0.3")
        def finish = IO.popen("sleep 0.3").close
        def contend(lock) = lock.synchronize {}
        lock = Mutex.new.lock
        waiter = Thread.new { contend(lock) }
        Thread.new { nap; run; finish }.join
        lock.unlock
        waiter.join"""
    _, profile = record(tmp_path, RUBY, "--disable-gems", "-e", script, options=["-e", "lock"])
    assert profile.count("Object#contend") > 300, profile
    assert all(profile.count(f"Object#{name}") < 150 for name in ["nap", "run", "finish"]), profile


def test_taking_a_mutex_back_after_a_signal_is_a_lock(tmp_path):
    script = """
        def retake(changed, lock) = lock.synchronize { changed.wait(lock) }
        def await_change(changed, lock) = lock.synchronize { changed.wait(lock) }
        def settle(threads) = (Thread.pass until threads.all?(&:stop?))
        changed, lock = ConditionVariable.new, Mutex.new
        settle Array.new(2) { Thread.new { await_change(ConditionVariable.new, Mutex.new) } }
        settle threads = Array.new(3) { Thread.new { retake(changed, lock) } }
        lock.lock
        changed.broadcast
        settle threads
        sleep 1
        exit! 0"""
    _, profile = record(tmp_path, RUBY, "-e", script, options=["-e", "lock"])
    assert profile.count("Object#retake") > 1000 > profile.count("Object#await_change"), profile
