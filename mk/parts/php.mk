# The tests of the PHP agent. `make test-php PHP=/path/to/php` runs them on any PHP.

PHP ?= php
PACKAGES += php-cli php-fpm

.PHONY: test-php

test-php: test-needs
	WICK_PHP=$(PHP) $(PYTEST) -n 2 test/e2e/test_php.py
