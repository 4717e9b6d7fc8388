# frozen_string_literal: true

# Two cases, of which one spends PERCENT of its usual time in checksum.
require "benchmark/ips"

# Then a round takes 50 ns of CPU time, so that the machine's speed and load change no figure.
TIMED = ENV.key?("CPU_CLOCK")

def cpu_us = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :float_microsecond)

def checksum(rounds)
  if TIMED
    last = cpu_us + (rounds * 0.05)
    nil while cpu_us < last
  else
    rounds -= 1 while rounds.positive?
  end
end

Benchmark::Timing.define_singleton_method(:now) { cpu_us } if TIMED

percent = Integer(ENV.fetch("PERCENT"))
Benchmark.ips(time: 0.1, warmup: 0.02) do |cases|
  cases.report("load with a name that is long") { checksum(10 * percent) }
  cases.report("steady") { checksum(1000) }
end
