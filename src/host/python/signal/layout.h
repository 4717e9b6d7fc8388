/* Where this process's CPython keeps what the agent reads. All reads may fault. */
#ifndef WICK_HOST_PYTHON_SIGNAL_LAYOUT_H
#define WICK_HOST_PYTHON_SIGNAL_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

/* Offsets in bytes, and nothing else. One that a version lacks is 0. */
struct python_offsets {
    uint16_t first_interpreter; /* in _PyRuntime */
    struct {
        uint16_t next, first_thread, collector, modules;
    } interpreter;
    uint16_t is_collecting; /* in the collector's state */
    struct {
        uint16_t next, interpreter, frame, id, status;
    } thread;
    struct {
        uint16_t previous, code, instruction, owner, bytecode_copy, locals;
    } frame;
    struct {
        uint16_t file, name, line_table, first_line, bytecode, bytecode_copies;
    } code;
    uint16_t type; /* of any object */
    struct {
        uint16_t size, data;
    } bytes;
    struct {
        uint16_t state, length, ascii_data;
    } string;
};

struct python_vm {
    int minor; /* of 3.x */
    struct python_offsets at;
    int string_width_shift; /* in a string's state */
    int wide_data_distance; /* from where ASCII data would be */
    bool may_run_own_jit;
    bool has_jit_variable; /* PYTHON_JIT */

    uint64_t runtime, code_type, string_type;
    uint64_t evaluator;           /* _PyEval_EvalFrameDefault */
    uint64_t (*gil_holder)(void); /* before 3.12 */
    uint64_t thread_id_distance;  /* from the thread pointer to pthread_self */
    uint64_t thread_starters[3];  /* in each module that only leads up to a thread's first frame */
};
extern struct python_vm python;

/* python_word, or a way to read memory that another thread may change or unmap. */
typedef uint64_t python_word_reader(uint64_t object, uint32_t offset);

static inline uint64_t python_word(uint64_t object, uint32_t offset)
{
    return *(const volatile uint64_t *)(object + offset);
}

/* An object that a frame holds. From 3.14 the low bits are a tag. */
static inline uint64_t python_reference(uint64_t frame, uint32_t offset)
{
    return python_word(frame, offset) & ~UINT64_C(3);
}

static inline int32_t python_int(uint64_t object, uint32_t offset)
{
    return *(const volatile int32_t *)(object + offset);
}

#endif
