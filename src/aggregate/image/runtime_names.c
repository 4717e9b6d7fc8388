#include "aggregate/image/runtime_names.h"

#include "profile/languages.h"
#include "util/clock.h"

#include <stdio.h>

/* A sample that the host began before it was asked has been written by then. */
#define SETTLING_NS (200 * NS_PER_MS)

enum { MAX_KEPT_NAMES = 4096 };

struct named_function {
    uint32_t id;
    function_id function;
    bool is_current; /* sent or used since the host was last asked */
};

void runtime_names_init(struct runtime_names *names)
{
    *names = (struct runtime_names){.functions = TABLE_MAP(struct named_function, function)};
}

void runtime_names_free(struct runtime_names *names)
{
    table_clear(&names->functions);
}

/* Scripts have many functions of one name, so each file counts as a library. A package's main file
 * goes by its folder. */
static module_id module_of_script(struct profile *profile, pattern_list main_files,
                                  const char *path)
{
    const char *name = lbasename(path);
    bool is_main = name > path + 1 && patterns_match(main_files, name);
    char *own = xstrndup(path, is_main ? (size_t)(name - 1 - path) : strlen(path));
    module_id module =
        profile_add_module(profile, (struct module){.path = profile_add_string(profile, own)});
    free(own);
    return module;
}

static bool is_of_template(const struct language *language, const char *name, const char *file)
{
    return patterns_match(language->template_files, file) ||
           (patterns_match(language->template_functions, name) && strchr(basename(file), '.') &&
            !patterns_match(language->source_files, file));
}

function_id add_runtime_function(struct profile *profile, enum function_kind kind, const char *name,
                                 const char *file, uint32_t start_line)
{
    struct function function = {
        .name = profile_add_string(profile, *name ? name : UNKNOWN_FRAME),
        .file = profile_add_string(profile, file),
        .kind = kind,
        .start_line = start_line,
    };
    if (start_line && is_of_template(language_of_kind(kind), name, file)) {
        function.start_line = 0;
        /* All of Jinja's macros have one name, so their place in the compiled code is added. */
        if (strstr(name, "macro")) {
            char *placed = xasprintf("%s@%u", name, start_line);
            function.name = profile_add_string(profile, placed);
            free(placed);
        }
    }
    pattern_list main_files = language_of_kind(kind)->package_main_files;
    if (function.file && main_files)
        function.module = module_of_script(profile, main_files, file);
    return profile_add_function(profile, function);
}

void runtime_names_add(struct runtime_names *names, struct profile *profile,
                       const struct function_record *record)
{
    size_t name_size = strlen(record->text) + 1;
    bool has_file = name_size < record->header.size - sizeof *record;
    function_id function = add_runtime_function(
        profile, record->kind < FUNCTION_KIND_COUNT ? record->kind : FUNCTION_JIT, record->text,
        has_file ? record->text + name_size : "", record->start_line);
    struct named_function named = {record->header.id, function, true};
    uint32_t index = table_intern(&names->functions, &named);
    *(struct named_function *)table_at(&names->functions, index) = named;
}

bool runtime_function_has_lines(const struct profile *profile, function_id id)
{
    const struct function *function = profile_function(profile, id);
    return function->start_line || !language_of_kind(function->kind)->template_files;
}

function_id runtime_names_find(const struct runtime_names *names, uint32_t id)
{
    struct named_function *named = table_find(&names->functions, &id);
    if (named)
        named->is_current = true;
    return named ? named->function : 0;
}

static size_t forget_stale(struct runtime_names *names)
{
    struct table old = names->functions;
    runtime_names_init(names);
    for (uint32_t i = 0; i < old.count; i++)
        if (((const struct named_function *)table_at(&old, i))->is_current)
            table_intern(&names->functions, table_at(&old, i));
    size_t count = old.count - names->functions.count;
    table_clear(&old);
    return count;
}

size_t runtime_names_end_period(struct runtime_names *names, bool has_many_others,
                                struct ring_control *control, int64_t end_ns)
{
    if (!control)
        return 0;
    /* The library of an earlier release never confirms, and goes on using its old ids. */
    bool may_forget = names->asked_at_ns && end_ns - names->asked_at_ns > SETTLING_NS &&
                      control->seen_names_epoch == control->names_epoch;
    size_t count = may_forget ? forget_stale(names) : 0;
    if (!names->asked_at_ns && (names->functions.count > MAX_KEPT_NAMES || has_many_others)) {
        for (uint32_t i = 0; i < names->functions.count; i++)
            ((struct named_function *)table_at(&names->functions, i))->is_current = false;
        control->names_epoch++;
        names->asked_at_ns = clock_ns(CLOCK_MONOTONIC);
    }
    return count;
}

void runtime_names_carry(struct runtime_names *names, struct compaction *compaction)
{
    for (uint32_t i = 0; i < names->functions.count; i++) {
        struct named_function *named = table_at(&names->functions, i);
        named->function = carry_runtime_function(compaction, named->function);
    }
}
