# frozen_string_literal: true

module Wick
  # Finds libwick.so, which is also this gem's extension, and loads it.
  module Library
    ROOT = File.expand_path("../..", __dir__).freeze

    def self.load
      path = folders.map { |folder| "#{folder}/libwick.so" }.find { |file| File.file?(file) }
      unless path
        raise LoadError, "cannot find libwick.so: install the gem that `make gem` builds, " \
                         "or put an installed wick on the PATH"
      end

      require path
      raise LoadError, "wick supports CRuby 3.1 to 4.0" unless Wick.const_defined?(:Native, false)
    end

    # The gem's own, that of a source tree, then those of an installed wick.
    def self.folders
      commands = ENV.fetch("PATH", "").split(":").select { |folder| folder.start_with?("/") }
                    .map { |folder| File.join(folder, "wick") }.select { |file| File.file?(file) }
      [File.join(ROOT, "libexec"), File.expand_path("../../build/lib", ROOT)] +
        commands.map { |command| File.expand_path("../../lib", File.realpath(command)) }
    end
  end
end
