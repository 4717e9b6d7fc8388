# frozen_string_literal: true

require_relative "../wick"
require_relative "stackprof/profiler"

# stackprof's API, answered by wick. Report and Middleware are plain Ruby over that API, and come
# from the stackprof gem if that is installed.
module StackProf
  # The stackprof gem may have been loaded already.
  singleton_methods(false).each { |name| singleton_class.remove_method(name) }

  VERSION = "0.2.27" unless const_defined?(:VERSION, false)
  autoload :Report, "stackprof/report"
  autoload :Middleware, "stackprof/middleware"

  def self.start(**options) = Wick::Stackprof::PROFILER.start(options)
  def self.stop = Wick::Stackprof::PROFILER.stop
  def self.running? = Wick::Stackprof::PROFILER.running?
  def self.sample = Wick::Stackprof::PROFILER.sample
  def self.results(out = nil) = Wick::Stackprof::PROFILER.results(out)

  # wick reads frames safely wherever a tick lands.
  def self.use_postponed_job! = nil

  def self.run(**options)
    raise LocalJumpError, "no block given" unless block_given?

    start(**options)
    begin
      yield
    ensure
      stop
    end
    results
  end
end

# So that a later `require "stackprof"`, by the program or by another gem, changes nothing.
$LOADED_FEATURES.push("stackprof.rb", "stackprof/stackprof.so")
