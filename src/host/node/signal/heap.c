#include "host/node/signal/heap.h"

struct v8_layout v8;

/* In a string's type: */
enum { SHAPE_BITS = 7, SEQUENTIAL = 0, CONS = 1, EXTERNAL = 2, SLICED = 3, THIN = 5 };
enum { IS_ONE_BYTE = 8, IS_UNCACHED = 16 };

enum { STRING_LENGTH = 12, FIRST_FIELD = 16, SECOND_FIELD = 24, MAX_PIECES = 32 };

bool string_text(uint64_t string, struct wide_text *text)
{
    int64_t length = is_string(string) ? int_field(string, STRING_LENGTH) : -1, start = 0;
    for (int hops = 0; hops < 4 && length >= 0 && is_string(string); hops++) {
        int type = type_of(string), shape = type & SHAPE_BITS;
        if (start < 0 || start + length > int_field(string, STRING_LENGTH) ||
            (shape == EXTERNAL && type & IS_UNCACHED))
            return false;
        if (shape == SEQUENTIAL || shape == EXTERNAL) {
            uint64_t units =
                shape == EXTERNAL ? raw_field(string, SECOND_FIELD) : string - 1 + FIRST_FIELD;
            size_t unit_bytes = type & IS_ONE_BYTE ? 1 : 2;
            *text =
                (struct wide_text){(const char *)units + start * unit_bytes, length, unit_bytes};
            return true;
        }
        if (shape == SLICED)
            start += small_integer(raw_field(string, SECOND_FIELD));
        string = field(string, FIRST_FIELD);
    }
    return false;
}

size_t string_copy(uint64_t string, char *out, size_t room)
{
    uint64_t pending[MAX_PIECES];
    size_t size = 0, count = 0;
    pending[count++] = string;
    for (int steps = 0; count > 0 && steps < MAX_PIECES * MAX_PIECES; steps++) {
        struct wide_text text;
        string = pending[--count];
        if (string_text(string, &text)) {
            size += wide_text_to_utf8(text, out + size, room - size);
        } else if (is_string(string) && (type_of(string) & SHAPE_BITS) == CONS &&
                   count + 2 <= MAX_PIECES) {
            pending[count++] = field(string, SECOND_FIELD);
            pending[count++] = field(string, FIRST_FIELD);
        }
    }
    return size;
}
