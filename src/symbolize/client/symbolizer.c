#include "symbolize/client/connection.h"
#include "symbolize/client/replies.h"
#include "util/clock.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* An idle process of another user would count against that user's limits, and block userdel. */
#define MAX_IDLE_NS (10 * NS_PER_S)

enum { MAX_ROOTS = 256 };

struct symbolizer *symbolizer_new(struct profile *profile)
{
    struct symbolizer *symbolizer = xmalloc(sizeof *symbolizer);
    *symbolizer = (struct symbolizer){.profile = profile};
    return symbolizer;
}

static void forget_frames(struct symbol_file *file)
{
    file->module = 0;
    file->must_define_again = true;
    table_clear(&file->spans);
    table_clear(&file->functions);
    vector_free(&file->frames);
}

static void free_file(struct symbol_file *file)
{
    connection_remove(&file->subject);
    if (file->subject.root_fd >= 0) {
        close(file->subject.root_fd);
        file->subject.connection->symbolizer->root_count--;
    }
    forget_frames(file);
    free(file);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    vector_each (entry, &symbolizer->connections) {
        struct connection *connection = *entry;
        connection->queries.count = 0;
        for (size_t i = connection->subjects.count; i-- > 0;)
            free_file((struct symbol_file *)connection->subjects.items[i]);
        connection_free(connection);
    }
    vector_free(&symbolizer->connections);
    string_table_free(&symbolizer->unread_paths);
    debuginfod_close(&symbolizer->debuginfod);
    free(symbolizer);
}

void symbolizer_prepare(struct symbolizer *symbolizer, const struct rights *rights)
{
    connection_start(connection_for(symbolizer, rights));
}

void symbolizer_count_process(struct symbolizer *symbolizer, const struct rights *rights,
                              int change)
{
    connection_for(symbolizer, rights)->profiled_count += change;
}

void symbolizer_hurry(struct symbolizer *symbolizer)
{
    symbolizer->is_hurried = true;
}

void symbolizer_flush(struct symbolizer *symbolizer)
{
    vector_each (connection, &symbolizer->connections)
        connection_flush(*connection);
    size_t kept = 0;
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    vector_each (entry, &symbolizer->connections) {
        struct connection *connection = *entry;
        bool is_idle = !connection->profiled_count && now_ns - connection->used_at_ns > MAX_IDLE_NS;
        if (is_idle && connection->child.pid && connection->rights.uid != geteuid())
            connection_stop(connection);
        if (is_idle && !connection->subjects.count)
            connection_free(connection);
        else
            symbolizer->connections.items[kept++] = connection;
    }
    symbolizer->connections.count = kept;
}

void symbolizer_use_profile(struct symbolizer *symbolizer, struct profile *profile)
{
    symbolizer_flush(symbolizer);
    symbolizer->profile = profile;
    string_table_free(&symbolizer->unread_paths);
    vector_each (connection, &symbolizer->connections)
        vector_each (subject, &(*connection)->subjects)
            if ((*subject)->kind == SUBJECT_BINARY)
                forget_frames((struct symbol_file *)*subject);
}

static int keep_root(struct symbolizer *symbolizer, int fd)
{
    int kept = fd >= 0 && symbolizer->root_count < MAX_ROOTS ? fcntl(fd, F_DUPFD_CLOEXEC, 3) : -1;
    symbolizer->root_count += kept >= 0;
    return kept;
}

static char *path_before_deletion(const char *path)
{
    static const char mark[] = " (deleted)";
    size_t length = strlen(path), mark_length = sizeof mark - 1;
    bool is_marked = length > mark_length && strcmp(path + length - mark_length, mark) == 0;
    return xstrndup(path, is_marked ? length - mark_length : length);
}

struct symbol_file *symbolizer_add_file(struct symbolizer *symbolizer,
                                        const struct file_source *source)
{
    struct symbol_file *file = xmalloc(sizeof *file);
    *file = (struct symbol_file){.users = 1,
                                 .fd = source->fd,
                                 .inode = source->inode,
                                 .identity = file_identity_of(source->fd),
                                 .opens_by_path = source->fd >= 0,
                                 .spans = TABLE_MAP(struct span, first),
                                 .functions = TABLE_MAP(struct known_function, function)};
    snprintf(file->build_id, sizeof file->build_id, "%s", source->build_id);
    connection_add(connection_for(symbolizer, source->rights), &file->subject,
                   path_before_deletion(source->path), keep_root(symbolizer, source->root_fd));
    return file;
}

struct symbol_file *symbolizer_open_file(struct symbolizer *symbolizer, const char *path,
                                         const char *build_id)
{
    struct rights rights = own_rights();
    struct symbol_file *file =
        symbolizer_add_file(symbolizer, &(struct file_source){path, build_id, -1, -1, 0, &rights});
    file->opens_by_path = true;
    return file;
}

struct symbol_file *symbol_file_for_rights(const struct symbol_file *file,
                                           const struct rights *rights, int root_fd)
{
    struct file_source source = {file->subject.label, file->build_id, -1, root_fd,
                                 file->inode,         rights};
    struct symbol_file *other = symbolizer_add_file(file->subject.connection->symbolizer, &source);
    other->fd = file->fd;
    other->identity = file->identity;
    other->opens_by_path = file->opens_by_path;
    return other;
}

bool symbol_file_has_rights(const struct symbol_file *file, const struct rights *rights)
{
    return rights_equal(&file->subject.connection->rights, rights);
}

static void ask_now(struct symbol_file *file, enum request_type type, uint64_t address,
                    void *result)
{
    struct connection *connection = file->subject.connection;
    vector_push(&connection->queries,
                (struct query){
                    .type = type, .subject = &file->subject, .address = address, .result = result});
    connection_flush(connection);
}

void symbol_file_return_fd(struct symbol_file *file)
{
    if (file->fd >= 0) /* any query opens the file, and this one reads only its headers */
        symbol_file_address_of_offset(file, 0, &(uint64_t){0});
    file->fd = -1;
}

void symbol_file_drop_user(struct symbol_file *file)
{
    if (--file->users == 0)
        free_file(file);
}

void symbol_file_release(struct symbol_file *file)
{
    if (file->users > 1) /* a process that maps it a second time still needs it */
        symbol_file_return_fd(file);
    symbol_file_drop_user(file);
}

static const struct span *request_span(struct symbol_file *file, uint64_t elf_address)
{
    uint32_t index = table_intern(&file->spans, &(struct span){.elf_address = elf_address});
    struct span *span = table_at(&file->spans, index);
    if (!span->is_requested)
        vector_push(&file->subject.connection->queries, (struct query){.type = QUERY_FRAMES,
                                                                       .index = index,
                                                                       .subject = &file->subject,
                                                                       .address = elf_address});
    span->is_requested = true;
    return span;
}

void symbol_file_request(struct symbol_file *file, uint64_t elf_address)
{
    request_span(file, elf_address);
}

/* The symbolizer process has its own copy of the vDSO. */
static bool is_unreadable(const struct symbol_file *file)
{
    return file->subject.strikes >= STRIKES_FOR_ALL ||
           (!file->opens_by_path && strcmp(file->subject.label, "[vdso]") != 0);
}

bool symbolizer_failed_to_read(const struct symbolizer *symbolizer, const char *path)
{
    vector_each (unread, &symbolizer->unread_paths.strings)
        if (strcmp(*unread, path) == 0)
            return true;
    return false;
}

struct frame_span symbol_file_frames(struct symbol_file *file, uint64_t elf_address)
{
    const struct span *span = request_span(file, elf_address);
    if (!span->count)
        connection_flush(file->subject.connection);
    if (!span->count || is_unreadable(file))
        string_table_intern(&file->subject.connection->symbolizer->unread_paths,
                            file->subject.label, strlen(file->subject.label));
    if (span->count)
        return (struct frame_span){file->frames.items + span->first, span->count};
    file->unanswered_frame = nameless_frame(file, elf_address);
    return (struct frame_span){&file->unanswered_frame, 1};
}

bool symbol_file_address_of_offset(struct symbol_file *file, uint64_t file_offset,
                                   uint64_t *elf_address)
{
    struct found_address found = {0};
    ask_now(file, QUERY_ADDRESS, file_offset, &found);
    *elf_address = found.elf_address;
    return found.is_found;
}

bool symbol_file_has_offline_rules(struct symbol_file *file)
{
    if (!file->knows_offline_rules)
        ask_now(file, QUERY_OFFLINE_RULES, 0, NULL);
    return !file->knows_offline_rules || file->has_offline_rules;
}

struct machine_code symbol_file_code(struct symbol_file *file, uint64_t elf_address)
{
    struct machine_code code = {0};
    ask_now(file, QUERY_CODE, elf_address, &code);
    return code;
}

void symbolizer_request_unwinding(struct symbolizer *symbolizer, const struct rights *rights,
                                  struct unwinding *unwinding)
{
    struct connection *connection = connection_for(symbolizer, rights);
    vector_push(
        &connection->queries,
        (struct query){.type = QUERY_UNWIND,
                       .flags = unwinding->uses_libunwind ? UNWIND_BY_LIBUNWIND : 0,
                       .subject = unwinding->jit ? jit_symbols_subject(unwinding->jit) : NULL,
                       .time_ns = unwinding->time_ns,
                       .result = unwinding});
}
