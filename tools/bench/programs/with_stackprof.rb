# frozen_string_literal: true

# Required first, it profiles a whole program with stackprof, as `wick record` would.
require "stackprof"

StackProf.start(mode: ENV.fetch("STACKPROF_MODE").to_sym, raw: true,
                interval: Integer(ENV.fetch("STACKPROF_INTERVAL")))
at_exit do
  StackProf.stop
  StackProf.results(ENV.fetch("STACKPROF_OUT"))
end
