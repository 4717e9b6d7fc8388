/* What the worker and a reader process say to each other, one packet at a time. The reader is built
 * into the executable, so both are always of one release. The worker trusts no answer. */
#ifndef WICK_WIRE_READER_H
#define WICK_WIRE_READER_H

#include "wire/records.h"
#include "wire/thread_activity.h"

#include <elf.h>

enum {
    READER_SOCKET_FD = 3,
    READER_MEMORY_FD,     /* /proc/PID/mem */
    READER_FIRST_FILE_FD, /* the files of the program and its runtimes, for their private symbols */
    MAX_READER_FILES = 4,
    MAX_READER_MODULES = 4096,
    MAX_READER_SEGMENTS = 24,
    MAX_READER_STACK_BYTES = 60 << 10,
    MAX_READER_RUNTIMES = 4,
    MAX_THREAD_ALIASES = 12,
    MAX_TASK_FRAMES = 258,
};

enum reader_request_type { READER_SETUP, READER_MODULE, READER_THREAD, READER_TASKS };

/* The first request. */
struct reader_setup {
    uint64_t type;
    uint64_t page_size, entry_point;
    uint64_t file_sizes[MAX_READER_FILES]; /* 0 for none */
};

/* Replaces the modules that it overlaps. */
struct reader_module {
    uint64_t type;
    uint32_t id;
    uint32_t file; /* its index in file_sizes, or MAX_READER_FILES */
    uint64_t start, end, bias;
    uint64_t segment_count; /* 0 if its ELF header is at start, and it has no file */
    Elf64_Phdr segments[MAX_READER_SEGMENTS];
};

/* What the reader has learnt of a thread, and gets back with the next request for it. */
struct reader_hints {
    uint64_t words[2 * MAX_READER_RUNTIMES];
};

/* The answer is any number of notes and of records that name functions, and then a struct
 * reader_stack. As READER_TASKS it asks for suspended tasks, and only lends the thread's pointer.
 * Each struct reader_task then comes before a stack that has no frames. */
struct reader_thread {
    uint64_t type;
    uint32_t tid;
    bool is_first_of_look; /* so what was copied for earlier threads is out of date */
    bool wants_holders;    /* see struct reader_stack */
    bool wants_all_tasks;  /* and not just a fair pick */
    uint32_t forked_pid;   /* for tasks: as the process knows it, or 0 if it has made an exec */
    char name[THREAD_NAME_BYTES];
    uint64_t robust_list;       /* its head, or 0 */
    uint64_t futex;             /* the word that it sleeps on, or 0 */
    struct registers registers; /* perhaps only pc and sp, or none */
    struct reader_hints hints;
    uint64_t stack_size;
    uint8_t stack[]; /* of a running thread, from sp up, as it was at those registers */
};

/* In the middle of an answer, the reader may ask about a script's file, by a struct text_record of
 * this type with the path. It is sent a struct reader_file. */
enum { READER_FILE_QUESTION = RECORD_TYPE_COUNT };

struct reader_file {
    int64_t size; /* 0 unless the worker would rather read the file than be sent the text */
    int64_t modified_s, modified_ns;
};

/* A wait that only the runtime can explain. */
struct runtime_wait {
    uint32_t activity;   /* enum thread_activity; ACTIVITY_OTHER if there is no such wait */
    uint32_t is_endless; /* a timeout of its system call only makes it look again */
    uint64_t lock;
    uint64_t holder;              /* an alias of a thread, an address on its stack, or 0 */
    char what[32];                /* "the GIL"; or "" if it awaits the holder's end */
    uint64_t holder_of_condition; /* of its lock, if what the thread waits on is a condition */
};

/* Suspended tasks with one stack. */
struct reader_task {
    struct record header; /* RECORD_SAMPLE, with the flags SAMPLE_SUSPENDED */
    double count;
    char reason[24];
    uint32_t is_idle;
    uint32_t frame_count;
    uint64_t frames[MAX_TASK_FRAMES]; /* leaf first; only those that are counted are sent */
};

struct reader_stack {
    struct record header; /* RECORD_SAMPLE */
    struct reader_hints hints;
    struct runtime_wait wait;
    uint64_t aliases[MAX_THREAD_ALIASES]; /* by which locks name this thread as their holder */
    uint64_t stack_low, stack_top;        /* or 0 */
    char name[256];                       /* if the runtime has more of it than the kernel */
    bool has_runtime;                     /* the process has one that an agent knows */
    bool is_unsettled;                    /* another look may show more */
    uint32_t task_count;
    uint32_t frame_count;
    uint64_t frames[MAX_FRAMES + 1]; /* leaf first; only those that are counted are sent */
};

#endif
