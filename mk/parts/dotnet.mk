# The tests of .NET, which Debian lacks. `make test-dotnet DOTNET=/path/to/dotnet` runs them on any
# .NET that has an SDK.

DOTNET ?= dotnet

.PHONY: test-dotnet

test-dotnet: all $(CHECKED_WICK) $(BUILD)/checked/lib $(BUILD)/native/under_seccomp
	WICK_DOTNET=$(DOTNET) $(PYTEST) -n 2 test/e2e/check_dotnet.py
