# frozen_string_literal: true

module Wick
  module Stackprof
    # A function, as stackprof's results describe it.
    class Frame
      C_FILE = "<cfunc>"
      OWN_FILES = "#{File.expand_path("..", __dir__)}/stackprof".freeze

      attr_reader :name, :file, :line

      def initialize(name, file, line)
        @name = name || "(unknown)"
        @file = file || C_FILE
        @line = line
        @own = @file.start_with?(OWN_FILES) || @name.start_with?("Wick::Native.", "Wick.")
      end

      def key = [name, file, line]
      def own? = @own
      def in_ruby? = file != C_FILE

      # What stackprof shows in place of one of ours: its API is C methods.
      def disguise = name.start_with?("StackProf.") ? Frame.new(name, C_FILE, 0) : nil

      GC = ["(garbage collection)", "(marking)", "(sweeping)"]
           .to_h { |name| [name, new(name, "", 0)] }.freeze
      NATIVE = new("(no Ruby frames)", "", 0)
    end

    # Frames with their lines, leaf first.
    class Stack
      attr_reader :entries

      # Returns nil for a stack that shows the profiler's own work.
      def self.of(entries)
        return new([[Frame::NATIVE, 0]]) if entries.empty?

        innermost, = entries.find { |frame, _| frame.own? || frame.in_ruby? }
        innermost&.own? ? nil : disguised(entries)
      end

      def self.disguised(entries)
        shown = entries.filter_map do |frame, line|
          next [frame, line] unless frame.own?

          stand_in = frame.disguise
          stand_in && [stand_in, 0]
        end
        new(shown)
      end

      def initialize(entries)
        @entries = entries
      end

      def gc? = Frame::GC.value?(entries.dig(0, 0))
    end
  end
end
