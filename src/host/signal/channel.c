#include "host/signal/channel.h"

#include "common/bytes.h"
#include "common/macros.h"

#include <limits.h>

struct channel channel;

bool channel_enter(void)
{
    channel.users++;
    if (!channel.open || channel.ring.control->stopped) {
        channel_leave();
        return false;
    }
    struct ring_control *control = channel.ring.control;
    uint32_t names_epoch = control->names_epoch;
    if (UNLIKELY(channel.names_epoch != names_epoch))
        control->seen_names_epoch = channel.names_epoch = names_epoch;
    return true;
}

void channel_leave(void)
{
    channel.users--;
}

uint32_t channel_new_id(enum id_kind kind)
{
    return ++channel.ring.control->last_id[kind];
}

struct reservation channel_reserve(enum record_type type, uint16_t flags, uint32_t id, size_t size)
{
    /* The last cells are for news of processes, which no later record would make up for. */
    const struct ring_control *control = channel.ring.control;
    uint64_t head = control->head;
    int64_t cells = (int64_t)(head - control->tail + howmany(size, RING_CELL_BYTES));
    bool is_vital = type == RECORD_EXEC || type == RECORD_WRITE || type == RECORD_TRACE ||
                    type == RECORD_WAIT_END || type == RECORD_TURN;
    if (UNLIKELY(cells > (int64_t)channel.ring.cell_count / 32 * 31) && !is_vital)
        return (struct reservation){0};
    struct reservation reservation = ring_reserve(&channel.ring, size);
    if (reservation.bytes)
        *(struct record *)reservation.bytes = (struct record){size, type, flags, id, {0}};
    return reservation;
}

bool channel_is_crowded(void)
{
    const struct ring_control *control = channel.ring.control;
    return (int64_t)(control->head - control->tail) > (int64_t)channel.ring.cell_count / 2;
}

static char *append_text(char *out, const char *text, size_t length)
{
    copy_bytes(out, text, length);
    out[length] = '\0';
    return out + length + 1;
}

bool channel_send(const struct record *record, size_t size, const char *text)
{
    size_t length = text ? text_length(text, PATH_MAX) : 0;
    struct reservation reservation =
        channel_reserve(record->type, record->flags, record->id, size + length + (text != NULL));
    if (!reservation.bytes)
        return false;
    copy_bytes((struct record *)reservation.bytes + 1, record + 1, size - sizeof *record);
    if (text)
        append_text((char *)reservation.bytes + size, text, length);
    return ring_commit(reservation);
}

bool channel_send_function(uint32_t id, uint32_t kind, uint32_t start_line, const char *name,
                           size_t name_length, const char *file, size_t file_length)
{
    size_t size = sizeof(struct function_record) + name_length + file_length + 2;
    struct reservation reservation = channel_reserve(RECORD_FUNCTION, 0, id, size);
    struct function_record *record = reservation.bytes;
    if (!record)
        return false;
    record->kind = kind;
    record->start_line = start_line;
    append_text(append_text(record->text, name, name_length), file, file_length);
    return ring_commit(reservation);
}

void channel_check_worker(int64_t now_ns, int64_t patience_ns)
{
    static _Atomic uint32_t last_heartbeat, last_epoch;
    static _Atomic int64_t silent_since_ns;
    struct ring_control *control = channel.ring.control;
    if (last_heartbeat != control->heartbeat || last_epoch != channel.epoch) {
        silent_since_ns = now_ns;
        last_epoch = channel.epoch;
        last_heartbeat = control->heartbeat;
    } else if (now_ns - silent_since_ns > patience_ns) {
        control->stopped = true;
    }
}

void channel_note(const char *text)
{
    if (channel_enter()) {
        channel_send(&(struct record){.type = RECORD_NOTE}, sizeof(struct record), text);
        channel_leave();
    }
}
