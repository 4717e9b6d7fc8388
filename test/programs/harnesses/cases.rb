# frozen_string_literal: true

# Two cases, of which one spends PERCENT of its usual time in checksum.
require "benchmark/ips"

def checksum(rounds)
  rounds -= 1 while rounds.positive?
end

# With CPU_CLOCK, a busy machine does not change the figures.
if ENV["CPU_CLOCK"]
  Benchmark::Timing.define_singleton_method(:now) do
    Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :float_microsecond)
  end
end

percent = Integer(ENV.fetch("PERCENT"))
Benchmark.ips(time: 0.1, warmup: 0.02) do |cases|
  cases.report("load with a name that is long") { checksum(10 * percent) }
  cases.report("steady") { checksum(1000) }
end
