/* Names the code that one process generates. */
#include "profile/languages.h"
#include "symbolize/client/connection.h"
#include "symbolize/client/mapped_files.h"
#include "symbolize/client/rename_frames.h"
#include "util/clock.h"

#include <inttypes.h>
#include <stdio.h>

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
    struct jit_subject process;
    struct symbolizer *symbolizer;
    struct mapped_files mapped;
    const char *naming_flag;
    int64_t next_search_ns, search_pause_ns;
    struct table pending;
    bool has_unanswered;   /* a query in the connection may refer to an answer */
    bool has_used_answers; /* so the next request starts a new batch */
    bool has_named, has_nameless;
};

void jit_symbols_add_module(struct jit_symbols *symbols, const char *path)
{
    const struct language *language = language_of_runtime_file(path);
    /* A runtime whose frames wick never shows has its note from aggregate/missing_names.c. */
    if (language && language->kind != FUNCTION_NATIVE && language->perf_map_switch)
        symbols->naming_flag = language->perf_map_switch;
}

struct jit_symbols *jit_symbols_new(struct symbolizer *symbolizer, const struct jit_source *source,
                                    const struct rights *rights)
{
    struct jit_symbols *symbols = xmalloc(sizeof *symbols);
    *symbols = (struct jit_symbols){
        .process = {.source = *source, .answers = TABLE_MAP(struct jit_answer, frame)},
        .symbolizer = symbolizer,
        .search_pause_ns = 10 * NS_PER_MS,
        .pending = TABLE_MAP(struct pending, time_ns),
    };
    const char *program = symbols->process.source.program = xstrdup(source->program ?: "");
    connection_add(connection_for(symbolizer, rights), &symbols->process.subject,
                   xasprintf("the perf map or jitdump file of %s", basename(program)),
                   source->root_fd);
    symbols->process.subject.kind = SUBJECT_JIT;
    jit_symbols_add_module(symbols, program);
    return symbols;
}

/* Reading a process's maps is slow, and what we look for is mapped early if at all. */
static void search_maps(struct jit_symbols *symbols, int64_t time_ns)
{
    if (time_ns < symbols->next_search_ns)
        return;
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns < symbols->next_search_ns)
        return;
    symbols->next_search_ns = now_ns + symbols->search_pause_ns;
    symbols->search_pause_ns = MIN(2 * symbols->search_pause_ns, MAX_SEARCH_PAUSE_NS);
    mapped_files_read(&symbols->mapped, &symbols->process);
    symbols->process.subject.must_reopen |=
        symbols->process.jitdump_path != symbols->mapped.jitdump_path;
    symbols->process.jitdump_path = symbols->mapped.jitdump_path;
}

/* Returns the index of the answer. */
static uint32_t request_name(struct jit_symbols *symbols, uint64_t address, int64_t time_ns,
                             uint16_t flags)
{
    struct jit_subject *process = &symbols->process;
    search_maps(symbols, time_ns);
    uint32_t count = process->answers.count;
    uint32_t index = table_intern(&process->answers, &(struct jit_answer){address, time_ns, 0});
    symbols->has_unanswered |= index == count;
    if (index == count)
        vector_push(&process->subject.connection->queries,
                    (struct query){QUERY_JIT_NAME, flags, index, &process->subject, address,
                                   time_ns, NULL});
    return index;
}

static void forget_answers(struct jit_symbols *symbols)
{
    if (symbols->has_unanswered)
        connection_flush(symbols->process.subject.connection);
    table_clear(&symbols->process.answers);
    symbols->has_used_answers = symbols->has_unanswered = false;
}

void jit_symbols_request(struct jit_symbols *symbols, uint64_t address, int64_t time_ns)
{
    if (symbols->has_used_answers)
        forget_answers(symbols);
    request_name(symbols, address, time_ns, 0);
    uint64_t elf_address;
    struct symbol_file *file = mapped_files_find(&symbols->mapped, address, &elf_address);
    if (file)
        symbol_file_request(file, elf_address);
}

/* Returns 0 for code that no file describes. */
static frame_id described_frame(struct jit_symbols *symbols, uint64_t address, int64_t time_ns)
{
    uint32_t index = request_name(symbols, address, time_ns, 0);
    if (symbols->has_unanswered)
        connection_flush(symbols->process.subject.connection);
    symbols->has_unanswered = false;
    symbols->has_used_answers = true;
    frame_id frame = ((struct jit_answer *)table_at(&symbols->process.answers, index))->frame;
    symbols->has_named |= frame != 0;
    uint64_t elf_address;
    struct symbol_file *file =
        frame ? NULL : mapped_files_find(&symbols->mapped, address, &elf_address);
    return file ? symbol_file_frames(file, elf_address).frames[0] : frame;
}

static frame_id unknown_frame(struct jit_symbols *symbols)
{
    symbols->has_nameless = true;
    return profile_add_named_frame(symbols->symbolizer->profile, UNKNOWN_CODE, FUNCTION_JIT);
}

static frame_id pending_frame(struct jit_symbols *symbols, uint64_t address, int64_t time_ns)
{
    const struct pending *known = table_find(&symbols->pending, &address);
    if (known)
        return known->frame;
    if (symbols->pending.count == MAX_PENDING)
        return unknown_frame(symbols);
    struct profile *profile = symbols->symbolizer->profile;
    char full_name[64];
    snprintf(full_name, sizeof full_name, "0x%" PRIx64 " in process %d", address,
             symbols->process.source.pid);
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
    frame_id frame = described_frame(symbols, address, time_ns);
    if (frame)
        return frame;
    return symbols->process.state & JIT_HAS_FILE ? pending_frame(symbols, address, time_ns)
                                                 : unknown_frame(symbols);
}

bool jit_symbols_has_answered(const struct jit_symbols *symbols)
{
    return symbols->has_named || symbols->has_nameless || symbols->pending.count;
}

bool jit_symbols_has_frame_rules(const struct jit_symbols *symbols)
{
    return symbols->process.state & JIT_HAS_FRAME_RULES;
}

static void name_pending_frames(struct jit_symbols *symbols)
{
    if (!symbols->pending.count)
        return;
    forget_answers(symbols);
    request_name(symbols, 0, INT64_MAX, 0); /* a time yet to come has the files read again */
    for (uint32_t i = 0; i < symbols->pending.count; i++) {
        const struct pending *pending = table_at(&symbols->pending, i);
        jit_symbols_request(symbols, pending->address, pending->time_ns);
    }
    size_t count = symbols->symbolizer->profile->frames.count;
    frame_id *renamed = xcalloc(count, sizeof *renamed);
    for (uint32_t i = 0; i < symbols->pending.count; i++) {
        const struct pending *pending = table_at(&symbols->pending, i);
        renamed[pending->frame] =
            described_frame(symbols, pending->address, pending->time_ns) ?: unknown_frame(symbols);
    }
    rename_frames(symbols->symbolizer->profile, renamed, count);
    free(renamed);
    table_clear(&symbols->pending);
}

static void explain_nameless_frames(const struct jit_symbols *symbols)
{
    struct profile *profile = symbols->symbolizer->profile;
    const char *program = basename(symbols->process.source.program), *flag = symbols->naming_flag;
    if (!symbols->has_nameless)
        return;
    if (symbols->process.state & JIT_WRONG_OWNER)
        profile_add_note(
            profile,
            "The perf map or jitdump file of %s was ignored, since it belongs to another user.",
            program);
    else if (symbols->process.state & JIT_IS_FULL)
        profile_add_note(profile,
                         "%s described more generated code than wick keeps: the rest has no names.",
                         program);
    else if (symbols->process.obstacle[0])
        profile_add_note(profile, "%s in %s have no names: %s.",
                         symbols->has_named ? "Some methods" : "Methods", program,
                         symbols->process.obstacle);
    else if (flag && !symbols->has_named)
        profile_add_note(profile, "Generated code in %s has no names: run it with %s.", program,
                         flag);
}

void jit_symbols_end_period(struct jit_symbols *symbols)
{
    name_pending_frames(symbols);
    explain_nameless_frames(symbols);
    forget_answers(symbols);
    if (symbols->process.state & JIT_HAS_FILE)
        request_name(symbols, 0, INT64_MAX, JIT_END_PERIOD);
    forget_answers(symbols);
}

void jit_symbols_free(struct jit_symbols *symbols)
{
    if (!symbols)
        return;
    name_pending_frames(symbols);
    explain_nameless_frames(symbols);
    connection_remove(&symbols->process.subject);
    if (symbols->process.state & JIT_HOLDS_MAP) /* the symbolizer may be killed after this call */
        connection_flush(symbols->process.subject.connection);
    mapped_files_free(&symbols->mapped);
    table_clear(&symbols->process.answers);
    free((char *)symbols->process.source.program);
    free(symbols);
}
