/* What travels from a profiled process to the worker. A process may still hold the library of an
 * earlier release, so only add to this, at the end, or raise WIRE_VERSION. */
#ifndef WICK_WIRE_RECORDS_H
#define WICK_WIRE_RECORDS_H

#include "common/memory_causes.h"
#include "registers.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    WIRE_VERSION = 2,
    TOKEN_BYTES = 16,
    MAX_FRAMES = 2048, /* a deeper stack keeps both ends */
    MAX_STACK_COPY_BYTES = 256 * 1024,
    GAP_COPY_BYTES = 32 * 1024, /* the most that a host copies from a frame that it cannot unwind */
    MAX_CHAIN_LINKS = 256,
    MAX_BUILD_ID_BYTES = 32,
    THREAD_NAME_BYTES = 16,
    MAX_LABELS = 8,
    MAX_TASK_LABELS = 34, /* in a record that the worker makes for a task, with two of its own */
    LABEL_KEY_BYTES = 32,
    LABEL_VALUE_BYTES = 128,
    /* The si_fd of a perf tick is this less its level of rate, which tells it from the host's own
     * I/O signals, and says what it weighs. */
    PERF_TICK_FD = 1019,
    /* The C library keeps this one for itself, so no program blocks, awaits or handles it. Only
     * timers use it: it queues, and the kernel answers a perf event's full queue with SIGIO. */
    SPARE_SIGNAL = 33,

    /* Nothing is known to send these. In a mask, both together stand for a hidden SIGURG. */
    FIRST_WITNESS = 16, /* SIGSTKFLT */
    SECOND_WITNESS = 57,
};

/* Sent with a host's tick signal, this value ends its ticks. */
#define STOP_TICKS_VALUE UINT64_C(0x706f74736b636977)

enum hello_flag {
    HELLO_FORKED = 1,
    HELLO_MIDWAY = 2, /* CPU time before now is not part of the profile */
    HELLO_PAUSED = 4,
    HELLO_ITIMER = 8,
    /* No joining: the executable's place holds a module that was just loaded. */
    HELLO_FILE_ONLY = 32,
    HELLO_HAS_CHILDREN = 64, /* in the first hello: from before the recording */
};

enum hello_fd { HELLO_FD_RING, HELLO_FD_ROOT, HELLO_FD_EXECUTABLE, HELLO_FD_COUNT };

/* The one message sent over the socket. */
struct hello {
    uint32_t version;
    uint32_t flags;
    uint8_t token[TOKEN_BYTES];
    uint32_t pid, parent_pid; /* in the sender's pid namespace */
    uint32_t cell_count;
    uint32_t fds_sent; /* a bit for each enum hello_fd */
    int64_t process_cpu_ns, children_cpu_ns;
    uint64_t request_path_address; /* see struct write_record */
    char program[64];
};

/* A frame is one word: two bits of kind, then what that kind needs. */
enum word_kind { WORD_ADDRESS, WORD_MODULE, WORD_FUNCTION, WORD_MARKER };

#define WORD_TRUNCATED ((uint64_t)WORD_MARKER << 62)
#define WORD_SKIPPED (WORD_TRUNCATED + 1)
#define WORD_UNSAMPLED (WORD_TRUNCATED + 15) /* a whole stack, of time off the CPU */
#define MAX_MODULE_ID ((UINT32_C(1) << 22) - 1)
#define NO_MODULE UINT32_MAX
#define MAX_FUNCTION_ID ((UINT32_C(1) << 28) - 1)
#define ELF_ADDRESS_MASK ((UINT64_C(1) << 40) - 1)

/* Code outside every module. */
static inline uint64_t word_of_address(uint64_t address)
{
    return address << 2 >> 2;
}

/* Relative to its module, so that a reused address cannot get the wrong name. */
static inline uint64_t word_of_module(uint32_t id, uint64_t elf_address)
{
    return (uint64_t)WORD_MODULE << 62 | (uint64_t)id << 40 | (elf_address & ELF_ADDRESS_MASK);
}

/* A function that a runtime's agent named. flags are the profile's enum frame_flag. */
static inline uint64_t word_of_function(uint32_t id, uint32_t line, uint32_t flags)
{
    return (uint64_t)WORD_FUNCTION << 62 | (uint64_t)(flags & 0x3f) << 56 |
           (uint64_t)(id & MAX_FUNCTION_ID) << 28 | (line & 0xfffffff);
}

static inline enum word_kind word_kind(uint64_t word)
{
    return word >> 62;
}

static inline uint32_t word_module_id(uint64_t word)
{
    return word >> 40 & MAX_MODULE_ID;
}

static inline uint32_t word_function_id(uint64_t word)
{
    return word >> 28 & MAX_FUNCTION_ID;
}

static inline uint32_t word_line(uint64_t word)
{
    return word & 0xfffffff;
}

static inline uint32_t word_frame_flags(uint64_t word)
{
    return word >> 56 & 0x3f;
}

enum record_type {
    RECORD_SAMPLE,
    RECORD_MODULE,
    RECORD_FUNCTION,
    RECORD_THREAD_START,
    RECORD_THREAD_NAME,
    RECORD_THREAD_END,
    RECORD_LABELS,
    RECORD_EXEC,
    RECORD_NOTE,
    RECORD_WRITE,
    RECORD_PERF_PAUSE, /* a bare header, whose flags are the seconds; 0 ends it */
    RECORD_PERF_LEVEL, /* a bare header, whose flags are the level of rate that the thread wants */
    RECORD_TRACE,
    RECORD_FREE, /* a bare header, whose id is a block's slot */
    /* A bare header: a collector has spared the objects that were not freed. The id is how
     * many of the latest it has not judged. */
    RECORD_SURVIVAL,
    RECORD_WAIT_END,
    RECORD_SCRIPT, /* this and the next two are in wire/scripts.h */
    RECORD_SCRIPT_TEXT,
    RECORD_SCRIPT_FUNCTION,
    RECORD_MAPPING,
    RECORD_MEASURE, /* a bare header, with an enum measure_flag; its id is the request's number */
    RECORD_BLOCK_SIZE, /* from a host for an object, and from the worker for a mapping */
    RECORD_RESIDENT,   /* the worker makes this itself, in order with a host's */
    RECORD_TURN,       /* from both; see wire/turns.h */
    RECORD_TYPE_COUNT,
};

/* A flag of RECORD_SURVIVAL. Between two such records the collector frees objects, but not the
 * sampled ones that stand for them. So no object may count before it has survived. */
enum { SURVIVAL_HIDES_DEATHS = 1 };

/* A record's text ends with a NUL, which is the record's last byte. */
struct record {
    uint32_t size; /* in bytes, with this header */
    uint16_t type;
    uint16_t flags;
    uint32_t id; /* of the thread, module or function that it is about */
    union {
        uint32_t account; /* for the worker, which sets it in a thread's start */
        uint32_t subject; /* of a hooked event: the function id that names a class, or 0 */
    };
};

enum sample_flag {
    SAMPLE_EXACT = 1,     /* its weight is measured, not estimated, which takes perf */
    SAMPLE_COPY = 2,      /* a struct stack_copy follows the frames */
    SAMPLE_REFERENCE = 4, /* unwind the copy with libunwind, and compare */
    /* Time off the CPU, for event=wall. Neither is a base for the next ordinary sample. */
    SAMPLE_ASLEEP = 8,  /* shares its frames with the previous sample of this kind */
    SAMPLE_QUEUED = 16, /* for a CPU; has the previous ordinary sample's frames */

    /* Hooked events, whose weights are not fitted to any clock: */
    SAMPLE_ALLOCATION = 32,  /* its weight is in bytes */
    SAMPLE_COLLECTABLE = 64, /* it may be garbage, until a RECORD_SURVIVAL */
    SAMPLE_WAIT = 128,       /* for a lock; with a weight of 0 it lasts until a RECORD_WAIT_END */
    SAMPLE_MAYBE_IDLE = 256, /* only its stack tells whether that is for a lock */
    SAMPLE_ONLY_FOR_LIVE =
        512, /* from malloc, beside a runtime whose objects are the allocations */
    SAMPLE_IN_RUNTIME_HEAP = 1024, /* in a mapping of CAUSE_RUNTIME */
    SAMPLE_STATE_SHIFT = 12,       /* the rest is the enum thread_activity of SAMPLE_ASLEEP */

    /* Both bits together are the time of suspended tasks. Only the worker makes such a sample. */
    SAMPLE_SUSPENDED = SAMPLE_ASLEEP | SAMPLE_WAIT,
    /* These two together are a stack without a weight, for the thread's next RECORD_TURN. */
    SAMPLE_OF_LOOP = SAMPLE_QUEUED | SAMPLE_WAIT,
};

#define NO_SLOT UINT32_MAX
/* From here on a slot stands for a mapping, which weighs what is resident of it. */
#define FIRST_MAPPING_SLOT (UINT32_C(1) << 31)

struct sample_record {
    struct record header;
    int64_t time_ns; /* CLOCK_MONOTONIC */
    int64_t weight_ns;
    union {
        int64_t cpu_ns; /* the thread's sampled CPU time so far, or 0 if it was not read */
        struct {
            uint32_t event_count; /* how many objects or waits it stands for */
            uint32_t slot;        /* of a block whose free is awaited, or NO_SLOT */
        };
    };
    /* The root-side frames that the thread's previous sample also had are not sent again. */
    uint32_t shared_count;
    uint32_t frame_count;
    uint64_t frames[]; /* leaf first */
};

struct stack_copy {
    struct registers registers;
    uint64_t address;
    uint32_t size;
    uint16_t first_frame; /* the index of the frame that the registers belong to */
    uint16_t pc_is_return_address;
    /* If not 0, unwinding ends at this module or at generated code, where a runtime's frames begin.
     */
    uint32_t runtime_module;
    uint16_t is_32_bit; /* only from outside */
    uint16_t
        chain_count; /* of the return addresses that follow the bytes: see wire/frame_chain.h */
    uint8_t bytes[];
};

static inline size_t stack_copy_chain_offset(const struct stack_copy *copy)
{
    return ((size_t)copy->size + 7) & ~(size_t)7;
}

static inline size_t stack_copy_bytes(const struct stack_copy *copy)
{
    return sizeof *copy +
           (copy->chain_count ? stack_copy_chain_offset(copy) + copy->chain_count * sizeof(uint64_t)
                              : copy->size);
}

enum module_flag { MODULE_EXECUTABLE = 1, MODULE_VDSO = 2, MODULE_IS_WICK = 4 };

struct module_record {
    struct record header;
    uint64_t start, end, bias;
    uint64_t fingerprint; /* see wire/elf_identity.h */
    uint8_t build_id[MAX_BUILD_ID_BYTES];
    uint64_t build_id_size;
    char path[];
};

/* May come after samples that use its id; those wait for it, for a while. */
struct function_record {
    struct record header;
    uint32_t kind; /* the profile's enum function_kind */
    uint32_t start_line;
    char text[]; /* the name, a NUL, the file */
};

enum thread_flag {
    THREAD_IN_GUEST = 1,
    THREAD_WITHOUT_PERF = 2, /* it blocks SIGURG, which a perf event would send */
};

struct thread_start_record {
    struct record header;
    uint32_t pid, tid;
    uint64_t entry;          /* short threads that start alike are weighed together */
    uint64_t labels_address; /* of its struct thread_labels, for a worker that samples its sleeps */
};

struct thread_end_record {
    struct record header;
    int64_t cpu_ns;
};

/* A RECORD_THREAD_END that is long enough. The times are on CLOCK_MONOTONIC, or 0. */
struct thread_life_record {
    struct thread_end_record end;
    int64_t start_ns, end_ns;
};

struct wait_end_record {
    struct record header;
    int64_t time_ns;
};

/* Addresses have a new owner: the program, if the id is the slot of its stack; else the enum
 * memory_cause in the flags; or nobody, if that is CAUSE_UNKNOWN. A move to the same range only
 * says that its pages are given back. */
struct mapping_record {
    struct record header;
    uint64_t start, size;
    uint64_t old_start, old_size; /* if not 0, the range moves from there, and keeps its owner */
    uint64_t resident_bytes;      /* of the mapping that was at start, or 0 if unknown */
};

/* In place of a cause: nothing changes, and resident_bytes are of one call's whole range. */
enum { MAPPING_ONLY_COUNTED = 0x100 };

enum measure_flag {
    MEASURE_NOW = 1,         /* read resident memory, and then set `measured` to the id */
    MEASURE_FROM_NOW_ON = 2, /* without this, readings end */
    MEASURE_EXIT = 4,
};

enum { MAPPING_ENDED = -1 };

/* The id is the slot of the mapping or object. */
struct block_size_record {
    struct record header;
    int64_t resident_bytes; /* or MAPPING_ENDED */
};

/* A host's resident anonymous memory. */
struct resident_record {
    struct record header;
    int64_t time_ns, bytes;
    /* How far above bytes it has been since the last of these. */
    int64_t least_spike_bytes, most_spike_bytes;
    int64_t high_water;        /* VmHWM */
    int64_t handed_down_bytes; /* of bytes, what a parent that has ended left to its fork */
    int64_t by_cause[CAUSE_COUNT];
};

struct label {
    char key[LABEL_KEY_BYTES];
    char value[LABEL_VALUE_BYTES];
};

struct thread_labels {
    _Atomic uint32_t version; /* odd during a change */
    uint32_t count;
    struct label items[MAX_LABELS];
};

/* The flags say how many of the first labels are wick's own, and stay when labels grow too many.
 * A host has none. */
struct labels_record {
    struct record header;
    struct label labels[];
};

enum exec_flag { EXEC_FAILED = 1, EXEC_IN_PAUSE = 2, EXEC_BY_GUEST = 4 };

/* RECORD_THREAD_NAME, RECORD_NOTE, and RECORD_EXEC, whose id is the pid and whose text is the
 * program's name. */
struct text_record {
    struct record header;
    char text[];
};

enum write_flag {
    WRITE_THREADS = 1,
    WRITE_LINES = 2,
    WRITE_LAST = 4,
    WRITE_INTERIM = 8, /* set by the worker: other processes go on, so the outputs are not final */
    WRITE_SOURCE = 16,
};

/* A request that the host waits for; the id is its number. A forked child can write to its parent's
 * ring, so the path is also in the host's private memory, where a worker with more rights checks.
 */
struct write_record {
    struct record header;
    int64_t since_ns; /* only samples from this time on; 0 for all */
    char path[];      /* "" for the recording's own outputs */
};

/* Likewise a request: the host is about to trace this thread, whose process must get no ticks. */
struct trace_record {
    struct record header;
    uint32_t tid;
};

#endif
