# frozen_string_literal: true

# Works or waits until its input closes, then says whether its arithmetic held.
def serve(rounds) = (1..rounds).sum { |i| Math.sqrt(i.to_s.to_i) }
def nap = sleep

$stdout.sync = true
sleeper = Thread.new { nap }
Thread.pass until sleeper.stop?
expected = serve(1000)
puts "ready"
case ARGV[0]
when "busy"
  reader = Thread.new { $stdin.read }
  (abort "wrong sum" if serve(1000) != expected) while reader.alive?
when "waiting"
  $stdin.each_line { puts serve(1_000_000).positive? }
else
  require ARGV[0]
end
puts "ok"
