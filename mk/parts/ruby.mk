# The Ruby gem, and the Ruby tests. `make test-ruby RUBY=/path/to/ruby` runs them on any Ruby.

RUBY ?= ruby
PACKAGES += ruby rubocop ruby-stackprof
GEM_FOLDER := $(BUILD)/gem
GEM := $(BUILD)/wick-$(VERSION).gem
TEST_NEEDS += $(GEM)
LINT_TARGETS += lint-ruby

.PHONY: gem lint-ruby format-ruby test-ruby bench-ruby

gem: $(GEM)

$(GEM): $(shell find tools/gem -type f) LICENSE $(WICK) $(LIBWICK)
	@rm -rf $(GEM_FOLDER) && mkdir -p $(GEM_FOLDER)/libexec
	@cp -R tools/gem/. LICENSE $(GEM_FOLDER)
	@cp $(WICK) $(LIBWICK) $(GEM_FOLDER)/libexec
	cd $(GEM_FOLDER) && WICK_VERSION=$(VERSION) $(RUBY) -S gem build --silent --output $(abspath $@)

# No static checker is packaged, so test_ruby_gem.py checks the code against these as it runs.
lint-ruby:
	@rubocop --cache false --format quiet
	@$(RUBY) -e 'load Gem.bin_path("rbs", "rbs")' -- -I tools/gem/sig validate --silent

format: format-ruby
format-ruby:
	@rubocop --cache false --format quiet --fix-layout

test-ruby: all $(GEM) $(SPEEDSCOPE)
	WICK_RUBY=$(RUBY) $(PYTEST) -n 2 test/e2e/test_ruby*.py

bench-ruby: all $(BUILD)/bench/empty_handler.so
	@$(PYTHON) -B tools/bench/ruby.py $(BUILD) $(RUBY)
