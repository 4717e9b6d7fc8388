"""Each command of docs/guide.md prints the lines that the guide shows, apart from their figures."""
import os
import re
import shlex
import shutil
import subprocess

import pytest

from harness import ROOT, WICK, run

GUIDE = (ROOT / "docs/guide.md").read_text()
EXAMPLES = re.findall(r"```console\n\$ (.*?)\n(.*?)```", GUIDE, re.DOTALL)
STATUSES = {"--timeout": 124, "compare": 1}


def shape(line):
    """A line without its padding, its figures and their units. A place in a file is kept."""
    return " ".join(re.sub(r"(?<![:\d])[-+]?\d[\d.,]*( [mu]?s\b| [kMG]?B\b)?", "#", line).split())


def test_the_guide_has_a_command_for_each_question():
    assert all("```console\n$ wick " in section for section in GUIDE.split("\n## ")[1:])


@pytest.mark.parametrize("command, shown", EXAMPLES, ids=[command for command, _ in EXAMPLES])
def test_a_command_prints_what_the_guide_shows(tmp_path, command, shown):
    shutil.copytree(ROOT / "examples/guide", tmp_path, dirs_exist_ok=True)
    words = shlex.split(command)
    result = run(*words, status=sum(STATUSES.get(word, 0) for word in words), cwd=tmp_path,
                 stderr=subprocess.STDOUT,
                 env={"PATH": f"{WICK.parent}:/usr/bin:{os.environ['PATH']}"})
    printed = set(map(shape, result.stdout.splitlines()))
    missing = [line for line in shown.splitlines() if line != "..." and shape(line) not in printed]
    assert not missing, result.stdout
