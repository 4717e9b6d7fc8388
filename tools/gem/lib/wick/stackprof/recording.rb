# frozen_string_literal: true

require "tmpdir"
require_relative "sample_list"

module Wick
  module Stackprof
    # A recording of wick's, for the cpu and wall modes. It is only paused between a stop and the
    # next start, since starting a worker takes too long to do for every request.
    class Recording
      MIN_INTERVAL = 100

      def self.now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :microsecond)

      # For a program that exits without asking for its results.
      def self.discarder(folder, pid)
        proc do
          next unless Process.pid == pid && File.directory?(folder)

          stop_quietly
          FileUtils.remove_entry(folder)
        end
      end

      def self.stop_quietly
        Native.stop
      rescue Error
        nil
      end

      def initialize(settings)
        @settings = settings
        @shared = Native.recording? && !Native.paused?
        @periods = []
        @folder = Dir.mktmpdir("wick-")
        start_worker
        ObjectSpace.define_finalizer(self, Recording.discarder(@folder, Process.pid))
      end

      # One that `wick record` or a preload started goes on for them, and so cannot be paused.
      def shared? = @shared

      def serves?(other)
        [other.mode, other.interval, other.raw?, other.ignore_gc?] ==
          [@settings.mode, @settings.interval, @settings.raw?, @settings.ignore_gc?]
      end

      def resume
        @periods << [Recording.now, Native.thread_id]
        Native.resume
      end

      def pause = shared? ? nil : Native.pause

      def finish(result)
        Native.stop
        Native.resume if shared?
        SampleList.new(File.read(path, encoding: "UTF-8"), @settings, @periods).add_to(result)
      ensure
        FileUtils.remove_entry(@folder)
      end

      # In a forked child.
      def abandon
        Recording.stop_quietly unless shared?
      end

      private

      def path = File.join(@folder, "profile.samples.json")

      def start_worker
        Wick.start(output: path.gsub("%", "%%"), event: @settings.mode, paused: !shared?,
                   interval: "#{[@settings.interval || 0, MIN_INTERVAL].max}us")
      rescue Error
        FileUtils.remove_entry(@folder)
        raise
      end
    end
  end
end
