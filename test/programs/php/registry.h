/* The symbols by which wick knows a library as PHP 8.2. Each stand-in for one includes this once.
 */
#ifndef WICK_TEST_PHP_REGISTRY_H
#define WICK_TEST_PHP_REGISTRY_H

#include <stdint.h>

static const struct {
    uint32_t size, api_number;
    uint64_t others[3];
    const char *name;
} core = {.api_number = 20220829, .name = "Core"};
static const void *buckets[] = {&core};
struct {
    uint64_t header[2];
    const void **buckets;
    uint32_t used;
} module_registry = {.buckets = buckets, .used = 1};

void *zend_execute_ex;

#endif
