"""What the tests of allocations and locks share."""
import json

from harness import WICK, run

ALL_EVENTS = ["-e", "alloc", "-e", "live", "-e", "lock"]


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


def totals(path, value, column="total"):
    """By function."""
    result = run(WICK, "report", path, "--value", value, "--format", "json", status=None)
    assert result.returncode == 0 or "no samples" in result.stderr, result.stderr
    rows = json.loads(result.stdout)["functions"] if result.stdout else []
    return {row["name"]: row[column] for row in rows}
