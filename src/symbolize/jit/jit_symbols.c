/* Names the code that one process generates. */
#include "profile/languages.h"
#include "symbolize/binary.h"
#include "symbolize/jit/jit_file.h"
#include "symbolize/jit/mapped_files.h"
#include "symbolize/jit/rename_frames.h"
#include "util/clock.h"

#include <inttypes.h>
#include <stdio.h>

#define UNKNOWN_CODE "[unknown]"
#define MAX_SEARCH_PAUSE_NS (10 * NS_PER_S)
enum { MAX_PENDING = 1 << 16 };

/* Runtimes buffer megabytes of a jitdump file, so code is often described long after it ran. Until
 * then each address has a frame of its own, to be renamed at the end. */
struct pending {
    uint64_t address;
    int64_t time_ns;
    frame_id frame;
};

struct jit_symbols {
    struct symbolizer *symbolizer;
    struct profile *profile;
    struct jit_source source;
    struct mapped_files mapped;
    struct jit_file perf_map, jitdump, inherited_map;
    const char *naming_flag;
    int64_t read_at_ns, next_search_ns, search_pause_ns;
    struct table pending;
    uint64_t named_count, nameless_count;
};

void jit_symbols_add_module(struct jit_symbols *symbols, const char *path)
{
    const struct language *language = language_of_runtime_file(path);
    if (language && language->perf_map_switch)
        symbols->naming_flag = language->perf_map_switch;
}

static char *perf_map_path(pid_t own_pid)
{
    return own_pid ? xasprintf("/tmp/perf-%d.map", own_pid) : NULL;
}

struct jit_symbols *jit_symbols_new(struct symbolizer *symbolizer, const struct jit_source *source)
{
    struct jit_symbols *symbols = xmalloc(sizeof *symbols);
    *symbols = (struct jit_symbols){
        .symbolizer = symbolizer,
        .profile = symbolizer->profile,
        .source = *source,
        .read_at_ns = INT64_MIN,
        .search_pause_ns = 10 * NS_PER_MS,
        .pending = TABLE_MAP(struct pending, time_ns),
    };
    symbols->source.program = xstrdup(source->program ?: "");
    jit_symbols_add_module(symbols, symbols->source.program);
    jit_file_init(&symbols->perf_map, perf_map_path(source->own_pid), perf_map_parse);
    jit_file_init(&symbols->inherited_map, perf_map_path(source->origin.own_pid), perf_map_parse);
    jit_file_init(&symbols->jitdump, xasprintf("/tmp/jit-%d.dump", source->own_pid), jitdump_parse);
    return symbols;
}

/* Reading a process's maps is slow, and what we look for is mapped early if at all. */
static void search_maps(struct jit_symbols *symbols)
{
    if (symbols->read_at_ns < symbols->next_search_ns)
        return;
    symbols->next_search_ns = symbols->read_at_ns + symbols->search_pause_ns;
    symbols->search_pause_ns = MIN(2 * symbols->search_pause_ns, MAX_SEARCH_PAUSE_NS);
    mapped_files_read(&symbols->mapped, symbols->symbolizer, &symbols->source);
    if (symbols->mapped.jitdump_path && !symbols->jitdump.was_read) {
        free(symbols->jitdump.path);
        symbols->jitdump.path = xstrdup(symbols->mapped.jitdump_path);
    }
}

static void read_files(struct jit_symbols *symbols)
{
    symbols->read_at_ns = clock_ns(CLOCK_MONOTONIC);
    search_maps(symbols);
    const struct jit_source *source = &symbols->source;
    jit_file_read_more(&symbols->perf_map, source, source->start_unix_ns);
    jit_file_read_more(&symbols->jitdump, source, source->start_unix_ns);
    jit_file_read_more(&symbols->inherited_map, source, source->origin.start_unix_ns);
}

/* Returns 0 for code that no file describes. */
static frame_id described_frame(struct jit_symbols *symbols, uint64_t address, int64_t time_ns)
{
    const struct code_map *maps[] = {&symbols->jitdump.map, &symbols->perf_map.map,
                                     &symbols->inherited_map.map};
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        const struct code_piece *piece = code_map_find(maps[i], address, time_ns);
        if (piece) {
            symbols->named_count++;
            return profile_add_named_frame(symbols->profile,
                                           maps[i]->names.strings.items[piece->name], FUNCTION_JIT);
        }
    }
    return mapped_files_frame(&symbols->mapped, address);
}

static frame_id unknown_frame(struct jit_symbols *symbols)
{
    symbols->nameless_count++;
    return profile_add_named_frame(symbols->profile, UNKNOWN_CODE, FUNCTION_JIT);
}

static frame_id pending_frame(struct jit_symbols *symbols, uint64_t address, int64_t time_ns)
{
    const struct pending *known = table_find(&symbols->pending, &address);
    if (known)
        return known->frame;
    if (symbols->pending.count == MAX_PENDING)
        return unknown_frame(symbols);
    struct profile *profile = symbols->profile;
    char full_name[64];
    snprintf(full_name, sizeof full_name, "0x%" PRIx64 " in process %d", address,
             symbols->source.pid);
    struct function function = {.name = profile_add_string(profile, UNKNOWN_CODE),
                                .full_name = profile_add_string(profile, full_name),
                                .kind = FUNCTION_JIT};
    frame_id frame = profile_add_frame(
        profile, (struct frame){.function = profile_add_function(profile, function)});
    table_intern(&symbols->pending, &(struct pending){address, time_ns, frame});
    return frame;
}

frame_id jit_symbols_frame(struct jit_symbols *symbols, uint64_t address, int64_t time_ns)
{
    /* Samples come in batches, so this reads once for each batch. */
    if (time_ns >= symbols->read_at_ns)
        read_files(symbols);
    frame_id frame = described_frame(symbols, address, time_ns);
    if (frame)
        return frame;
    if (symbols->jitdump.was_read || symbols->perf_map.was_read || symbols->inherited_map.was_read)
        return pending_frame(symbols, address, time_ns);
    return unknown_frame(symbols);
}

static void name_pending_frames(struct jit_symbols *symbols)
{
    if (!symbols->pending.count)
        return;
    read_files(symbols);
    size_t count = symbols->profile->frames.count;
    frame_id *renamed = xcalloc(count, sizeof *renamed);
    for (uint32_t i = 0; i < symbols->pending.count; i++) {
        const struct pending *pending = table_at(&symbols->pending, i);
        renamed[pending->frame] =
            described_frame(symbols, pending->address, pending->time_ns) ?: unknown_frame(symbols);
    }
    rename_frames(symbols->profile, renamed, count);
    free(renamed);
}

static void explain_nameless_frames(const struct jit_symbols *symbols)
{
    struct profile *profile = symbols->profile;
    const char *program = basename(symbols->source.program), *flag = symbols->naming_flag;
    if (symbols->perf_map.has_wrong_owner || symbols->jitdump.has_wrong_owner)
        profile_add_note(
            profile,
            "The perf map or jitdump file of %s was ignored, since it belongs to another user.",
            program);
    else if (symbols->perf_map.map.is_full || symbols->jitdump.map.is_full)
        profile_add_note(profile,
                         "%s described more generated code than wick keeps: the rest has no names.",
                         program);
    else if (flag && !symbols->named_count)
        profile_add_note(profile, "Generated code in %s has no names: run it with %s.", program,
                         flag);
}

void jit_symbols_free(struct jit_symbols *symbols)
{
    if (!symbols)
        return;
    name_pending_frames(symbols);
    if (symbols->nameless_count)
        explain_nameless_frames(symbols);
    jit_file_free(&symbols->perf_map);
    jit_file_free(&symbols->jitdump);
    jit_file_free(&symbols->inherited_map);
    mapped_files_free(&symbols->mapped);
    table_clear(&symbols->pending);
    free((char *)symbols->source.program);
    free(symbols);
}
