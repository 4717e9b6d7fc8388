#include "symbolize/jit/jit_code.h"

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
    return code;
}

void jit_code_free(struct jit_code *code)
{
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
    code->read_at_ns = clock_ns(CLOCK_MONOTONIC);
    activity->bytes = 0;
    for (int i = 0; i < FILE_COUNT; i++)
        jit_file_read_more(&code->files[i], code->root_fd, code->owner, activity);
}

const char *jit_code_name(const struct jit_code *code, uint64_t address, int64_t time_ns)
{
    for (int i = 0; i < FILE_COUNT; i++) {
        const struct code_map *map = &code->files[i].map;
        const struct code_piece *piece = code_map_find(map, address, time_ns);
        if (piece)
            return map->names.strings.items[piece->name];
    }
    return NULL;
}

uint8_t jit_code_state(const struct jit_code *code)
{
    uint8_t state = 0;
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
