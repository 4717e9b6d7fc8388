/* The input's first byte chooses a kind of query. The rest is what a symbolizer process replies. */
#include "symbolize/client/connection.h"
#include "symbolize/client/replies.h"

#include <assert.h>

enum { QUERIES = 4, CAPACITY = 8, ADDRESS = 0x40 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct results {
    struct found_address address;
    struct machine_code code;
    struct unwinding unwinding;
};

static void check_and_free(const struct profile *profile, const struct symbol_file *file,
                           const struct span *span, struct results *results)
{
    for (uint32_t i = 0; i < span->count; i++) {
        assert(span->first + i < file->frames.count);
        frame_id frame = file->frames.items[span->first + i];
        assert(frame < profile->frames.count);
        assert(profile_frame(profile, frame)->function < profile->functions.count);
    }
    assert(!results->code.bytes || ADDRESS - results->code.elf_address < results->code.size);
    assert(results->unwinding.count <= CAPACITY);
    free(results->code.bytes);
    free(results->unwinding.addresses);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    enum request_type type = QUERY_FRAMES + data[0] % (QUERY_UNWIND - QUERY_FRAMES + 1);
    struct profile *profile = profile_new();
    struct symbolizer *symbolizer = symbolizer_new(profile);
    struct symbol_file *file = symbolizer_open_file(symbolizer, "/fuzzed", "");
    struct connection *connection = file->subject.connection;
    struct jit_subject jit = {.subject.connection = connection,
                              .answers = TABLE_MAP(struct jit_answer, frame)};
    struct script_subject scripts = {.places = TABLE_MAP(struct script_place, start)};
    struct results results[QUERIES];
    for (uint32_t i = 0; i < QUERIES; i++) {
        results[i] = (struct results){.unwinding.capacity = CAPACITY};
        table_intern(&file->spans, &(struct span){.elf_address = i});
        table_intern(&jit.answers, &(struct jit_answer){.address = i});
        table_intern(&scripts.places, &(struct script_place){.function = i});
        struct query query = {.type = type, .index = i, .address = ADDRESS};
        query.subject = type == QUERY_JIT_NAME       ? &jit.subject
                        : type == QUERY_SCRIPT_PLACE ? &scripts.subject
                                                     : &file->subject;
        query.result = type == QUERY_ADDRESS ? (void *)&results[i].address
                       : type == QUERY_CODE  ? (void *)&results[i].code
                                             : (void *)&results[i].unwinding;
        vector_push(&connection->queries, query);
    }
    connection->sent_count = QUERIES;

    struct reply_bytes bytes = {data + 1, size - 1};
    const char *build_id;
    for (enum reply_outcome outcome = REPLY_ADDED_NOTE;
         outcome != REPLY_IS_PARTIAL && outcome != REPLY_IS_INVALID;) {
        outcome = reply_take(connection, &bytes, &build_id);
        assert(outcome != REPLY_WANTS_DOWNLOAD || !strpbrk(build_id, "/.?"));
        assert(connection->answered_count <= QUERIES);
    }
    for (uint32_t i = 0; i < QUERIES; i++)
        check_and_free(profile, file, table_at(&file->spans, i), &results[i]);
    table_clear(&jit.answers);
    table_clear(&scripts.places);
    string_table_free(&scripts.strings);
    symbolizer_free(symbolizer);
    profile_free(profile);
    return 0;
}
