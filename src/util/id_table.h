/* A hash table of pointers to structs that start with a uint32_t id. Unlike those of table.h, its
 * items can be removed. Use it through libiberty's htab functions, with an id's address as the key.
 */
#ifndef WICK_UTIL_ID_TABLE_H
#define WICK_UTIL_ID_TABLE_H

#include "util/memory.h"

#include <libiberty/hashtab.h>

htab_t id_table_new(htab_del destroy);

#endif
