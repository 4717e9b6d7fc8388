"""Each way to install wick gives a copy that works outside the checkout."""
import os
import re
import shutil

import pytest
from harness import BUILD, BURN, ROOT, WICK, Folded, run

MAKE = ["make", "-sj2"]
JAVA = "public class Spin { public static void main(String[] a) { long n = 0; " \
       "for (int i = 0; i < 3000000; i++) n += Integer.toString(i).length(); } }"
OWN_BUILD = {"MAKEFLAGS": "", "WICK_BUILD": ""}


def by_make_install(folder):
    run(*MAKE, "-C", ROOT, f"BUILD={BUILD}", "install", f"DESTDIR={folder}/stage", "PREFIX=/opt/w",
        env=OWN_BUILD)
    return (folder / "stage/opt/w").rename(folder / "moved")


def by_package(folder):
    run(*MAKE, "-C", ROOT, f"BUILD={BUILD}", "deb", env=OWN_BUILD)
    package, = BUILD.glob("wick_*.deb")
    assert "libdw1" in run("dpkg-deb", "--field", package, "Depends").stdout
    run("dpkg-deb", "--extract", package, folder / "root")
    return folder / "root/usr"


def by_clone_and_clang(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    run("git", "clone", "-q", f"file://{ROOT}", folder / "clone")
    run(*MAKE, "-C", folder / "clone", "CC=clang", "WERROR=1", "CFLAGS=-O1", "install", "dist",
        f"PREFIX={folder}/prefix", env=OWN_BUILD, timeout=500)
    archive, = (folder / "clone/build").glob("wick-*.tar.gz")
    assert "/include/wick.h" in run("tar", "tf", archive).stdout
    shutil.rmtree(folder / "clone")
    return folder / "prefix"


@pytest.mark.timeout(600)
@pytest.mark.parametrize("install", [by_make_install, by_package,
                                     pytest.param(by_clone_and_clang, marks=pytest.mark.rebuilds)])
def test_an_installed_copy_profiles_native_java_and_ruby(tmp_path, install):
    prefix, output = install(tmp_path), tmp_path / "a.folded"

    def frames(*command):
        run(prefix / "bin/wick", "record", "-o", output, *command, cwd=tmp_path)
        return Folded(output).frames

    (tmp_path / "Spin.java").write_text(JAVA)
    assert "hot_main" in frames(BURN, "cpu:100")
    assert "Spin.main" in frames("java", "Spin.java")
    assert "Object#spin" in frames("ruby", "-e", "def spin = 2_000_000.times { _1.to_s }; spin")

    flags = run("pkg-config", "--cflags", "--libs", "wick",
                env={"PKG_CONFIG_PATH": next(prefix.glob("lib/**/pkgconfig"))}).stdout.split()
    (tmp_path / "a.c").write_text('#include <wick.h>\nint main(void) '
                                  '{ return wick_start("output=b.folded") || wick_stop(); }')
    run("cc", "a.c", *flags, cwd=tmp_path)
    run("./a.out", cwd=tmp_path, env={"LD_LIBRARY_PATH": prefix / "lib"})
    assert (tmp_path / "b.folded").exists()
    assert list((prefix / "share/man/man1").glob("wick.1*"))


def complete(*words):
    script = f""". {ROOT}/tools/packaging/wick.bash; COMP_WORDS=(wick "$@"); COMP_CWORD=$#
                 _wick wick; echo "${{COMPREPLY[@]}}" """
    path = f"{BUILD}/bin:{os.environ['PATH']}"
    return run("bash", "-c", script, "bash", *words, env={"PATH": path}).stdout.split()


@pytest.mark.parametrize("words,expected", [("rec", "record"), ("record --int", "--interval"),
                                            ("record --engine ti", "timer"), ("--v", "--version"),
                                            ("diff a --vs", "--vs"), ("record -- ls --", ""),
                                            ("record -- sha512s", "sha512sum")])
def test_bash_completion(words, expected):
    assert set(complete(*words.split())) == set(expected.split())


def test_manual_and_completion_have_every_command_and_option():
    run(*MAKE, "-C", ROOT, f"BUILD={BUILD}", BUILD / "wick.1", env=OWN_BUILD)
    manual = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", BUILD / "wick.1")
    assert manual.stderr == ""
    commands = re.search(r"(?s)Commands:\n(.*?)\n\n", run(WICK, "--help").stdout)[1]
    commands = [line.split()[0] for line in commands.splitlines()]
    assert "record" in commands and complete("") == commands
    for command in commands:
        text = run(WICK, command, "--help").stdout
        options = re.findall(r"(?m)^(?: {2,6}(?:-\w, )?|Usage: .* )(--[\w-]+)", text)
        assert complete(command, "--") == options
        words = re.sub(r"\s|Usage:|Options:", "", text)
        assert words in re.sub(r"\s", "", manual.stdout), command
