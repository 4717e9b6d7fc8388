# frozen_string_literal: true

require "json"
require_relative "stack"

module Wick
  module Stackprof
    # Turns wick's .samples.json into stackprof's samples: each stands for one interval of time,
    # whatever rate the kernel delivered, and has Ruby frames alone.
    class SampleList
      MISSED = ["[unsampled]", "[lost]"].freeze

      # A period is when sampling resumed, and which thread resumed it.
      def initialize(text, settings, periods)
        @document = JSON.parse(text)
        @settings = settings
        @periods = periods
        @interval = settings.interval || 1
        @end = Process.clock_gettime(Process::CLOCK_MONOTONIC, :microsecond)
        @origin = @end - Process.clock_gettime(Process::CLOCK_REALTIME, :microsecond) +
                  (@document["start_unix_ns"] / 1000)
        @frames = {}
        @stacks = {}
      end

      def add_to(result)
        warn_of_event unless @document["event"] == @settings.mode.to_s
        carried_ns = Hash.new(@interval * 500)
        @document["samples"].sort_by { |sample| sample[3] }.each do |node, pid, tid, time_ns, ns|
          time = @origin + (time_ns / 1000)
          next unless pid == Process.pid && wanted?(tid, time) && (missed?(node) || stack_of(node))

          key = missed?(node) ? 0 : tid
          count, carried_ns[key] = (carried_ns[key] + ns).divmod(@interval * 1000)
          add(result, node, time, count) if count.positive?
        end
      end

      private

      def warn_of_event
        warn "wick: StackProf's #{@settings.mode} mode shares a recording of " \
             "#{@document["event"]} time, and shows that"
      end

      # Wall mode follows the thread that started it.
      def wanted?(tid, time)
        return true unless @settings.mode == :wall

        following = @periods.bsearch_index { |start, _| start > time } || @periods.size
        @periods[[following - 1, 0].max][1] == tid
      end

      def missed?(node) = MISSED.include?(@document["functions"][@document["stacks"][node][1]][0])

      def add(result, node, time, count)
        stack = missed?(node) ? nil : stack_of(node)
        return result.add_missed(count) unless stack

        result.add(stack, count)
        return unless @settings.raw?

        count.times do |i|
          result.note_time(stack, (time + (i * @interval)).clamp(@periods[0][0] + 1, @end))
        end
      end

      def stack_of(node) = @stacks.fetch(node) { @stacks[node] = build_stack(node) }

      def build_stack(node)
        entries = []
        until node.zero?
          node, function, line = @document["stacks"][node]
          frame = @frames.fetch(function) { @frames[function] = build_frame(function) }
          entries << [frame, line] if frame
        end
        gc, code = entries.partition { |entry| Frame::GC.value?(entry[0]) }
        stack = Stack.of(code)
        stack && !gc.empty? && !@settings.ignore_gc? ? Stack.new(gc) : stack
      end

      def build_frame(function)
        name, kind, file, line = @document["functions"][function]
        return Frame::GC[name] if kind == "gc"

        kind == "ruby" ? Frame.new(name, file, line) : nil
      end
    end
  end
end
