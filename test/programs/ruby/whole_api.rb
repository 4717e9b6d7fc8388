# frozen_string_literal: true

# Calls every method of the gem, for a check of its types. Writes into the current folder.
require "pathname"
require "wick/stackprof"

def work = 20.times { GC.start }

Wick.profile(output: ["a.txt", Pathname("b.txt")], lines: true) do
  Wick.pause
  Wick.resume
  Wick.set_label(:job, 7)
  Wick.write("c.txt") if Wick.running?
end

StackProf.use_postponed_job!
%i[cpu wall object custom].each do |mode|
  StackProf.run(mode:, raw: true, interval: 500, out: "#{mode}.dump") do
    work
    StackProf.sample
    Process.wait(fork { exit! StackProf.running? })
  end
end

Wick::Middleware.new(->(_env) { work }).call("REQUEST_METHOD" => "GET", "PATH_INFO" => "/")
puts "ok"
