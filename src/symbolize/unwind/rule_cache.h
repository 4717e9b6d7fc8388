/* A binary's unwind rules, read once for each address. */
#ifndef WICK_SYMBOLIZE_RULE_CACHE_H
#define WICK_SYMBOLIZE_RULE_CACHE_H

#include "util/table.h"
#include "util/vector.h"

#include <elfutils/libdw.h>

enum { RECIPE_CFA = 255 };

/* How to recover one of the caller's registers, or the CFA: a DWARF location. */
struct recipe {
    uint8_t target;
    uint16_t op_count;
    uint32_t first_op;
};

/* What a function of Go's runtime means for the frames above it. */
enum go_role {
    NOT_GO,
    GO_PLAIN,
    GO_SWITCHES_STACKS, /* its caller is on the goroutine's stack */
    GO_GROWS_STACK,     /* likewise, but the function that called it has no frame yet */
    GO_SCHEDULES,       /* the thread has given up its goroutine */
};

struct rule {
    uint64_t elf_address;
    uint32_t first_recipe;
    uint8_t recipe_count; /* the CFA's comes first; 0 if no unwind entry covers the address */
    bool is_root, is_signal_frame;
    bool is_near_entry_point;
    uint8_t go_role;
};

struct rule_cache {
    struct table rules;
    VECTOR(struct recipe) recipes;
    VECTOR(Dwarf_Op) ops;
};

void rule_cache_init(struct rule_cache *cache);
void rule_cache_free(struct rule_cache *cache);

/* Appends to the rule that is being read. A recipe with no operations cannot be evaluated. */
void rule_add_recipe(struct rule_cache *cache, struct rule *rule, int target, const Dwarf_Op *ops,
                     size_t op_count);

#endif
