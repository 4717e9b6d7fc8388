# frozen_string_literal: true

# Spends CPU time in known places, and prints the milliseconds of each.
require "zlib"

def cpu_ms = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :millisecond)

def spend(milliseconds)
  start = cpu_ms
  yield while cpu_ms - start < milliseconds
  cpu_ms - start
end

# Each method is one kind of work.
class Mixed
  TEXT = "#{"ab" * 2000}c".freeze
  # Few letters make a long search and a short result, so little time goes to Ruby's buffers.
  BYTES = Random.new(1).bytes(8000).unpack1("b*")

  def count
    i = 0
    i += 1 while i < 100_000
  end

  def match = TEXT.match?(/(a|b)*d|c$/) && TEXT.scan(/[bc]{2}/)
  def compress = Zlib::Deflate.deflate(BYTES)
  def collect = GC.start
end

mixed = Mixed.new
thread = Thread.new { spend(300) { mixed.compress } }
puts spend(300) { mixed.count }
puts spend(200) { mixed.match }
puts Fiber.new { spend(200) { mixed.collect } }.resume
puts thread.value
