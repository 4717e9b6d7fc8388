#include "symbolize/client/replies.h"

#include "common/macros.h"
#include "profile/languages.h"

#include <inttypes.h>

enum { MAX_NOTES = 64 };

/* The one door to a reply's bytes. Returns NULL if there are too few. */
static const uint8_t *take_bytes(struct reply_bytes *bytes, size_t size)
{
    if (size > bytes->left)
        return NULL;
    bytes->next += size;
    bytes->left -= size;
    return bytes->next - size;
}

static bool take(struct reply_bytes *bytes, void *value, size_t size)
{
    const uint8_t *taken = take_bytes(bytes, size);
    if (taken)
        memcpy(value, taken, size);
    return taken;
}

static const char *take_text(struct reply_bytes *bytes)
{
    const uint8_t *end = memchr(bytes->next, '\0', MIN(bytes->left, MAX_REPLY_TEXT_BYTES));
    return end ? (const char *)take_bytes(bytes, end + 1 - bytes->next) : NULL;
}

static struct profile *profile_of(const struct subject *subject)
{
    return subject->connection->symbolizer->profile;
}

static function_id add_function(struct symbol_file *file, struct function function)
{
    struct profile *profile = profile_of(&file->subject);
    if (!file->module)
        file->module = profile_add_module(
            profile, (struct module){profile_add_string(profile, file->subject.label),
                                     profile_add_string(profile, file->build_id)});
    function.module = file->module;
    function.kind = FUNCTION_NATIVE;
    return profile_add_function(profile, function);
}

static uint32_t frame_address(uint64_t elf_address)
{
    return elf_address <= UINT32_MAX ? elf_address : 0;
}

frame_id nameless_frame(struct symbol_file *file, uint64_t elf_address)
{
    struct profile *profile = profile_of(&file->subject);
    char *name = xasprintf("%s+0x%" PRIx64, lbasename(file->subject.label), elf_address);
    struct function function = {.name = profile_add_string(profile, name),
                                .elf_address = elf_address};
    free(name);
    return profile_add_frame(profile, (struct frame){.function = add_function(file, function),
                                                     .elf_address = frame_address(elf_address)});
}

static bool take_function(struct symbol_file *file, struct reply_bytes *bytes, uint32_t id)
{
    struct profile *profile = profile_of(&file->subject);
    struct reply_function reply;
    if (!take(bytes, &reply, sizeof reply))
        return false;
    struct function function = {.start_line = reply.start_line, .elf_address = reply.elf_address};
    string_id *texts[] = {&function.name, &function.full_name, &function.file};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *text = take_text(bytes);
        if (!text)
            return false;
        *texts[i] = profile_add_string(profile, text);
    }
    struct known_function known = {id, add_function(file, function)};
    uint32_t index = table_intern(&file->functions, &known);
    *(struct known_function *)table_at(&file->functions, index) = known;
    return true;
}

static bool take_frames(const struct query *query, struct reply_bytes *bytes)
{
    struct symbol_file *file = (struct symbol_file *)query->subject;
    size_t first = file->frames.count;
    if (!bytes->left)
        vector_push(&file->frames, nameless_frame(file, query->address));
    while (bytes->left) {
        struct reply_frame reply;
        if (file->frames.count - first == MAX_SPAN_FRAMES || !take(bytes, &reply, sizeof reply) ||
            (reply.is_defined && !take_function(file, bytes, reply.function)))
            return false;
        const struct known_function *known = table_find(&file->functions, &reply.function);
        if (!known)
            return false;
        bool is_inlined = reply.is_inlined && file->frames.count > first;
        struct frame frame = {known->function, reply.line, is_inlined ? FRAME_INLINED : 0,
                              bytes->left ? 0 : frame_address(query->address)};
        vector_push(&file->frames, profile_add_frame(profile_of(query->subject), frame));
    }
    struct span *span = table_at(&file->spans, query->index);
    span->first = first;
    span->count = file->frames.count - first;
    return true;
}

static bool take_address(const struct query *query, struct reply_bytes *bytes)
{
    struct found_address *found = query->result;
    found->is_found = take(bytes, &found->elf_address, sizeof found->elf_address);
    return !bytes->left;
}

static bool take_code(const struct query *query, struct reply_bytes *bytes)
{
    struct reply_code reply;
    if (!take(bytes, &reply, sizeof reply))
        return !bytes->left;
    /* The caller goes on after the code's end, and would never finish if that did not advance. */
    size_t size = bytes->left;
    if (size > MAX_CODE_BYTES || reply.elf_address > query->address ||
        query->address - reply.elf_address >= size)
        return false;
    *(struct machine_code *)query->result = (struct machine_code){
        reply.elf_address, xmemdup(bytes->next, size, size), size, reply.machine};
    return true;
}

static bool take_offline_rules(const struct query *query, struct reply_bytes *bytes)
{
    struct symbol_file *file = (struct symbol_file *)query->subject;
    uint8_t has_rules = 0;
    file->knows_offline_rules = take(bytes, &has_rules, sizeof has_rules) && !bytes->left;
    file->has_offline_rules = has_rules;
    return file->knows_offline_rules;
}

static bool take_jit_name(const struct query *query, struct reply_bytes *bytes)
{
    struct jit_subject *jit = (struct jit_subject *)query->subject;
    struct reply_jit_name reply;
    const char *name = take(bytes, &reply, sizeof reply) ? take_text(bytes) : NULL;
    const char *full_name = name ? take_text(bytes) : NULL;
    const char *obstacle = full_name ? take_text(bytes) : NULL;
    if (!obstacle || bytes->left || reply.kind >= FUNCTION_KIND_COUNT ||
        (reply.kind != FUNCTION_JIT && !language_of_kind(reply.kind)->describes_own_code))
        return false;
    jit->state = reply.state;
    snprintf(jit->obstacle, sizeof jit->obstacle, "%s", obstacle);
    if (!*name)
        return true;
    struct profile *profile = profile_of(query->subject);
    struct function function = {.name = profile_add_string(profile, name),
                                .full_name = profile_add_string(profile, full_name),
                                .kind = reply.kind};
    ((struct jit_answer *)table_at(&jit->answers, query->index))->frame = profile_add_frame(
        profile, (struct frame){.function = profile_add_function(profile, function)});
    return true;
}

static bool take_script_place(const struct query *query, struct reply_bytes *bytes)
{
    struct script_subject *process = (struct script_subject *)query->subject;
    struct script_place *place = table_at(&process->places, query->index);
    if (bytes->left) {
        const char *name =
            take(bytes, &place->found, sizeof place->found) ? take_text(bytes) : NULL;
        const char *file = name ? take_text(bytes) : NULL;
        if (!file || bytes->left)
            return false;
        place->name = string_table_intern(&process->strings, name, MAX_REPLY_TEXT_BYTES);
        place->file = string_table_intern(&process->strings, file, MAX_REPLY_TEXT_BYTES);
        place->is_found = true;
    }
    place->is_answered = true;
    return true;
}

static bool take_unwinding(const struct query *query, struct reply_bytes *bytes)
{
    struct unwinding *unwinding = query->result;
    size_t words = bytes->left / sizeof(uint64_t);
    if (bytes->left % sizeof(uint64_t) || words < 2 || words - 1 > unwinding->capacity)
        return false;
    unwinding->addresses = xmemdup(bytes->next, bytes->left, bytes->left);
    unwinding->count = words - 1;
    unwinding->reached_root = unwinding->addresses[words - 1];
    return true;
}

static bool take_answer(struct connection *connection, struct reply_bytes *bytes)
{
    static bool (*const takers[])(const struct query *, struct reply_bytes *) = {
        [QUERY_FRAMES] = take_frames,
        [QUERY_ADDRESS] = take_address,
        [QUERY_CODE] = take_code,
        [QUERY_OFFLINE_RULES] = take_offline_rules,
        [QUERY_JIT_NAME] = take_jit_name,
        [QUERY_UNWIND] = take_unwinding,
        [QUERY_SCRIPT_PLACE] = take_script_place,
    };
    if (connection->answered_count == connection->sent_count)
        return false;
    const struct query *query = &connection->queries.items[connection->answered_count];
    if (!takers[query->type](query, bytes))
        return false;
    connection->answered_count++;
    return true;
}

static bool take_note(struct connection *connection, struct reply_bytes *bytes)
{
    struct profile *profile = connection->symbolizer->profile;
    const char *text = take_text(bytes);
    size_t count = profile->notes.count;
    if (text && connection->note_count < MAX_NOTES)
        profile_add_note(profile, "%s", text);
    connection->note_count += profile->notes.count - count;
    return text;
}

/* A build ID becomes part of a URL and of a path. */
static bool is_build_id(const char *text)
{
    size_t length = text ? strspn(text, "0123456789abcdef") : 0;
    return length && length < BUILD_ID_TEXT_BYTES && !text[length];
}

enum reply_outcome reply_take(struct connection *connection, struct reply_bytes *bytes,
                              const char **build_id)
{
    struct reply_bytes rest = *bytes;
    struct reply_header header;
    if (!take(&rest, &header, sizeof header))
        return REPLY_IS_PARTIAL;
    if (header.size > MAX_REPLY_BYTES || header.type > REPLY_END)
        return REPLY_IS_INVALID;
    struct reply_bytes body = {take_bytes(&rest, header.size), header.size};
    if (!body.next)
        return REPLY_IS_PARTIAL;
    *bytes = rest;

    switch (header.type) {
    case REPLY_ANSWER:
        return take_answer(connection, &body) ? REPLY_ANSWERED_QUERY : REPLY_IS_INVALID;
    case REPLY_NOTE:
        return take_note(connection, &body) ? REPLY_ADDED_NOTE : REPLY_IS_INVALID;
    case REPLY_DOWNLOAD:
        *build_id = take_text(&body);
        return is_build_id(*build_id) ? REPLY_WANTS_DOWNLOAD : REPLY_IS_INVALID;
    default:
        return connection->answered_count == connection->sent_count && !bytes->left
                   ? REPLY_ENDED_ROUND
                   : REPLY_IS_INVALID;
    }
}
