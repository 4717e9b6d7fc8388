# The tests and the benchmark of the Python and Node agents.

PACKAGES += libpython3-dev python3-uvloop python3-anyio python3-starlette
NODE ?= node
PYTHON_VERSIONS := 3.9 3.10 3.11 3.12 3.13 3.14 3.15 3.13t 3.14t
NODE_VERSIONS := 20 22 24 25 26

$(BUILD)/test/task_picker_test: $(BUILD)/checked/src/host/python/outside/task_picker.o

.PHONY: test-python test-node test-versions bench-scripts bench-tasks

test-python: test-needs
	WICK_PYTHON=$(or $(TESTED_PYTHON),$(PYTHON)) $(PYTEST) -n 2 test/e2e/test_python.py \
	    test/e2e/test_asyncio.py

test-node: test-needs
	WICK_NODE=$(NODE) $(PYTEST) -n 2 test/e2e/test_node*.py test/e2e/test_source_maps.py \
	    test/e2e/test_stalls.py::test_node

$(BUILD)/versions/python-%:
	micromamba create -qy -p $(abspath $@) -c conda-forge python=$(*:t=) \
	    $(if $(filter %t,$*),python-freethreading)

$(BUILD)/versions/node-%:
	micromamba create -qy -p $(abspath $@) -c conda-forge nodejs=$*

# Needs micromamba.
test-versions: $(PYTHON_VERSIONS:%=$(BUILD)/versions/python-%) $(NODE_VERSIONS:%=$(BUILD)/versions/node-%)
	set -e; for folder in $(abspath $^); do echo $$folder; case $$folder in \
	    */python-*) $(MAKE) test-python TESTED_PYTHON=$$folder/bin/python3;; \
	    *) $(MAKE) test-node NODE=$$folder/bin/node;; esac; done

# With PY_SPY set to its executable, py-spy is measured too.
bench-scripts: all
	@$(PYTHON) -B tools/bench/scripts.py $(BUILD) $(or $(TESTED_PYTHON),$(PYTHON)) $(NODE)

bench-tasks: all
	@$(PYTHON) -B tools/bench/tasks.py $(BUILD) $(or $(TESTED_PYTHON),$(PYTHON))
