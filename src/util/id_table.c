#include "util/id_table.h"

#include <stdint.h>

static hashval_t hash_id(const void *id)
{
    return *(const uint32_t *)id;
}

static int same_id(const void *a, const void *b)
{
    return hash_id(a) == hash_id(b);
}

htab_t id_table_new(htab_del destroy)
{
    return htab_create(8, hash_id, same_id, destroy);
}
