#include "symbolize/script/script_text.h"

#include "common/macros.h"

enum { MARK_BYTES = 256 };

typedef bool place_order(struct text_place place, struct text_place wanted);

static bool byte_is_before(struct text_place place, struct text_place wanted)
{
    return place.byte < wanted.byte;
}

static bool offset_is_before(struct text_place place, struct text_place wanted)
{
    return place.offset < wanted.offset;
}

static bool position_is_before(struct text_place place, struct text_place wanted)
{
    return compare_positions(place.position, wanted.position) < 0;
}

/* Steps over one character. JavaScript also ends a line at U+2028 and U+2029. */
static inline void advance(const struct script_text *text, struct text_place *place)
{
    const uint8_t *at = (const uint8_t *)text->bytes + place->byte;
    uint32_t size = 1, units = 1;
    bool ends_line = *at == '\n' || (*at == '\r' && at[1] != '\n');
    if (*at >= 0xc0) {
        while (size < 4 && (at[size] & 0xc0) == 0x80)
            size++;
        units += size == 4;
        ends_line = size == 3 && at[0] == 0xe2 && at[1] == 0x80 && (at[2] | 1) == 0xa9;
    }
    place->byte += size;
    place->offset += units;
    place->position.line += ends_line;
    place->position.column = ends_line ? 0 : place->position.column + units;
}

/* Steps over MARK_BYTES at once, if each is a character and only newlines end lines. */
static bool advance_over_plain(const struct script_text *text, struct text_place *place)
{
    const char *bytes = text->bytes + place->byte;
    uint8_t is_odd = 0;
    uint16_t lines = 0;
    if (text->size - place->byte < MARK_BYTES)
        return false;
    for (int i = 0; i < MARK_BYTES; i++) {
        is_odd |= (bytes[i] & 0x80) | (bytes[i] == '\r');
        lines += bytes[i] == '\n';
    }
    if (is_odd)
        return false;
    const char *newline = memrchr(bytes, '\n', MARK_BYTES);
    place->byte += MARK_BYTES;
    place->offset += MARK_BYTES;
    place->position.line += lines;
    place->position.column =
        newline ? bytes + MARK_BYTES - 1 - newline : place->position.column + MARK_BYTES;
    return true;
}

static void add_marks(struct script_text *text, place_order *is_before, struct text_place wanted)
{
    if (!text->marks.count)
        vector_push(&text->marks, (struct text_place){0});
    struct text_place last = text->marks.items[text->marks.count - 1];
    while (last.byte < text->size && is_before(last, wanted)) {
        size_t end = MIN(last.byte + MARK_BYTES, text->size);
        if (!advance_over_plain(text, &last))
            while (last.byte < end)
                advance(text, &last);
        vector_push(&text->marks, last);
    }
}

static struct text_place find(struct script_text *text, place_order *is_before,
                              struct text_place wanted)
{
    add_marks(text, is_before, wanted);
    size_t low = 0;
    for (size_t high = text->marks.count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(is_before(text->marks.items[middle], wanted) ? &low : &high) = middle;
    }
    struct text_place place = text->marks.items[low];
    while (place.byte < text->size && is_before(place, wanted))
        advance(text, &place);
    return place;
}

struct text_place script_text_at_byte(struct script_text *text, uint32_t byte)
{
    return find(text, byte_is_before, (struct text_place){.byte = byte});
}

struct text_place script_text_at_offset(struct script_text *text, uint32_t offset)
{
    return find(text, offset_is_before, (struct text_place){.offset = offset});
}

struct text_place script_text_at_position(struct script_text *text, struct text_position position)
{
    return find(text, position_is_before, (struct text_place){.position = position});
}

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return end + (*end != '\0');
}

/* Returns 1 if the whole line has the part's letters in order, -1 if not, and 0 if it has none. */
static int judge_line(const char *part, const char *whole)
{
    int verdict = 0;
    for (; *part && *part != '\n'; part++) {
        if ((uint8_t)((*part | 0x20) - 'a') > 'z' - 'a')
            continue;
        while (*whole && *whole != '\n' && *whole != *part)
            whole++;
        if (*whole++ != *part)
            return -1;
        verdict = 1;
    }
    return verdict;
}

/* A wrapper changes the first line, and adds lines after the last. */
bool script_text_keeps_lines(const struct script_text *ran, const struct script_text *file)
{
    enum { KEPT_FOR_EACH_CHANGED = 9, MAX_ADDED = 2 };
    if (ran->size == file->size && memcmp(ran->bytes, file->bytes, ran->size) == 0)
        return true;
    size_t kept = 0, changed = 0, added = 0;
    const char *theirs = next_line(file->bytes);
    for (const char *ours = next_line(ran->bytes); *ours; ours = next_line(ours)) {
        int verdict = judge_line(ours, theirs);
        kept += verdict > 0;
        *(*theirs ? &changed : &added) += verdict < 0;
        theirs = next_line(theirs);
    }
    bool was_joined = !kept && *theirs;
    return kept >= KEPT_FOR_EACH_CHANGED * changed && added <= MAX_ADDED && !was_joined;
}

void script_text_free(struct script_text *text)
{
    free(text->bytes);
    vector_free(&text->marks);
}
