# frozen_string_literal: true

require_relative "../wick"

module Wick
  # Rack middleware. Each server process records from its first request until it exits, and each
  # request's samples get the label "request".
  #
  #   use Wick::Middleware, output: "wick-%p.html"
  class Middleware
    MAX_LABEL_BYTES = 127

    # The rest of a path may hold ids and tokens, which do not belong in a profile.
    FIRST_SEGMENT = lambda do |env|
      "#{env["REQUEST_METHOD"]} #{env["PATH_INFO"].to_s.b[%r{\A/[^/]*}]}"
    end

    def initialize(app, label: FIRST_SEGMENT, **options)
      @app = app
      @label = label
      @options = options
      @lock = Mutex.new
      @started_in = 0
    end

    def call(env)
      start unless @started_in == Process.pid
      Wick.set_label("request", label_of(env))
      @app.call(env)
    ensure
      Wick.set_label("request", nil)
    end

    private

    def start
      @lock.synchronize do
        Wick.start(**@options) unless @started_in == Process.pid || Wick.running?
      rescue Error => e
        warn "wick: not profiling: #{e.message}" # and the request goes on
      ensure
        @started_in = Process.pid
      end
    end

    def label_of(env)
      label = @label.call(env)
      label && label.to_s.b.delete("\0")[0, MAX_LABEL_BYTES]
    end
  end
end
