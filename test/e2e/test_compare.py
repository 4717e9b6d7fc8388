"""`wick compare` and the CI action's script, on real programs."""
import contextlib
import http.server
import json
import os
import pty
import re
import shutil
import signal
import threading
import time

import pytest
from harness import (CHECKED_WICK, LIBWICK, PROGRAMS, ROOT, WICK, compile_program, run, running,
                     start)
from services import needs_perf

WIDE = ["--fail-above", "50%"]  # beyond any machine's noise
# Leaves out the control run. That would refuse timed_work.c, which runs for a set CPU time, and on
# a busy machine a brief command. It also adds runs, if a command happens to take 10 ms.
UNTESTED = "--totals"


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("work"), "timed_work.c")


def compare(directory, *arguments, wick=WICK, **options):
    (directory / "100%t").mkdir(exist_ok=True)
    result = run(wick, "compare", *arguments, cwd=directory, env={"TMPDIR": directory / "100%t"},
                 **options)
    assert not os.listdir(directory / "100%t")
    return result


def test_a_regression_is_named_with_its_line_and_path(work, tmp_path):
    shutil.copy(work, tmp_path / "new")
    result = compare(tmp_path, f"{work} 20", "./new 80", "--runs", 7, *WIDE, "-o", "d.md",
                     "--keep", "runs", UNTESTED, status=1)
    assert result.stdout.startswith("Regression: checksum grew")
    assert "own output" not in result.stdout + result.stderr
    assert re.fullmatch(r"wick: warming up\n(wick: run \d of 7: base .* ms, head .* ms\n){7}",
                        result.stderr)
    lines = (PROGRAMS / "timed_work.c").read_text().splitlines()
    hot_line = next(i for i, line in enumerate(lines, 1) if "the hot line" in line)
    markdown = (tmp_path / "d.md").read_text()
    assert re.search(rf"\| `checksum` .* to .*regressed.* `timed_work.c:{hot_line}` \|", markdown)
    assert re.search(r"- `new` → .*`main` → `checksum`", markdown)

    base, head = (sorted(tmp_path.glob(f"runs/{side}-*")) for side in ("base", "head"))
    again = run(WICK, "diff", *WIDE, *base, "--vs", *head, status=1)
    assert again.stdout.splitlines()[0] == result.stdout.splitlines()[0]
    assert "already holds" in compare(tmp_path, ":", ":", "--keep", "runs", status=2).stderr


def test_a_gain_in_one_caller_of_an_inlined_helper_hides_no_loss_in_another(tmp_path):
    program = compile_program(tmp_path, "shared_helper.c")
    result = compare(tmp_path, f"{program} 20 80", f"{program} 80 20", "--runs", 7, *WIDE, status=1)
    assert result.stdout.startswith("Regression: parse grew")


def test_without_runs_it_stops_when_the_answer_is_clear(work, tmp_path):
    result = compare(tmp_path, f"{work} 20", f"{work} 20", "--fail-above", "100%", "-q",
                     "--format", "json", UNTESTED)
    assert 8 <= json.loads(result.stdout)["base"]["runs"] < 30 and result.stderr == ""


def test_or_when_the_budget_ends(tmp_path):
    result = compare(tmp_path, ":", ":", "--budget", "1ms", "--format", "json", UNTESTED,
                     status=None)
    assert json.loads(result.stdout)["head"]["runs"] == 3


def test_the_sides_take_turns_after_a_warm_up(tmp_path):
    compare(tmp_path, "cat >>log; printf b >>log", "printf h >>log", "--runs", 4, "--warmup", 2,
            UNTESTED, wick=CHECKED_WICK, input="not for the commands", status=None)
    assert (tmp_path / "log").read_text() == "bhbh" + "bh" + "hb" + "bh" + "hb"


def test_sampling_options_reach_the_runs(tmp_path):
    program = compile_program(tmp_path, "timed_work.c", "-DWITH_WICK", f"-I{ROOT}/include", LIBWICK)
    compare(tmp_path, f"{program} 10", f"{program} 60", "--paused", "--engine", "timer", "-i",
            "2ms", "--runs", 3, "--fail-above", "100%", "--keep", ".", UNTESTED)
    kept = json.loads(run(WICK, "report", tmp_path / "head-003.pb.gz", "--format", "json").stdout)
    assert (kept["engine"], kept["interval"]) == ("timer", 2000000)
    assert "checksum" not in [row["name"] for row in kept["functions"]]


@needs_perf
def test_events_can_be_compared(work, tmp_path):
    result = compare(tmp_path, f"{work} 1", f"{work} 1", "-e", "page-faults", "--runs", 3,
                     "--fail-above", "500%", "--format", "json", UNTESTED)
    assert json.loads(result.stdout)["unit"] == "events"


def test_a_run_that_is_cut_short_gives_no_verdict(work, tmp_path):
    result = compare(tmp_path, f"{work} 200", f"{work} 400", "-d", "100ms", status=2)
    assert "ran past --duration" in result.stderr and result.stdout == ""
    followed = f"{work} 20 &"
    compare(tmp_path, followed, followed, "-d", "60s", "--runs", 3, "--fail-above", "500%",
            "--warmup", 0, UNTESTED)


def test_a_paused_run_that_never_starts_is_explained(tmp_path):
    assert "must call wick_start" in compare(tmp_path, ":", ":", "--paused", status=2).stderr


@pytest.mark.parametrize("base, head, message", [
    ("echo the cause; exit 1", ":", r"the cause\n.*base command failed.*status 1"),
    (":", "no-such-command", r"not found\n.*head command failed.*status 127"),
    (":", "kill -KILL $$", "signal 9"),
    (":", "echo >>n; test $(wc -l <n) -lt 4", "head command failed"),
])
def test_a_failing_command_is_an_error(tmp_path, base, head, message):
    result = compare(tmp_path, base, head, "--runs", 5, "-o", "d.md", wick=CHECKED_WICK, status=2)
    assert re.search(message, result.stderr) and result.stdout == ""
    assert not (tmp_path / "d.md").exists()


@pytest.mark.parametrize("options", [["third"], ["--runs", 0], ["-o", "d.png"], ["-i", "1ns"]])
def test_usage_errors_come_before_any_run(tmp_path, options):
    compare(tmp_path, "touch ran", "touch ran", *options, wick=CHECKED_WICK, status=2)
    assert not (tmp_path / "ran").exists()


def test_a_signal_ends_the_run_and_leaves_nothing(tmp_path):
    command = "echo $$ >new; mv new pid; exec sleep 60"
    with start(WICK, "compare", command, ":", cwd=tmp_path, env={"TMPDIR": tmp_path}) as process:
        while not (tmp_path / "pid").exists() and process.poll() is None:
            time.sleep(0.01)
        process.terminate()
        assert process.wait(30) == -signal.SIGTERM
    assert os.listdir(tmp_path) == ["pid"]
    assert not os.path.exists(f"/proc/{int((tmp_path / 'pid').read_text())}")


def test_a_terminal_gets_a_bar(tmp_path):
    screen, terminal = pty.openpty()
    run(WICK, "compare", ":", ":", "--runs", 2, UNTESTED, stderr=terminal, env={"TERM": "xterm"},
        status=None)
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as stream, contextlib.suppress(OSError):
        while chunk := stream.read(4096):
            shown += chunk
    assert b"[##########----------] run 1 of 2" in shown
    assert b"\n" not in shown and shown.endswith(b"\r\x1b[K")


def action(directory, base, head, status, job=(), **inputs):
    """Returns the job summary and the step's outputs."""
    files = {name: directory / name for name in ["GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT"]}
    inputs = {"WICK": WICK, "BASE": base, "HEAD": head, **inputs}
    env = {"RUNNER_TEMP": directory, **files, **dict(job),
           **{f"WICK_INPUT_{name}": value for name, value in inputs.items()}}
    run(ROOT / "tools/action/compare.sh", env=env, status=status, cwd=directory)
    summary, outputs = (path.read_text() for path in files.values())
    return summary, dict(line.split("=", 1) for line in outputs.splitlines())


def test_the_action_fails_on_a_regression(work, tmp_path):
    summary, outputs = action(tmp_path, f"'{work}' 20", f'"{work}" 80', 1, RUNS=7, FAIL_ABOVE="50%",
                              OPTIONS="--warmup 0\n--hide 'no such .*'")
    assert summary.startswith("### Regression: `checksum`") and outputs["verdict"] == "regression"
    assert sorted(os.listdir(outputs["results"])) == ["diff.bencher.json", "diff.html",
                                                      "diff.json", "diff.md"]


def test_the_action_passes_a_faster_head(work, tmp_path):
    _, outputs = action(tmp_path, f"{work} 40", ":", 0, RUNS=3, FAIL_ABOVE="50%",
                        OPTIONS=UNTESTED)
    assert outputs["verdict"] == "pass"


@pytest.mark.parametrize("strict, status", [("false", 0), ("true", 3)])
def test_the_action_fails_on_noise_only_if_asked(tmp_path, strict, status):
    _, outputs = action(tmp_path, ":", ":", status, RUNS=1, FAIL_ON_NOISE=strict, OPTIONS=UNTESTED)
    assert outputs["verdict"] == "too-noisy"


def test_the_action_leaves_the_job_its_variables(tmp_path):
    job = dict.fromkeys(["RUNS", "OPTIONS", "status", "results", "ending"], "the job's")
    action(tmp_path, ":", "env >seen", 0, job, RUNS=1, OPTIONS=UNTESTED)
    seen = (tmp_path / "seen").read_text()
    assert "WICK_INPUT" not in seen and seen.count("=the job's\n") == len(job)


def test_the_action_fails_with_its_command(tmp_path):
    summary, outputs = action(tmp_path, ":", "false", 2)
    assert "No verdict" in summary and outputs == {"verdict": "error"}


def test_a_command_that_leaves_its_work_running_gets_no_verdict(tmp_path):
    result = run(WICK, "compare", "--runs", "6", "sleep 0.1", "sleep 2 & sleep 0.1", status=2,
                 cwd=tmp_path)
    assert "left processes behind" in result.stderr


def report_of(directory, base, head, *options, status):
    """Of seven runs, the verdict leaves out the highest and the lowest."""
    return json.loads(compare(directory, base, head, "--runs", 7, "--warmup", 0, "--format", "json",
                              *options, status=status).stdout)


@pytest.mark.parametrize("options", [[], ["--together"]])
def test_a_new_sleep_is_a_regression(work, tmp_path, options):
    report = report_of(tmp_path, f"{work} 20; sleep 0", f"{work} 20; sleep 0.25", *WIDE, *options,
                       status=1)
    assert report["headline"].startswith("Regression: elapsed time grew")
    assert 0.2e9 < report["elapsed"]["change"] < 0.35e9


def test_waiting_for_a_cpu_is_none(work, tmp_path):
    first, last = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
    with running("taskset", "-c", last, "sh", "-c",
                 "for i in 1 2 3; do yes >/dev/null & done; wait"):
        report = report_of(tmp_path, f"taskset -c {first} {work} 30",
                           f"taskset -c {last} {work} 30",
                           *WIDE, UNTESTED, status=0)
    assert report["elapsed"]["finding"] != "regressed"


def test_peak_memory_is_shown(tmp_path):
    base, head = (f"dd if=/dev/zero of=/dev/null count=1 bs={size}" for size in ("1M", "51M"))
    memory = report_of(tmp_path, base, head, UNTESTED, status=None)["peak_memory"]
    assert 40e6 < memory["change"] < 60e6 and memory["finding"] == "grew"


def test_together_runs_both_at_once_on_one_cpu(tmp_path):
    def meet(own, other):
        return (f"nproc >>cpus; grep Cpus_allowed: /proc/self/status >>{own}; "
                f"until [ -s {other} ]; do sleep 0.01; done")

    compare(tmp_path, meet("b", "h"), meet("h", "b"), "--together", "--runs", 2, UNTESTED,
            status=None)
    assert set((tmp_path / "cpus").read_text().split()) == {"1"}
    assert (tmp_path / "b").read_text() == (tmp_path / "h").read_text()


@pytest.mark.parametrize("command", ["sleep 0.2", "cd . && sleep 0.2; :"])
def test_our_shell_has_no_wall_time(tmp_path, command):
    report = report_of(tmp_path, command, command, "-e", "wall", "--runs", 1, "--keep", ".",
                       UNTESTED, status=3)
    kept = json.loads(run(WICK, "report", tmp_path / "base-001.pb.gz", "--format", "json").stdout)
    assert 0.17e9 < report["total"]["base"] < kept["duration_ns"] + 0.1e9


def test_fakeroot_leaves_nothing_behind(work, tmp_path):
    report_of(tmp_path, f"fakeroot {work} 5", f"fakeroot {work} 5", "--fail-above", "500%",
              UNTESTED, status=0)


def test_too_much_noise_suggests_together(tmp_path):
    assert "--together" in compare(tmp_path, ":", ":", "--runs", 1, UNTESTED, status=3).stdout


def test_a_gain_in_one_instance_of_a_template_hides_no_loss_in_another(tmp_path):
    base, head = (compile_program(tmp_path, "instances.cc", f"-DFIRST={first}", name=f"p{first}")
                  for first in (10, 30))
    assert "spin<1>" in report_of(tmp_path, base, head, *WIDE, status=1)["headline"]


class PullRequest(http.server.BaseHTTPRequestHandler):
    """Stands in for GitHub's API of issue comments."""

    def answer(self, status, value):
        self.send_response(status if self.headers["Authorization"] == "Bearer secret" else 403)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def sent_body(self):
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))["body"]

    def do_GET(self):
        page = int(re.fullmatch(r"/repos/o/r/issues/7/comments\?per_page=100&page=(\d+)",
                                self.path)[1])
        comments = [{"id": id, "body": body} for id, body in enumerate(self.server.bodies)]
        self.answer(200, comments[100 * (page - 1):100 * page])

    def do_POST(self):
        assert self.path == "/repos/o/r/issues/7/comments"
        self.server.bodies.append(self.sent_body())
        self.answer(201, {})

    def do_PATCH(self):
        id = int(re.fullmatch(r"/repos/o/r/issues/comments/(\d+)", self.path)[1])
        self.server.bodies[id] = self.sent_body()
        self.answer(200, {})


def test_the_action_keeps_one_comment_up_to_date(tmp_path):
    def comment(text, **changes):
        (tmp_path / "diff.md").write_text(text)
        return run(ROOT / "tools/action/comment.sh", env={
            "GITHUB_API_URL": f"http://127.0.0.1:{server.server_port}", "no_proxy": "*",
            "GITHUB_REPOSITORY": "o/r", "PULL_REQUEST": 7, "TOKEN": "secret", "RESULTS": tmp_path,
            **changes}).stdout

    with http.server.HTTPServer(("127.0.0.1", 0), PullRequest) as server:
        server.bodies = ["a person's"] * 130
        threading.Thread(target=server.serve_forever, daemon=True).start()
        comment("first")
        comment('"second" $(x)\n')
        comment("long line\n" * 9000, NAME="other -->")
        assert "::warning" in comment("refused", TOKEN="a fork's")
        server.shutdown()
    ours, other = server.bodies[130:]
    assert ours.endswith('-->\n"second" $(x)\n')
    assert other.count("-->") == 1 and len(other) < 65536 and other.endswith("long line")
