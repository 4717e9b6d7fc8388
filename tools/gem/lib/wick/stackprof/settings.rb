# frozen_string_literal: true

module Wick
  module Stackprof
    # The options of StackProf.start, checked. As in stackprof, unknown ones are ignored.
    class Settings
      DEFAULT_INTERVALS = { wall: 1000, cpu: 1000, object: 1, custom: nil }.freeze

      attr_reader :mode, :interval, :metadata, :out

      def initialize(options)
        @mode = options[:mode] || :wall
        @metadata = options[:metadata] || {}
        raise ArgumentError, "metadata should be a hash" unless @metadata.is_a?(Hash)
        raise ArgumentError, "unknown profiler mode" unless DEFAULT_INTERVALS.key?(@mode)

        @interval = read_interval(options[:interval])
        @out = options[:out]
        @options = options
      end

      def raw? = @options[:raw] ? true : false
      def aggregate? = @options[:aggregate] != false
      def ignore_gc? = @options[:ignore_gc] ? true : false
      def timed? = mode == :cpu || mode == :wall

      private

      def read_interval(given)
        return DEFAULT_INTERVALS[mode] unless given

        interval = Integer(given)
        unless interval.between?(1, 999_999)
          raise ArgumentError, "interval is a number of microseconds between 1 and 1 million"
        end

        mode == :custom ? nil : interval
      end
    end
  end
end
