# frozen_string_literal: true

require_relative "stack"

module Wick
  module Stackprof
    # Collects samples, and arranges them as stackprof's result hash.
    class Result
      def initialize
        @counts = {}.compare_by_identity
        @timeline = []
        @starts = []
        @missed = 0
        @known_ids = {}.compare_by_identity # hashing a key is slow
        @ids = Frame::GC.values.each_with_index.to_h { |frame, id| [frame.key, id] }
      end

      # Times are microseconds of the monotonic clock.
      def note_start(time) = @starts.push(time)
      def note_time(stack, time) = @timeline.push([time, @timeline.size, stack])

      def add(stack, count) = @counts[stack] = @counts.fetch(stack, 0) + count
      def add_missed(count) = @missed += count

      def to_h(settings)
        result = {
          version: 1.2, mode: settings.mode, interval: settings.interval,
          samples: @counts.values.sum,
          gc_samples: @counts.sum { |stack, count| stack.gc? ? count : 0 },
          missed_samples: @missed, metadata: settings.metadata, frames: frames(settings.aggregate?)
        }
        settings.raw? && !@timeline.empty? ? result.merge(raw, raw_times) : result
      end

      private

      def id_of(frame) = @known_ids[frame] ||= (@ids[frame.key] ||= @ids.size)

      def frames(aggregate)
        rows = {}
        @counts.each do |stack, count|
          ids = stack.entries.map { |frame, _| id_of(frame) }
          stack.entries.zip(ids) { |(frame, _), id| rows[id] ||= new_row(frame) }
          rows[ids.first][:samples] += count
          ids.uniq.each { |id| rows[id][:total_samples] += count }
          add_details(rows, stack, ids, count) if aggregate
        end
        rows
      end

      def new_row(frame)
        row = { name: frame.name, file: frame.file, line: frame.line, total_samples: 0, samples: 0 }
        frame.line.zero? ? row.except(:line) : row
      end

      def add_details(rows, stack, ids, count)
        ids.each_cons(2) do |callee, parent|
          edges = rows[parent][:edges] ||= {}
          edges[callee] = edges.fetch(callee, 0) + count
        end
        stack.entries.each_with_index do |(_, line), depth|
          add_line(rows[ids[depth]], line, count, depth.zero? ? count : 0) if line.positive?
        end
      end

      def add_line(row, line, total, own)
        counts = (row[:lines] ||= {})[line] ||= [0, 0]
        counts[0] += total
        counts[1] += own
      end

      # Each run of equal stacks is its depth, its frames from the root, and its length.
      def raw
        columns = {}.compare_by_identity
        runs = @timeline.sort!.map { |_, _, stack| columns[stack] ||= columns_of(stack) }
                        .chunk_while { |left, right| left == right }.to_a
        { raw: runs.flat_map { |run| [*run[0][0], run.size] },
          raw_lines: runs.flat_map { |run| [*run[0][1], run.size] } }
      end

      def columns_of(stack)
        entries = stack.entries.reverse
        [[entries.size, *entries.map { |frame, _| id_of(frame) }],
         [entries.size, *entries.map { |_, line| line }]]
      end

      # The time between a stop and the next start is in no delta.
      def raw_times
        times = @timeline.map { |time, _, _| time }
        starts = @starts.dup
        previous = 0
        deltas = times.map do |time|
          previous = starts.shift while !starts.empty? && starts[0] <= time
          (time - previous).tap { previous = time }
        end
        { raw_sample_timestamps: times, raw_timestamp_deltas: deltas }
      end
    end
  end
end
