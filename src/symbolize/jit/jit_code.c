#include "symbolize/jit/jit_code.h"

#include "common/macros.h"
#include "context.h"
#include "symbolize/dotnet/map_switch.h"
#include "symbolize/dotnet/method_name.h"
#include "symbolize/dotnet/methods.h"
#include "symbolize/jit/jit_file.h"
#include "util/clock.h"

#include <unistd.h>

#define MAX_SAMPLE_DELAY_NS (2 * NS_PER_S)

/* In the order in which they are asked for a name. A fork has the code of its origin. */
enum { JITDUMP, PERF_MAP, ORIGIN_PERF_MAP, FILE_COUNT };

struct jit_code {
    struct jit_file files[FILE_COUNT];
    int root_fd;
    uid_t owner;
    int64_t read_at_ns;
    struct map_switch dotnet;
    struct dotnet_methods methods;
};

static char *path_for(const char *start, pid_t own_pid, const char *ending)
{
    return own_pid ? xasprintf("%s%d%s", start, own_pid, ending) : NULL;
}

struct jit_code *jit_code_new(const struct jit_opening *process, int root_fd)
{
    struct jit_code *code = xmalloc(sizeof *code);
    *code = (struct jit_code){.root_fd = root_fd, .owner = process->owner, .read_at_ns = INT64_MIN};
    jit_file_init(&code->files[JITDUMP], path_for("/tmp/jit-", process->own_pid, ".dump"),
                  jitdump_parse, process->start_unix_ns);
    jit_file_init(&code->files[PERF_MAP], path_for("/tmp/perf-", process->own_pid, ".map"),
                  perf_map_parse, process->start_unix_ns);
    jit_file_init(&code->files[ORIGIN_PERF_MAP],
                  path_for("/tmp/perf-", process->origin_own_pid, ".map"), perf_map_parse,
                  process->origin_start_unix_ns);
    map_switch_init(&code->dotnet, process->pid, process->own_pid, root_fd);
    dotnet_methods_init(&code->methods, process->pid);
    return code;
}

void jit_code_free(struct jit_code *code)
{
    map_switch_release(&code->dotnet);
    dotnet_methods_free(&code->methods);
    for (int i = 0; i < FILE_COUNT; i++)
        jit_file_free(&code->files[i]);
    if (code->root_fd >= 0)
        close(code->root_fd);
    free(code);
}

void jit_code_use_jitdump(struct jit_code *code, const char *path)
{
    struct jit_file *file = &code->files[JITDUMP];
    if (file->was_read)
        return;
    free(file->path);
    file->path = xstrdup(path);
    code->read_at_ns = INT64_MIN;
}

void jit_code_update(struct jit_code *code, int64_t time_ns, struct activity *activity)
{
    /* Samples come in batches, so this reads once for each batch. */
    if (time_ns < code->read_at_ns)
        return;
    if (time_ns == INT64_MAX)
        map_switch_end_rest(&code->dotnet);
    map_switch_update(&code->dotnet);
    code->read_at_ns = clock_ns(CLOCK_MONOTONIC);
    activity->bytes = 0;
    dotnet_methods_forget_mappings(&code->methods);
    jit_file_read_open(&code->files[JITDUMP], code->dotnet.jitdump.fd, activity);
    jit_file_read_open(&code->files[PERF_MAP], code->dotnet.perf_map.fd, activity);
    for (int i = 0; i < FILE_COUNT && !map_switch_has_file(&code->dotnet); i++)
        jit_file_read_more(&code->files[i], code->root_fd, code->owner, activity);
}

/* Returns NULL for code that no file describes. */
static const struct code_piece *find_piece(const struct jit_code *code, uint64_t address,
                                           int64_t time_ns, const char **description)
{
    for (int i = 0; i < FILE_COUNT; i++) {
        const struct code_map *map = &code->files[i].map;
        const struct code_piece *piece = code_map_find(map, address, time_ns);
        if (piece) {
            *description = map->names.strings.items[piece->name];
            return piece;
        }
    }
    return NULL;
}

/* Once the files describe every method, what they leave out of the runtime's code is a stub. */
static bool is_unlisted_stub(struct jit_code *code, uint64_t address)
{
    if (!map_switch_is_complete(&code->dotnet) || jit_code_state(code) & JIT_IS_FULL)
        return false;
    enum code_owner owner = dotnet_methods_owner(&code->methods, address);
    return owner == CODE_OF_RUNTIME ||
           (owner == CODE_OF_FILE && map_switch_lists_precompiled(&code->dotnet));
}

enum function_kind jit_code_name(struct jit_code *code, uint64_t address, int64_t time_ns,
                                 struct readable_name *name)
{
    const char *description = "";
    if (!find_piece(code, address, time_ns, &description) && is_unlisted_stub(code, address))
        description = DOTNET_UNLISTED_STUB;
    return dotnet_method_name(description, name);
}

const char *jit_code_obstacle(const struct jit_code *code)
{
    return map_switch_shortfall(&code->dotnet);
}

bool jit_code_is_method(const struct jit_code *code, uint64_t address, int64_t time_ns)
{
    const char *description;
    return find_piece(code, address, time_ns, &description) && !dotnet_is_stub(description);
}

bool jit_code_frame_rule(struct jit_code *code, uint64_t address, int64_t time_ns,
                         bool was_interrupted, struct frame_rule *rule)
{
    const char *description;
    const struct code_piece *piece = find_piece(code, address, time_ns, &description);
    /* A jitdump file that was begun later lists the method again, and only that file is open. */
    const struct code_piece *again = code_map_find(&code->files[JITDUMP].map, address, INT64_MAX);
    if (piece && again && again->start == piece->start && again->size == piece->size)
        piece = again;
    return piece && dotnet_methods_frame_rule(&code->methods, code->dotnet.jitdump.fd, piece,
                                              address, was_interrupted, rule);
}

bool jit_code_is_strangers(struct jit_code *code, uint64_t address)
{
    return dotnet_methods_owner(&code->methods, address) == CODE_OF_STRANGER;
}

bool jit_code_may_be_code(struct jit_code *code, uint64_t address)
{
    return dotnet_methods_may_be_code(&code->methods, address);
}

uint8_t jit_code_state(const struct jit_code *code)
{
    uint8_t state = 0;
    if (map_switch_has_file(&code->dotnet))
        state = JIT_HOLDS_MAP | (HAS_LINK_REGISTER ? 0 : JIT_HAS_FRAME_RULES);
    for (int i = 0; i < FILE_COUNT; i++) {
        const struct jit_file *file = &code->files[i];
        state |= (file->was_read ? JIT_HAS_FILE : 0) | (file->map.is_full ? JIT_IS_FULL : 0) |
                 (file->has_wrong_owner && i != ORIGIN_PERF_MAP ? JIT_WRONG_OWNER : 0);
    }
    return state;
}

void jit_code_forget_replaced(struct jit_code *code)
{
    for (int i = 0; i < FILE_COUNT; i++)
        code_map_forget_replaced(&code->files[i].map, code->read_at_ns - MAX_SAMPLE_DELAY_NS);
}
