#include "symbolize/dotnet/methods.h"

#include "common/macros.h"
#include "symbolize/search.h"
#include "util/text.h"

#include <unistd.h>

enum { MAX_RULES = 1 << 17 };

struct known_rule {
    uint64_t address;
    int64_t since_ns; /* tells the methods that have been at one address apart */
    uint64_t was_interrupted;
    struct frame_rule rule;
};

void dotnet_methods_init(struct dotnet_methods *methods, pid_t pid)
{
    *methods = (struct dotnet_methods){pid, .rules = TABLE_MAP(struct known_rule, rule)};
}

void dotnet_methods_free(struct dotnet_methods *methods)
{
    table_clear(&methods->rules);
    vector_free(&methods->ranges);
}

static bool read_code(pid_t pid, int jitdump_fd, const struct code_piece *method, uint64_t offset,
                      uint8_t *code, size_t size)
{
    if (method->code_offset)
        return pread(jitdump_fd, code, size, method->code_offset + offset) == (ssize_t)size;
    return proc_read_memory(pid, method->start + offset, code, size) == size;
}

static bool compute_rule(pid_t pid, int jitdump_fd, const struct code_piece *method,
                         struct known_rule *known)
{
    uint8_t code[PROLOGUE_BYTES];
    uint64_t offset = known->address + !known->was_interrupted - method->start;
    size_t size = MIN(method->size - offset, EPILOGUE_BYTES);
    if (known->was_interrupted && read_code(pid, jitdump_fd, method, offset, code, size) &&
        frame_rule_of_epilogue(code, size, offset, method->size - offset, &known->rule))
        return true;
    size = MIN(method->size, sizeof code);
    if (!read_code(pid, jitdump_fd, method, 0, code, size))
        return false;
    known->rule = frame_rule_of_prologue(code, MIN(offset, size));
    /* A replacing method is one from its first instruction on. */
    known->rule.replaces_frame = frame_rule_of_prologue(code, size).replaces_frame;
    return true;
}

bool dotnet_methods_frame_rule(struct dotnet_methods *methods, int jitdump_fd,
                               const struct code_piece *method, uint64_t address,
                               bool was_interrupted, struct frame_rule *rule)
{
    struct known_rule fresh = {address, method->since_ns, was_interrupted, {0}};
    const struct known_rule *known = table_find(&methods->rules, &fresh);
    if (!known && !compute_rule(methods->pid, jitdump_fd, method, &fresh))
        return false;
    *rule = known ? known->rule : fresh.rule;
    if (methods->rules.count == MAX_RULES)
        table_clear(&methods->rules);
    if (!known)
        table_intern(&methods->rules, &fresh);
    return true;
}

bool dotnet_is_runtime_memory(const struct mapping *mapping)
{
    return !mapping->path[0] || starts_with(mapping->path, "/memfd:");
}

static void add_mapping(void *data, const struct mapping *mapping)
{
    struct dotnet_methods *methods = data;
    if (!methods->has_read_mappings) /* a process that has ended keeps its last list */
        methods->ranges.count = 0;
    methods->has_read_mappings = true;
    bool is_mapped_twice = starts_with(mapping->path, "/memfd:doublemapper");
    methods->maps_code_twice |= is_mapped_twice;
    enum code_owner owner = is_mapped_twice                     ? CODE_OF_RUNTIME
                            : dotnet_is_runtime_memory(mapping) ? CODE_OF_STRANGER
                                                                : CODE_OF_FILE;
    if (mapping->is_executable)
        vector_push(&methods->ranges,
                    (struct executable_range){mapping->start, mapping->end, owner});
}

static const struct executable_range *known_range(const struct dotnet_methods *methods,
                                                  uint64_t address)
{
    size_t count = COUNT_UP_TO(&methods->ranges, start, address);
    const struct executable_range *range = count ? &methods->ranges.items[count - 1] : NULL;
    return range && address < range->end ? range : NULL;
}

static const struct executable_range *find_range(struct dotnet_methods *methods, uint64_t address)
{
    if (!methods->has_read_mappings && !known_range(methods, address)) {
        proc_each_mapping(methods->pid, add_mapping, methods);
        methods->has_read_mappings = true;
    }
    return known_range(methods, address);
}

enum code_owner dotnet_methods_owner(struct dotnet_methods *methods, uint64_t address)
{
    const struct executable_range *range = find_range(methods, address);
    if (!range)
        return CODE_OF_NOBODY;
    return range->owner == CODE_OF_STRANGER && !methods->maps_code_twice ? CODE_OF_RUNTIME
                                                                         : range->owner;
}

bool dotnet_methods_may_be_code(struct dotnet_methods *methods, uint64_t address)
{
    return find_range(methods, address) || !methods->ranges.count;
}

void dotnet_methods_forget_mappings(struct dotnet_methods *methods)
{
    methods->has_read_mappings = false;
}
