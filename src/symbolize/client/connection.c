#include "symbolize/client/connection.h"

#include "symbolize/client/replies.h"
#include "symbolize/client/rounds.h"
#include "util/clock.h"

#include <unistd.h>

#define RETRY_AFTER_NS (2 * NS_PER_S)

enum {
    MAX_PROCESSES = 32,
    MAX_FAILURES = 3,
    MAX_REPLIES_WITHOUT_ANSWER = 1024,
};

struct connection *connection_for(struct symbolizer *symbolizer, const struct rights *rights)
{
    vector_each (connection, &symbolizer->connections)
        if (rights_equal(&(*connection)->rights, rights))
            return *connection;
    struct connection *connection = xmalloc(sizeof *connection);
    *connection = (struct connection){.symbolizer = symbolizer, .rights = *rights};
    vector_push(&symbolizer->connections, connection);
    return connection;
}

void connection_stop(struct connection *connection)
{
    if (connection->child.pid)
        child_process_end(&connection->child);
    vector_free(&connection->bytes);
}

void connection_free(struct connection *connection)
{
    connection_stop(connection);
    vector_free(&connection->subjects);
    vector_free(&connection->closed_ids);
    vector_free(&connection->queries);
    free(connection);
}

static void make_room_for_process(struct symbolizer *symbolizer)
{
    struct connection *least_recent = NULL;
    size_t count = 0;
    vector_each (other, &symbolizer->connections) {
        if (!(*other)->child.pid)
            continue;
        count++;
        if (!least_recent || (*other)->used_at_ns < least_recent->used_at_ns)
            least_recent = *other;
    }
    if (count >= MAX_PROCESSES)
        connection_stop(least_recent);
}

bool connection_start(struct connection *connection)
{
    connection->used_at_ns = clock_ns(CLOCK_MONOTONIC);
    if (connection->child.pid)
        return true;
    if (connection->used_at_ns < connection->retry_at_ns)
        return false;
    make_room_for_process(connection->symbolizer);
    connection->run++;
    connection->closed_ids.count = 0;
    return child_process_start(&connection->child, &connection->rights);
}

void connection_add(struct connection *connection, struct subject *subject, char *label,
                    int root_fd)
{
    *subject = (struct subject){.connection = connection,
                                .id = ++connection->symbolizer->last_id,
                                .root_fd = root_fd,
                                .label = label};
    vector_push(&connection->subjects, subject);
}

void connection_remove(struct subject *subject)
{
    struct connection *connection = subject->connection;
    if (connection->queries.count)
        connection_flush(connection);
    if (connection->child.pid && subject->run == connection->run)
        vector_push(&connection->closed_ids, subject->id);
    size_t kept = 0;
    vector_each (other, &connection->subjects)
        if (*other != subject)
            connection->subjects.items[kept++] = *other;
    connection->subjects.count = kept;
    free(subject->label);
}

static bool send_download(struct connection *connection, const char *build_id)
{
    struct symbolizer *symbolizer = connection->symbolizer;
    int fd = debuginfod_fetch(&symbolizer->debuginfod, symbolizer->profile, build_id);
    bool is_sent = child_process_send(&connection->child, "", 1, &(struct fd_list){{fd}, fd >= 0});
    if (fd >= 0)
        close(fd);
    return is_sent;
}

/* Returns false if the process failed before the round's end. */
static bool run_round(struct connection *connection)
{
    struct child_process *child = &connection->child;
    byte_buffer *buffer = &connection->bytes;
    struct fd_list fds;
    round_compose(connection, &fds);
    child_process_note_progress(child);
    if (!child_process_send(child, buffer->items, buffer->count, &fds))
        return false;

    struct reply_bytes unread = {buffer->items, 0};
    for (int without_answer = 0; without_answer < MAX_REPLIES_WITHOUT_ANSWER;) {
        const char *build_id;
        enum reply_outcome outcome = reply_take(connection, &unread, &build_id);
        if (outcome == REPLY_ENDED_ROUND)
            return true;
        if (outcome == REPLY_IS_INVALID)
            break;
        if (outcome == REPLY_IS_PARTIAL) {
            if (unread.next != buffer->items)
                memmove(buffer->items, unread.next, unread.left);
            buffer->count = unread.left;
            if (!child_process_receive(child, buffer))
                return false;
            unread = (struct reply_bytes){buffer->items, buffer->count};
        } else if (outcome == REPLY_ANSWERED_QUERY) {
            without_answer = 0;
            connection->failures = 0;
            child_process_note_progress(child);
        } else {
            without_answer++;
            if (outcome == REPLY_WANTS_DOWNLOAD && !send_download(connection, build_id))
                return false;
        }
    }
    child->fate = CHILD_CRASHED;
    return false;
}

static const char *describe_fate(enum child_fate fate)
{
    return fate == CHILD_LOOPED       ? "took too long"
           : fate == CHILD_WAS_KILLED ? "was killed"
           : fate == CHILD_WAS_STUCK  ? "got stuck"
                                      : "crashed";
}

/* Returns false if there is no such subject, or it was no longer being read. */
static bool blame(struct connection *connection, uint32_t id, enum child_fate fate)
{
    struct subject *subject = NULL;
    vector_each (candidate, &connection->subjects)
        subject = (*candidate)->id == id ? *candidate : subject;
    if (!subject || subject->strikes >= STRIKES_FOR_ALL)
        return false;
    bool is_at_fault = fate == CHILD_CRASHED || fate == CHILD_LOOPED;
    subject->strikes += is_at_fault ? 2 : 1;
    if (subject->strikes >= STRIKES_FOR_DWARF)
        profile_add_note(connection->symbolizer->profile,
                         "The symbolizer %s while it read %s%s: some frames have no %s.",
                         describe_fate(fate), subject->label,
                         is_at_fault ? ", which may be corrupt or overwritten" : "",
                         subject->kind != SUBJECT_BINARY || subject->strikes >= STRIKES_FOR_ALL
                             ? "names"
                             : "lines or inlined functions");
    return true;
}

static void give_up(struct connection *connection, const char *what_happened, const char *detail)
{
    profile_add_note(connection->symbolizer->profile,
                     "The symbolizer %s%s: some frames have no names, and stacks that it unwinds "
                     "are truncated.",
                     what_happened, detail);
    connection->retry_at_ns = clock_ns(CLOCK_MONOTONIC) + RETRY_AFTER_NS;
}

static void recover(struct connection *connection)
{
    uint32_t id = child_process_end(&connection->child);
    enum child_fate fate = connection->child.fate;
    if (!blame(connection, id, fate) && ++connection->failures >= MAX_FAILURES)
        give_up(connection, describe_fate(fate), " again and again");
}

void connection_flush(struct connection *connection)
{
    while (connection->answered_count < connection->queries.count ||
           (connection->closed_ids.count && connection->child.pid)) {
        if (!connection_start(connection)) {
            if (connection->used_at_ns >= connection->retry_at_ns) {
                char *cause = xasprintf(" (%m)");
                give_up(connection, "could not be started", cause);
                free(cause);
            }
            break;
        }
        if (!run_round(connection))
            recover(connection);
    }
    /* The addresses that went unanswered are requested again at their next use. */
    for (size_t i = connection->answered_count; i < connection->queries.count; i++) {
        const struct query *query = &connection->queries.items[i];
        if (query->type == QUERY_FRAMES)
            ((struct span *)table_at(&((struct symbol_file *)query->subject)->spans, query->index))
                ->is_requested = false;
    }
    connection->queries.count = connection->answered_count = 0;
}
