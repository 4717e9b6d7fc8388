# frozen_string_literal: true

Gem::Specification.new do |spec|
  spec.name = "wick"
  spec.version = ENV.fetch("WICK_VERSION") do
    File.read(File.expand_path("../../Makefile", __dir__))[/^VERSION := (\S+)/, 1]
  end
  spec.summary = "A sampling profiler that shows Ruby and C in one stack"
  spec.authors = ["The wick authors"]
  spec.license = "MIT"
  spec.required_ruby_version = [">= 3.1", "< 4.1"]
  spec.files = Dir.glob(["lib/**/*.rb", "sig/**/*.rbs", "libexec/*", "LICENSE"], base: __dir__)
  # `make gem` puts libwick.so and the wick command in libexec. They serve every version of Ruby.
  spec.platform = Gem::Platform::CURRENT if spec.files.include?("libexec/libwick.so")
  spec.metadata["rubygems_mfa_required"] = "true"
end
