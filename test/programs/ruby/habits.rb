# frozen_string_literal: true

# Things that a profiler could change. It prints the same with and without one.
require "timeout"

def spin(seconds)
  stop = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + seconds
  nil while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < stop
end

def overflow = [1].each { overflow }

base = Class.new
50.times { Class.new(base) { def work = spin(0.002) }.new.work }
4.times { GC.start }
puts "sampled classes are collected: #{base.subclasses.size < 10}"

begin
  overflow
rescue SystemStackError => e
  puts e.class
end

timeouts = 20.times.count do
  Timeout.timeout(0.002) { loop { Class.new { def work = spin(0.0002) }.new.work } }
rescue Timeout::Error
  true
end
puts "timeouts: #{timeouts}"

%w[PROF URG ALRM].each do |name|
  received = Queue.new
  trap(name) { received << name }
  spin(0.01)
  Process.kill(name, Process.pid)
  puts "#{received.pop} and #{received.size} more"
end

GC.disable
spin(0.01)
puts "GC stays off: #{GC.enable}"
puts "threads: #{Thread.list.count { |thread| thread.name != "Timeout" }}"
puts "Wick: #{defined?(Wick).inspect}"
at_exit { spin(0.01) }
exit 3
