/* The worker's side of the symbolizer, shared by the files of this folder. */
#ifndef WICK_SYMBOLIZE_CLIENT_STATE_H
#define WICK_SYMBOLIZE_CLIENT_STATE_H

#include "symbolize/client/child_process.h"
#include "symbolize/client/debuginfod.h"
#include "symbolize/symbolizer.h"
#include "wire/scripts.h"

struct symbolizer {
    struct profile *profile;
    VECTOR(struct connection *) connections;
    uint32_t last_id;
    uint32_t root_count; /* of descriptors that its files keep; there is a limit */
    struct debuginfod debuginfod;
    struct string_table unread_paths; /* of files that have frames in this profile */
    bool is_hurried;
};

/* A subject gets one strike if the process that read it was killed, which may be no fault of the
 * file's, and two if it crashed or looped. DWARF is by far the likeliest cause, so it goes first.
 */
enum { STRIKES_FOR_DWARF = 2, STRIKES_FOR_ALL = 4 };

/* What a symbolizer process must be told of before it is queried. */
struct subject {
    struct connection *connection;
    uint32_t id;
    uint32_t run; /* the connection's run in which it was opened, or 0 */
    uint32_t strikes;
    int root_fd; /* or -1 */
    char *label; /* for notes; a binary's path */
    enum { SUBJECT_BINARY, SUBJECT_JIT, SUBJECT_SCRIPTS } kind;
    bool must_reopen;
};

struct span {
    uint64_t elf_address;
    uint32_t first, count; /* in symbol_file.frames; count is 0 until there is an answer */
    bool is_requested;
};

struct known_function {
    uint32_t id; /* the symbolizer's */
    function_id function;
};

struct symbol_file {
    struct subject subject;
    uint32_t users;
    char build_id[BUILD_ID_TEXT_BYTES];
    int fd;
    ino_t inode;
    struct file_identity identity;
    bool opens_by_path; /* if there is no fd */
    bool knows_offline_rules, has_offline_rules;

    /* These hold ids of the profile: */
    module_id module; /* 0 until it has a frame */
    struct table spans, functions;
    VECTOR(frame_id) frames;
    frame_id unanswered_frame;
    bool must_define_again;
};

struct jit_answer {
    uint64_t address;
    int64_t time_ns;
    frame_id frame; /* 0 if no file describes the code */
};

struct jit_subject {
    struct subject subject;
    struct jit_source source;
    const char *jitdump_path; /* or NULL */
    struct table answers;
    uint8_t state;      /* enum jit_state */
    char obstacle[256]; /* why its code lacks names, or "" */
};

struct known_script {
    uint32_t id;
    uint32_t run; /* the connection's run in which it was sent, or 0 */
    enum script_readiness readiness;
    struct script_record *record;
    byte_buffer text; /* if the process sent it; it ends with a NUL once it is ready */
};

struct script_place {
    uint32_t function, offset;
    uint32_t start, script; /* as in struct script_question */
    uint32_t name, file;    /* among the subject's strings; the answer replaces V8's name */
    struct reply_place found;
    bool is_answered, is_found;
};

struct script_subject {
    struct subject subject;
    struct table scripts, places;
    struct string_table strings;
};

struct query {
    enum request_type type;
    uint16_t flags;
    uint32_t index;          /* of the span, jit_answer or script_place that gets the answer */
    struct subject *subject; /* for QUERY_UNWIND, a JIT process or NULL */
    uint64_t address;
    int64_t time_ns;
    void *result; /* a struct unwinding, machine_code or found_address */
};

struct found_address {
    bool is_found;
    uint64_t elf_address;
};

/* All that is read with one set of rights, by one process after another. */
struct connection {
    struct symbolizer *symbolizer;
    struct rights rights;
    struct child_process child;
    uint32_t run;            /* counts the symbolizer processes */
    uint32_t profiled_count; /* see symbolizer_count_process */
    VECTOR(struct subject *) subjects;
    VECTOR(uint32_t) closed_ids; /* of which the process has yet to hear */
    VECTOR(struct query) queries;
    size_t answered_count, sent_count; /* of the queries */
    uint32_t failures; /* of processes in a row that gave no answer and no culprit */
    uint32_t note_count;
    int64_t retry_at_ns, used_at_ns;
    byte_buffer bytes; /* of a round, and then of its replies */
};

static inline struct subject *jit_symbols_subject(struct jit_symbols *symbols)
{
    return (struct subject *)symbols; /* which starts with its struct jit_subject */
}

/* Frees the file after its last user. */
void symbol_file_drop_user(struct symbol_file *file);

#endif
