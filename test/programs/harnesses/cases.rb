# frozen_string_literal: true

# Two cases, of which one spends PERCENT of its usual time in checksum.
require "benchmark/ips"

def checksum(rounds)
  rounds -= 1 while rounds.positive?
end

percent = Integer(ENV.fetch("PERCENT"))
Benchmark.ips(time: 0.1, warmup: 0.02) do |cases|
  cases.report("load with a name that is long") { checksum(10 * percent) }
  cases.report("steady") { checksum(1000) }
end
