/* In the reader, a script's text is sent at once, since no program waits for that. */
#include "host/node/signal/outbox.h"

#include "wire/scripts.h"

enum { PIECE_UNITS = 1024, MAX_UTF8_BYTES = 4 };

struct parcel {
    struct wide_text text;
};

struct parcel *outbox_pack(struct wide_text text)
{
    static struct parcel parcel;
    parcel.text = text;
    return &parcel;
}

void outbox_post(struct parcel *parcel, uint32_t script_id)
{
    enum { HIGH_SURROGATE = 0xd800, SURROGATES = 0x400 };
    struct wide_text rest = parcel->text;
    do {
        uint16_t units[PIECE_UNITS] = {0};
        char bytes[PIECE_UNITS * MAX_UTF8_BYTES + 1];
        struct wide_text piece = {units, MIN(rest.length, PIECE_UNITS), rest.unit_bytes};
        runtime_peek(units, (uintptr_t)rest.units, piece.length * piece.unit_bytes);
        if (piece.length < rest.length)
            piece.length -= wide_text_at(piece, piece.length - 1) - HIGH_SURROGATE < SURROGATES;
        bytes[wide_text_to_utf8(piece, bytes, sizeof bytes - 1)] = '\0';
        rest.units = (const char *)rest.units + piece.length * piece.unit_bytes;
        rest.length -= piece.length;
        struct record header = {.type = RECORD_SCRIPT_TEXT,
                                .flags = rest.length ? 0 : SCRIPT_TEXT_ENDS,
                                .id = script_id};
        channel_send(&header, sizeof header, bytes);
    } while (rest.length);
}

void outbox_discard(struct parcel *parcel)
{
}

void outbox_send_some(void)
{
}
