#include "host/hooks/arenas.h"

#include "common/macros.h"
#include "host/hooks/live_blocks.h"
#include "host/process/exports.h"

#include <string.h>

/* The numbers for which a name's parts stand. An arena's index is the second. */
enum { MAX_PARTS = 3, ARENA_PART = 1 };

SIGNAL_SAFE_TLS uint16_t current_arena;

static int (*real_by_name)(const char *name, void *old, size_t *old_size, void *value, size_t size);
static int (*real_by_parts)(const size_t *parts, size_t count, void *old, size_t *old_size,
                            void *value, size_t size);
static int (*translate)(const char *name, size_t *parts, size_t *count);

static bool is_control(const size_t *parts, size_t count, const char *name)
{
    size_t known[MAX_PARTS], known_count = MAX_PARTS;
    return translate(name, known, &known_count) == 0 && count == known_count &&
           parts[0] == known[0] && parts[count - 1] == known[count - 1];
}

/* The program may have passed one variable for the new value and the old, so jemalloc is asked. */
static uint16_t arena_of_thread(const size_t *parts, size_t count)
{
    unsigned index;
    return real_by_parts(parts, count, &index, &(size_t){sizeof index}, NULL, 0) ? 0 : index + 1;
}

/* Comes after a control has succeeded. Those that free take no values, which spares the many that
 * read statistics a translation. */
static void follow(const size_t *parts, size_t count, const void *old, const void *value)
{
    if (value && is_control(parts, count, "thread.arena"))
        current_arena = arena_of_thread(parts, count);
    else if (!value && !old &&
             (is_control(parts, count, "arena.0.reset") ||
              is_control(parts, count, "arena.0.destroy")))
        live_blocks_forget_arena(parts[ARENA_PART] + 1);
}

static int control_by_parts(const size_t *parts, size_t count, void *old, size_t *old_size,
                            void *value, size_t size)
{
    int error = real_by_parts(parts, count, old, old_size, value, size);
    if (!error)
        follow(parts, count, old, value);
    return error;
}

static int control_by_name(const char *name, void *old, size_t *old_size, void *value, size_t size)
{
    size_t parts[MAX_PARTS], count = MAX_PARTS;
    int error = real_by_name(name, old, old_size, value, size);
    if (!error && (strncmp(name, "arena.", 6) == 0 || strcmp(name, "thread.arena") == 0) &&
        translate(name, parts, &count) == 0)
        follow(parts, count, old, value);
    return error;
}

void arenas_hook(const void *module)
{
    if (real_by_name)
        return;
#define FIND(name) (exports_find(module, name) ?: exports_find(module, "je_" name))
    translate = FIND("mallctlnametomib");
    real_by_parts = FIND("mallctlbymib");
    real_by_name = translate && real_by_parts ? FIND("mallctl") : NULL;
#undef FIND
    struct replacement controls[] = {{real_by_name, control_by_name},
                                     {real_by_parts, control_by_parts}};
    if (real_by_name)
        exports_replace(controls, COUNT_OF(controls));
}
