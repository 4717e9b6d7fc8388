#include "host/node/signal/outbox.h"

#include "common/bytes.h"
#include "wire/scripts.h"

#include <sys/mman.h>

enum { PIECE_UNITS = 2048, MAX_UTF8_BYTES = 4 };

/* In a mapping of its own. It belongs to the thread that took it off the list. */
struct parcel {
    struct parcel *next;
    size_t mapped_bytes;
    uint32_t epoch, pid, script_id;
    struct wide_text unsent;
    uint16_t units[];
};

static _Atomic(struct parcel *) posted;

struct parcel *outbox_pack(struct wide_text text)
{
    size_t size = text.length * text.unit_bytes, mapped_bytes = sizeof(struct parcel) + size;
    long address = kernel_call(SYS_mmap, NULL, mapped_bytes, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address < 0)
        return NULL;
    struct parcel *parcel = (struct parcel *)address;
    parcel->mapped_bytes = mapped_bytes;
    parcel->epoch = channel.epoch;
    parcel->pid = kernel_call(SYS_getpid);
    parcel->unsent = (struct wide_text){parcel->units, text.length, text.unit_bytes};
    if (runtime_peek(parcel->units, (uint64_t)text.units, size) == size)
        return parcel;
    outbox_discard(parcel);
    return NULL;
}

void outbox_discard(struct parcel *parcel)
{
    kernel_call(SYS_munmap, parcel, parcel->mapped_bytes);
}

static void put_on_list(struct parcel *parcel)
{
    parcel->next = posted;
    while (!atomic_compare_exchange_weak(&posted, &parcel->next, parcel))
        continue;
}

/* The rest of the ring is for samples. */
static bool ring_can_spare(void)
{
    const struct ring_control *control = channel.ring.control;
    return (int64_t)(control->head - control->tail) < (int64_t)channel.ring.cell_count * 3 / 8;
}

/* A piece never ends between the two units of one character. */
static size_t piece_length(struct wide_text text)
{
    enum { HIGH_SURROGATE = 0xd800, SURROGATES = 0x400 };
    if (text.length <= PIECE_UNITS)
        return text.length;
    return PIECE_UNITS - (wide_text_at(text, PIECE_UNITS - 1) - HIGH_SURROGATE < SURROGATES);
}

/* Returns whether all is sent. */
static bool send_pieces(struct parcel *parcel)
{
    struct wide_text *unsent = &parcel->unsent;
    while (ring_can_spare()) {
        char bytes[PIECE_UNITS * MAX_UTF8_BYTES];
        struct wide_text piece = {unsent->units, piece_length(*unsent), unsent->unit_bytes};
        size_t size = wide_text_to_utf8(piece, bytes, sizeof bytes);
        bool is_last = piece.length == unsent->length;
        struct reservation reservation =
            channel_reserve(RECORD_SCRIPT_TEXT, is_last ? SCRIPT_TEXT_ENDS : 0, parcel->script_id,
                            sizeof(struct text_record) + size + 1);
        struct text_record *record = reservation.bytes;
        if (!record)
            break;
        copy_bytes(record->text, bytes, size);
        record->text[size] = '\0';
        if (!ring_commit(reservation))
            break;
        if (is_last)
            return true;
        unsent->units = (const char *)unsent->units + piece.length * piece.unit_bytes;
        unsent->length -= piece.length;
    }
    return false;
}

void outbox_post(struct parcel *parcel, uint32_t script_id)
{
    parcel->script_id = script_id;
    put_on_list(parcel);
    outbox_send_some();
}

void outbox_send_some(void)
{
    if (!atomic_load_explicit(&posted, memory_order_relaxed))
        return;
    /* What an earlier recording left is dropped, and so are a forked child's copies. */
    uint32_t pid = kernel_call(SYS_getpid);
    uint64_t head = channel.ring.control->head;
    for (struct parcel *parcel = atomic_exchange(&posted, NULL), *next; parcel; parcel = next) {
        next = parcel->next;
        if (parcel->epoch != channel.epoch || parcel->pid != pid || send_pieces(parcel))
            outbox_discard(parcel);
        else
            put_on_list(parcel);
    }
    if (posted && channel.ring.control->head != head)
        worker_wake();
}
