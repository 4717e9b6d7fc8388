# frozen_string_literal: true

require_relative "wick/library"

# Profiles this process. The options are those of `wick record`, such as output:, interval:,
# event:, threads: and lines:.
#
#   Wick.profile(output: "app.html") { work }
module Wick
  class Error < StandardError; end

  Library.load
  VERSION = Native.version.freeze

  autoload :Middleware, File.expand_path("wick/middleware", __dir__)

  # Returns the block's value. The outputs are written even if it raises.
  def self.profile(**options)
    raise ArgumentError, "Wick.profile needs a block" unless block_given?

    start(**options)
    pid = Process.pid
    begin
      yield
    ensure
      stop if Process.pid == pid # a forked child that unwinds through here is not the owner
    end
  end

  def self.start(**options)
    items = options.flat_map do |key, values|
      [values].flatten.compact.map { |value| "#{key}=#{value.to_s.gsub(",") { "\\," }}" }
    end
    Native.start(items.join(","))
  end

  # Returns once the outputs are written. Exiting does the same.
  def self.stop = Native.stop

  def self.pause = Native.pause
  def self.resume = Native.resume

  # Writes the profile so far. Sampling goes on.
  def self.write(path) = Native.write(File.path(path))

  # True also while paused, and under `wick record`, a preload or `wick attach`.
  def self.running? = Native.recording?

  # Labels the calling thread's samples from now on. A value of nil removes the label.
  def self.set_label(key, value) = Native.set_label(key.to_s, value&.to_s)
end
