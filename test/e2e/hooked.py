"""What the tests of allocations and locks share."""
import json

from harness import WICK, run

ALL_EVENTS = ["-e", "alloc", "-e", "live", "-e", "lock"]
UNTRACKED = ["[untracked]", "[allocator's free lists]", "[runtime's heap]", "[stacks]",
             "[static data]", "[wick's tables]"]


class Recording:
    """Records a command that prints the name and the true value of each of its sites."""

    def __init__(self, directory, *command, options=ALL_EVENTS, before=(), **run_options):
        self.path = directory / "hooked.pb.gz"
        self.result = run(*before, WICK, "record", "-o", self.path, *options, "--", *command,
                          **run_options)
        self.truth = {name: int(value)
                      for name, value in map(str.split, self.result.stdout.splitlines())}

    def totals(self, value, column="total"):
        return totals(self.path, value, column)


def report(path, value):
    result = run(WICK, "report", path, "--value", value, "--format", "json", status=None)
    assert result.returncode == 0 or "no samples" in result.stderr, result.stderr
    return json.loads(result.stdout) if result.stdout else {"functions": []}


def totals(path, value, column="total"):
    """By function, without what is [untracked]."""
    return {row["name"]: row[column] for row in report(path, value)["functions"]
            if row["name"] not in UNTRACKED}
