"""Runs `wick report` on profiles that a test supplies."""
import json

from harness import CHECKED_WICK, ROOT, run

# test/unit/stored_test.c lists what it holds.
SHOP = ROOT / "test/stored/version1.pb.gz"


def report(*arguments, **options):
    return run(CHECKED_WICK, "report", *arguments, **options).stdout


def refusal(*arguments, wick=CHECKED_WICK, **options):
    """The message with which the command fails."""
    return run(wick, "report", *arguments, status=2, **options).stderr


def summary(*arguments, **options):
    return json.loads(report(*arguments, "--format", "json", **options))


def functions(*arguments, **options):
    """A map from names to (self, total)."""
    rows = summary(*arguments, **options)["functions"]
    return {row["name"]: (row["self"], row["total"]) for row in rows}


def saved(directory, content, name="profile"):
    path = directory / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
