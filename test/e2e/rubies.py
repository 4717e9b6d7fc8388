"""The Ruby under test: Debian's, or the one that WICK_RUBY names."""
import os

from harness import BUILD, PROGRAMS

RUBY = os.environ.get("WICK_RUBY", "ruby")
SCRIPTS = PROGRAMS / "ruby"
WORKLOADS = SCRIPTS / "workloads.rb"
WITH_GEM = (RUBY, "-w", "-I", BUILD / "gem/lib")

SPIN = """
def spin(ms)
  clock = Process::CLOCK_THREAD_CPUTIME_ID
  stop = Process.clock_gettime(clock, :millisecond) + ms
  20_000.times { nil } while Process.clock_gettime(clock, :millisecond) < stop
end
"""
