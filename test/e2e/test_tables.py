"""Each language and each hooked event is named in its row and at its source, and nowhere else."""
import re

from harness import ROOT


def naming(pattern, *sources):
    """The files that hold the pattern, but for those whose paths start with one of sources."""
    paths = [path for folder in ("src", "tools/wick") for path in (ROOT / folder).rglob("*")
             if path.suffix in (".c", ".h", ".js") and re.search(pattern, path.read_text())]
    return [name for path in paths if not (name := str(path.relative_to(ROOT))).startswith(sources)]


def rows(table, start, field):
    """The first words of the rows that have the field."""
    parts = re.split(r"(?m)^(?=[A-Z]+\()", (ROOT / "src/common" / table).read_text())
    found = [re.match(r"\w+\((\w+)", row)[1] for row in parts
             if row.startswith(start) and field in row]
    assert found
    return "|".join(found)


def test_only_agents_and_readers_name_a_language():
    kinds = rows("languages.def", "KIND", ".runtime_files")
    assert not naming(rf"(FUNCTION_|Kind\.)({kinds})\b", "src/host/", "src/import/formats/",
                      "src/common/frame_kinds.h", "src/symbolize/dotnet/")


def test_only_the_library_names_a_hooked_event():
    events = rows("events.def", "EVENT", ".is_hooked")
    assert not naming(rf"EVENT_({events})\b", "src/host/", "src/common/events.h")
