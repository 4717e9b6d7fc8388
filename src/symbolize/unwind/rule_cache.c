#include "symbolize/unwind/rule_cache.h"

enum { MAX_OPS = 64 };

void rule_cache_init(struct rule_cache *cache)
{
    *cache = (struct rule_cache){.rules = TABLE_MAP(struct rule, first_recipe)};
}

void rule_cache_free(struct rule_cache *cache)
{
    table_clear(&cache->rules);
    vector_free(&cache->recipes);
    vector_free(&cache->ops);
}

void rule_add_recipe(struct rule_cache *cache, struct rule *rule, int target, const Dwarf_Op *ops,
                     size_t op_count)
{
    if (rule->recipe_count++ == 0)
        rule->first_recipe = cache->recipes.count;
    op_count = op_count <= MAX_OPS ? op_count : 0;
    vector_push(&cache->recipes, (struct recipe){target, op_count, cache->ops.count});
    for (size_t i = 0; i < op_count; i++)
        vector_push(&cache->ops, ops[i]);
}
