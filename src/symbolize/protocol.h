/* What the worker and a symbolizer process say to each other over a stream socket.
 *
 * The worker first sends the struct rights that the symbolizer must assume. Then they take turns.
 * The worker sends a round: a header with the round's descriptors attached, and requests. The
 * symbolizer reads the whole round, sends a reply to each query in order, and then REPLY_END.
 *
 * The symbolizer trusts the worker. The worker trusts nothing that the symbolizer sends. */
#ifndef WICK_SYMBOLIZE_PROTOCOL_H
#define WICK_SYMBOLIZE_PROTOCOL_H

#include "util/vector.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define SYMBOLIZER_PROGRAM "wick-symbolizer"

/* The symbolizer's descriptors at its start. */
enum { SYMBOLIZER_SOCKET_FD = 0, SYMBOLIZER_ACTIVITY_FD = 1 };

enum {
    MAX_ROUND_FDS = 16,
    MAX_REPLY_BYTES = 16 << 20,
    MAX_REPLY_TEXT_BYTES = 8 << 10, /* with the NUL; longer texts are cut */
    MAX_SPAN_FRAMES = 512,
    MAX_CODE_BYTES = 4 << 20,
    BUILD_ID_TEXT_BYTES = 129,
};

/* Shared memory, which tells the worker what a symbolizer was reading when it died or got stuck. */
struct activity {
    _Atomic uint32_t subject; /* its id, or 0 */
    _Atomic uint64_t bytes;   /* the size of its files, by which the time allowed grows */
};

struct round_header {
    uint32_t size; /* of the requests that follow */
    uint32_t is_hurried;
};

enum request_type {
    /* These have no reply. */
    REQUEST_OPEN_BINARY,  /* body: struct binary_opening */
    REQUEST_OPEN_JIT,     /* body: struct jit_opening; sent again if the jitdump's path changes */
    REQUEST_OPEN_SCRIPTS, /* of one process; no body */
    REQUEST_ADD_SCRIPT,   /* body: struct script_record, with an index as its id; and see
                             SCRIPT_WITH_TEXT */
    REQUEST_CLOSE,
    REQUEST_MAPPINGS, /* body: the struct binary_mapping of each binary that unwinding may meet */

    /* Each of these has one REPLY_ANSWER, which holds: */
    QUERY_FRAMES,        /* a struct reply_frame for each frame, outermost first; or nothing */
    QUERY_ADDRESS,       /* the ELF address of a file offset; or nothing */
    QUERY_CODE,          /* a struct reply_code and the bytes; or nothing */
    QUERY_OFFLINE_RULES, /* one byte, 0 or 1 */
    QUERY_JIT_NAME,      /* a struct reply_jit_name */
    QUERY_SCRIPT_PLACE,  /* a struct reply_place; or nothing. The body is a struct script_question.
                          */
    QUERY_UNWIND, /* addresses, then 1 if the last is a root, or else 0. See struct stack_copy
                   * in wire/records.h for the request's body. */
};

enum request_flag {
    OPEN_WITH_FILE = 1, /* takes the round's next descriptor */
    OPEN_WITH_ROOT = 2, /* takes the one after that */
    OPEN_BY_PATH = 4,
    OPEN_WITHOUT_DWARF = 8,

    SCRIPT_WITH_TEXT = 1,    /* which follows the record */
    FRAMES_DEFINE_AGAIN = 1, /* the worker has forgotten this binary's functions */
    JIT_END_PERIOD = 1,      /* forget code that has long been replaced */
    UNWIND_BY_LIBUNWIND = 1,
};

struct request {
    uint32_t size; /* with this header; a multiple of 8 */
    uint16_t type, flags;
    uint32_t subject;  /* an id that the worker chose; of QUERY_UNWIND, a JIT process's or 0 */
    uint32_t capacity; /* of QUERY_UNWIND: the most addresses to find */
    uint64_t address;
    int64_t time_ns; /* of QUERY_JIT_NAME and QUERY_UNWIND */
    uint64_t body[];
};

/* Tells the file that the worker saw from one that has since been overwritten or replaced. */
struct file_identity {
    uint64_t size; /* 0 if any file will do */
    uint64_t head_hash;
};

struct binary_opening {
    struct file_identity identity;
    char build_id[BUILD_ID_TEXT_BYTES];
    char path[];
};

struct jit_opening {
    pid_t pid;
    pid_t own_pid, origin_own_pid; /* 0 for none */
    int64_t start_unix_ns, origin_start_unix_ns;
    uid_t owner;
    char jitdump_path[]; /* "" for the usual one */
};

/* Of a place in a function. Both are offsets in the script. */
struct script_question {
    uint32_t script; /* its index */
    uint32_t start, offset;
    char name[];
};

struct binary_mapping {
    uint64_t start, end, bias;
    uint64_t subject;
};

enum reply_type {
    REPLY_ANSWER,
    REPLY_NOTE,     /* a text */
    REPLY_DOWNLOAD, /* a build ID as text. The worker sends a byte, with the debug file if any. */
    REPLY_END,
};

/* Replies are not aligned. A text ends with a NUL. */
struct reply_header {
    uint32_t size; /* of what follows */
    uint32_t type;
};

struct reply_frame {
    uint32_t function; /* an id of the symbolizer's, which holds within one binary */
    uint32_t line;
    uint16_t is_inlined;
    uint16_t is_defined; /* a struct reply_function follows */
};

/* Three texts follow: the name, the full name and the file. */
struct reply_function {
    uint64_t elf_address, start_line;
};

/* Two texts follow: the name and the file. A line is 0 if it is not known. */
struct reply_place {
    uint32_t start_line, line;
};

struct reply_code {
    uint64_t elf_address, machine;
};

enum jit_state {
    JIT_HAS_FILE = 1,
    JIT_WRONG_OWNER = 2,
    JIT_IS_FULL = 4,
    JIT_HOLDS_MAP = 8,        /* which the runtime may go on writing until the subject is closed */
    JIT_HAS_FRAME_RULES = 16, /* copied stacks unwind better than by their frame pointers */
};

/* Three texts follow, which may be empty: the name, the full name, and why code lacks names. */
struct reply_jit_name {
    uint8_t state, kind;
};

typedef VECTOR(uint8_t) byte_buffer;

static inline void buffer_append(byte_buffer *buffer, const void *bytes, size_t size)
{
    vector_reserve(buffer, buffer->count + size);
    if (size)
        memcpy(buffer->items + buffer->count, bytes, size);
    buffer->count += size;
}

struct fd_list {
    int items[MAX_ROUND_FDS];
    size_t count;
};

/* Sends as much as fits without waiting. Returns as send does. fds may be NULL. */
ssize_t protocol_send(int socket_fd, const void *bytes, size_t size, const struct fd_list *fds);

/* Waits for all size bytes. Returns false if the socket has closed. fds may be NULL. */
bool protocol_receive(int socket_fd, void *bytes, size_t size, struct fd_list *fds);

/* All zero if fd is not a file. */
struct file_identity file_identity_of(int fd);

#endif
