# frozen_string_literal: true

require "minitest/autorun"
require "tempfile"
require "wick/stackprof"

# Work of a known size, and ways to read a result.
module Helpers
  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :microsecond)
  def cpu_ms = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :millisecond)

  def spin(milliseconds)
    stop = cpu_ms + milliseconds
    20_000.times { nil } while cpu_ms < stop
  end

  def microseconds_of
    start = now
    yield
    now - start
  end

  def frame(result, name) = result[:frames].values.find { |row| row[:name].end_with?(name) }
  def total(result, name) = frame(result, name)&.fetch(:total_samples) || 0

  def runs(list)
    list = list.dup
    found = []
    found << [list.shift(list.shift), list.shift] until list.empty?
    found
  end
end

# The modes that read a recording.
class TimedModesTest < Minitest::Test
  include Helpers

  def test_cpu_samples_are_intervals_of_every_threads_time
    result = StackProf.run(mode: :cpu, interval: 500) do
      Thread.new { spin(100) }.join
      spin(100)
      sleep 0.1
    end

    assert_in_delta 400, total(result, "#spin"), 60
    assert_equal(result[:samples], result[:frames].values.sum { |row| row[:samples] })
    assert_operator result[:missed_samples], :<, 60
    assert_equal "<cfunc>", frame(result, "StackProf.run")[:file]
    assert_empty result[:frames].values.map { |row| row[:name] }.grep(/Wick|libruby/)
  end

  def test_wall_timestamps_hold_across_whole_seconds
    before = now
    slept = nil
    result = StackProf.run(raw: true) { slept = microseconds_of { sleep 1.1 } }
    times = result[:raw_sample_timestamps]

    assert_in_delta slept / 1000, total(result, "#sleep"), 150
    assert_equal times.size, runs(result[:raw]).sum(&:last)
    assert_equal [before, *times, now].sort[1..-2], times
    assert_equal(times.each_cons(2).map { |a, b| b - a }, result[:raw_timestamp_deltas].drop(1))
    assert_in_delta slept, times.last - times.first, 150_000
  end

  def test_wall_follows_the_starting_thread
    result = StackProf.run { Thread.new { sleep 0.6 }.join }

    assert_operator total(result, "Thread#join"), :>, 450
    assert_nil frame(result, "#sleep")
  end

  def test_cycles_accumulate_without_the_time_between
    3.times do
      assert StackProf.start(mode: :cpu)
      refute StackProf.start
      spin(40)
      assert_nil StackProf.results
      assert StackProf.stop
      spin(40)
    end

    assert_in_delta 120, StackProf.results[:samples], 30
    assert_nil StackProf.results
  end

  def test_gc_has_frames_of_its_own_unless_ignored
    shown, ignored = [false, true].map do |ignore_gc|
      StackProf.run(mode: :cpu, ignore_gc:) { 20.times { GC.start } }
    end

    assert_equal shown[:gc_samples], total(shown, "(garbage collection)")
    assert_operator total(shown, "(marking)"), :>, shown[:samples] / 4
    assert_equal 0, ignored[:gc_samples]
    assert_operator total(ignored, "GC.start"), :>, ignored[:samples] / 2
  end

  def test_a_forked_child_stops_and_may_start_its_own
    result = StackProf.run(mode: :cpu) do
      child = fork do
        exit! 1 if StackProf.running? || StackProf.results
        exit! StackProf.run(mode: :cpu) { spin(50) }[:samples].between?(30, 70)
      end

      assert_predicate Process.wait2(child).last, :success?
    end

    assert_equal 0, total(result, "#spin")
  end

  def test_works_inside_a_signal_trap
    results = Queue.new
    trap("USR1") { results << StackProf.run(mode: :cpu) { spin(30) } }
    Process.kill("USR1", Process.pid)

    assert_operator results.pop[:samples], :>, 10
  end
end

# The modes that take each stack on the spot, and what all modes share.
class LoggedModesTest < Minitest::Test
  include Helpers

  DESCEND_LINE = __LINE__ + 1
  def descend(depth) = depth.zero? ? StackProf.sample : descend(depth - 1)

  def test_custom_counts_recursion_once_with_edges_and_lines
    result = StackProf.run(mode: :custom, raw: true) { 4.times { descend(2) } }
    id, row = result[:frames].find { |_, candidate| candidate[:name].end_with?("#descend") }

    assert_equal [__FILE__, DESCEND_LINE, 4, 0],
                 row.values_at(:file, :line, :total_samples, :samples)
    assert_equal({ DESCEND_LINE => [12, 0] }, row[:lines])
    assert_equal({ result[:frames].keys.first => 4, id => 8 }, row[:edges])
    assert_equal([[[id] * 3, 4]], runs(result[:raw]).map { |ids, n| [ids[-4..-2], n] })
    assert_equal DESCEND_LINE, result[:raw_lines][-3]
  end

  def test_object_mode_sees_every_nth_allocation_across_compaction
    result = StackProf.run(mode: :object, interval: 100) do
      Class.new { def make = 10_000.times { Object.new } }.new.make
      GC.compact
    end

    assert_in_delta 100, total(result, "#make"), 1
  end

  def test_without_aggregation_there_are_no_edges_or_lines
    result = StackProf.run(mode: :custom, aggregate: false, metadata: { a: 1 }) { descend(1) }

    assert_empty result[:frames].values.flat_map(&:keys) & %i[edges lines]
    assert_equal({ a: 1 }, result[:metadata])
    refute result.key?(:raw)
  end

  def test_out_takes_a_path_or_a_file
    Tempfile.create do |file|
      [file.path, file].each do |out|
        assert_equal file.path, StackProf.run(mode: :custom, out:) { descend(0) }.path
        assert_equal 1, Marshal.load(File.binread(file.path))[:samples] # rubocop:disable Security
      end
    end
  end

  def test_bad_options_and_exceptions_leave_it_stopped
    [{ mode: :other }, { interval: 0 }, { metadata: 1 }].each do |options|
      assert_raises(ArgumentError) { StackProf.start(**options) }
    end
    assert_raises(IOError) { StackProf.run(mode: :object) { raise IOError } }

    refute StackProf.sample
    assert_equal :object, StackProf.results[:mode]
  end

  def test_requiring_stackprof_changes_nothing
    require "stackprof"

    refute_nil StackProf.method(:start).source_location
  end
end
