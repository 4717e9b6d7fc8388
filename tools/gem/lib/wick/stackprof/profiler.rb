# frozen_string_literal: true

require_relative "recording"
require_relative "result"
require_relative "settings"

module Wick
  # What stands behind the StackProf module.
  module Stackprof
    # Programs call StackProf from several threads, and from signal traps, where a Mutex is not
    # allowed. So whoever changes the state first takes its token, with Array#pop, which is atomic.
    class Profiler
      def initialize
        @recording = nil
        reset
      end

      def start(options)
        follow_fork
        return false if running?

        settings = Settings.new(options)
        return false unless @stopped.pop

        begin
          begin_sampling(settings)
        ensure
          @stopped << true unless running?
        end
        true
      end

      def stop
        follow_fork
        return false unless @running.pop

        begin
          Native.log_stop
          @recording&.shared? ? finish_recording : @recording&.pause
        ensure
          @stopped << true
        end
        true
      end

      def running? = !@running.empty? && @pid == Process.pid

      def sample
        Native.log_sample if running?
        running?
      end

      def results(out)
        follow_fork
        return unless @stopped.pop

        begin
          settings = @settings
          settings && write(take_results(settings), out || settings.out)
        ensure
          @stopped << true
        end
      end

      # As in stackprof, a forked child is not profiled.
      def follow_fork
        return if @pid == Process.pid

        Native.log_stop
        Native.log_take
        @recording&.abandon
        @recording = nil
        reset
      end

      private

      def reset
        @pid = Process.pid
        @stopped = [true]
        @running = []
        @settings = nil
        @result = Result.new
      end

      def begin_sampling(settings)
        finish_recording unless @recording&.serves?(settings)
        @recording ||= Recording.new(settings) if settings.timed?
        @settings = settings
        @result.note_start(Recording.now)
        @running << true
        Native.log_start(settings.mode == :object ? settings.interval : nil, settings.raw?)
        @recording&.resume
      end

      def finish_recording
        recording = @recording
        @recording = nil
        recording&.finish(@result)
      end

      def take_results(settings)
        finish_recording
        add_logged_stacks
        @result.to_h(settings)
      ensure
        @settings = nil
        @result = Result.new
      end

      def add_logged_stacks
        descriptions, logged, times, missed = Native.log_take
        frames = descriptions.map { |name, file, line| Frame.new(name, file, line) }
        stacks = logged.map do |indexes, lines, count|
          entries = indexes.map { |index| frames[index] }.zip(lines)
          asked_for = entries.dig(0, 0)&.name == "Wick::Native.log_sample"
          stack = asked_for ? Stack.disguised(entries) : Stack.of(entries)
          stack&.tap { @result.add(stack, count) }
        end
        times.each { |index, time| stacks[index]&.then { |stack| @result.note_time(stack, time) } }
        @result.add_missed(missed)
      end

      def write(results, out)
        return results unless out

        # stackprof returns the file, still open.
        file = out.respond_to?(:to_io) ? out.to_io : File.new(out, "wb")
        Marshal.dump(results, file)
        file.flush
      end
    end

    PROFILER = Profiler.new

    # Stops a child's sampling at once, rather than at its first call of StackProf.
    module ForkHook
      def _fork
        pid = super
        PROFILER.follow_fork if pid.zero?
        pid
      end
    end
    Process.singleton_class.prepend(ForkHook)
  end
end
