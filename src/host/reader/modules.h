/* The target's modules, as the worker has described them. They stand in for its loader's list,
 * which may be halfway through a change in a program that hangs. */
#ifndef WICK_HOST_READER_MODULES_H
#define WICK_HOST_READER_MODULES_H

#include "wire/reader.h"

/* Maps the setup's files from an address on, and returns where they end. */
uint64_t modules_start(const struct reader_setup *setup, uint64_t address);

void modules_add(const struct reader_module *module);

/* The PF_ flags of the segments on a page. A page of no module counts as writable. */
uint32_t modules_page_flags(uint64_t page, uint64_t page_size);

#endif
