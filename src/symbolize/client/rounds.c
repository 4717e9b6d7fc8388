#include "symbolize/client/rounds.h"

#include "common/macros.h"
#include "wire/records.h"

enum { ROUND_BYTES = 160 << 10 }; /* about what a socket takes without making its sender wait */

struct round {
    struct connection *connection;
    struct fd_list *fds;
    const address_space *space; /* as last sent in this round */
};

/* The body is size bytes, and then a text unless that is NULL. */
static void add_request(struct round *round, struct request *request, const void *body, size_t size,
                        const char *text)
{
    byte_buffer *bytes = &round->connection->bytes;
    size_t text_size = text ? strlen(text) + 1 : 0;
    request->size = roundup(sizeof *request + size + text_size, sizeof(uint64_t));
    size_t end = bytes->count + request->size;
    buffer_append(bytes, request, sizeof *request);
    buffer_append(bytes, body, size);
    buffer_append(bytes, text, text_size);
    vector_extend(bytes, end);
}

static uint16_t attach(struct round *round, int fd, enum request_flag flag)
{
    if (fd < 0)
        return 0;
    round->fds->items[round->fds->count++] = fd;
    return flag;
}

static void open_binary(struct round *round, struct symbol_file *file)
{
    const struct subject *subject = &file->subject;
    struct request request = {.type = REQUEST_OPEN_BINARY, .subject = subject->id};
    if (subject->strikes < STRIKES_FOR_ALL) {
        request.flags = attach(round, file->fd, OPEN_WITH_FILE);
        request.flags |= attach(round, subject->root_fd, OPEN_WITH_ROOT) |
                         (file->fd < 0 && file->opens_by_path ? OPEN_BY_PATH : 0);
    }
    request.flags |= subject->strikes >= STRIKES_FOR_DWARF ? OPEN_WITHOUT_DWARF : 0;
    struct binary_opening opening = {.identity = file->identity};
    memcpy(opening.build_id, file->build_id, sizeof opening.build_id);
    add_request(round, &request, &opening, offsetof(struct binary_opening, path), subject->label);
    table_clear(&file->functions); /* whose ids were an earlier process's */
}

static void open_jit(struct round *round, const struct jit_subject *jit)
{
    const struct jit_source *source = &jit->source;
    struct request request = {.type = REQUEST_OPEN_JIT,
                              .subject = jit->subject.id,
                              .flags = attach(round, jit->subject.root_fd, OPEN_WITH_ROOT)};
    struct jit_opening opening = {source->pid,
                                  source->own_pid,
                                  source->origin.own_pid,
                                  source->start_unix_ns,
                                  source->origin.start_unix_ns,
                                  source->owner};
    bool has_files = jit->subject.strikes < STRIKES_FOR_DWARF;
    if (!has_files)
        opening.own_pid = opening.origin_own_pid = 0;
    add_request(round, &request, &opening, offsetof(struct jit_opening, jitdump_path),
                has_files && jit->jitdump_path ? jit->jitdump_path : "");
}

/* Returns false if the round has no room for the subject's descriptors. */
static bool ensure_open(struct round *round, struct subject *subject)
{
    if (subject->run == round->connection->run && !subject->must_reopen)
        return true;
    if (round->fds->count + 2 > MAX_ROUND_FDS)
        return false;
    if (subject->kind == SUBJECT_JIT)
        open_jit(round, (struct jit_subject *)subject);
    else if (subject->kind == SUBJECT_SCRIPTS)
        add_request(round,
                    &(struct request){.type = REQUEST_OPEN_SCRIPTS,
                                      .subject = subject->id,
                                      .flags = attach(round, subject->root_fd, OPEN_WITH_ROOT)},
                    NULL, 0, NULL);
    else
        open_binary(round, (struct symbol_file *)subject);
    subject->run = round->connection->run;
    subject->must_reopen = false;
    return true;
}

static bool ensure_mapped(struct round *round, const address_space *space)
{
    if (space == round->space)
        return true;
    vector_each (mapping, space)
        if (!ensure_open(round, &mapping->file->subject))
            return false;
    struct binary_mapping *ranges = XNEWVEC(struct binary_mapping, space->count);
    for (size_t i = 0; i < space->count; i++) {
        const struct file_mapping *mapping = &space->items[i];
        ranges[i] = (struct binary_mapping){mapping->start, mapping->end, mapping->bias,
                                            mapping->file->subject.id};
    }
    add_request(round, &(struct request){.type = REQUEST_MAPPINGS}, ranges,
                space->count * sizeof *ranges, NULL);
    free(ranges);
    round->space = space;
    return true;
}

/* After a script has ended a symbolizer process, the next one is told of none. */
static void add_script_query(struct round *round, struct request *request,
                             const struct query *query)
{
    const struct script_subject *process = (const struct script_subject *)query->subject;
    const struct script_place *place = table_at(&process->places, query->index);
    struct known_script *script = table_at(&process->scripts, place->script);
    if (script->run != round->connection->run && query->subject->strikes < STRIKES_FOR_DWARF) {
        script->run = round->connection->run;
        script->record->header.id = place->script;
        add_request(round,
                    &(struct request){.type = REQUEST_ADD_SCRIPT,
                                      .subject = request->subject,
                                      .flags = script->text.count ? SCRIPT_WITH_TEXT : 0},
                    script->record, script->record->header.size, (const char *)script->text.items);
    }
    struct script_question question = {place->script, place->start, place->offset};
    add_request(round, request, &question, sizeof question,
                process->strings.strings.items[place->name]);
}

/* Returns false if the query must wait for the next round. */
static bool add_query(struct round *round, const struct query *query)
{
    struct request request = {.type = query->type,
                              .flags = query->flags,
                              .address = query->address,
                              .time_ns = query->time_ns};
    if (query->type == QUERY_UNWIND) {
        const struct unwinding *unwinding = query->result;
        const struct stack_copy *copy = unwinding->copy;
        if (!ensure_mapped(round, unwinding->space) ||
            (query->subject && !ensure_open(round, query->subject)))
            return false;
        request.subject = query->subject ? query->subject->id : 0;
        request.capacity = unwinding->capacity;
        add_request(round, &request, copy, stack_copy_bytes(copy), NULL);
        return true;
    }
    if (!ensure_open(round, query->subject))
        return false;
    request.subject = query->subject->id;
    if (query->type == QUERY_SCRIPT_PLACE) {
        add_script_query(round, &request, query);
        return true;
    }
    if (query->type == QUERY_FRAMES) {
        struct symbol_file *file = (struct symbol_file *)query->subject;
        request.flags |= file->must_define_again ? FRAMES_DEFINE_AGAIN : 0;
        file->must_define_again = false;
    }
    add_request(round, &request, NULL, 0, NULL);
    return true;
}

void round_compose(struct connection *connection, struct fd_list *fds)
{
    struct round round = {connection, fds, NULL};
    struct round_header header = {.is_hurried = connection->symbolizer->is_hurried};
    fds->count = connection->bytes.count = 0;
    buffer_append(&connection->bytes, &header, sizeof header);
    vector_each (id, &connection->closed_ids)
        add_request(&round, &(struct request){.type = REQUEST_CLOSE, .subject = *id}, NULL, 0,
                    NULL);
    connection->closed_ids.count = 0;

    size_t next = connection->answered_count;
    while (next < connection->queries.count && connection->bytes.count < ROUND_BYTES &&
           add_query(&round, &connection->queries.items[next]))
        next++;
    connection->sent_count = next;
    header.size = connection->bytes.count - sizeof header;
    memcpy(connection->bytes.items, &header, sizeof header);
}
