/* All that the agent reads of CRuby's private structures. These words have not moved from 3.1 to
 * 4.0. A "frame" is what rb_profile_frames gives: a method entry or an instruction sequence. */
#ifndef WICK_HOST_RUBY_SIGNAL_LAYOUT_H
#define WICK_HOST_RUBY_SIGNAL_LAYOUT_H

#include "host/ruby/signal/vm.h"

enum { VM_WORD = 4 }; /* of a thread's record */

/* Bits of an object's first word. */
enum {
    TYPE_MASK = 0x1f,
    TYPE_CLASS = 0x02,
    TYPE_MODULE = 0x03,
    TYPE_STRING = 0x05,
    TYPE_ARRAY = 0x07,
    TYPE_WRAPPED = 0x0c,
    TYPE_INCLUDED = 0x1c, /* stands for a module among the ancestors of a class */
    TYPE_MOVED = 0x1e,
    STRING_IS_APART = 0x2000, /* its text is not inside the object */
    INTERNAL_TYPE_MASK = 0xf000 | TYPE_MASK,
    TYPE_METHOD_ENTRY = 0x6000 | 0x1a,
    TYPE_INSTRUCTIONS = 0x7000 | 0x1a,
};

/* Words of an object. Ruby 3.1 starts a text that is inside one word earlier. */
enum { CLASS_WORD = 1, STRING_TEXT_WORD = 3, WRAPPED_DATA_WORD = 4 };

/* Words of a fiber's context, of a call on its stack, and of an instruction sequence's body. */
enum { CONTEXT_STACK_WORD, CONTEXT_STACK_SIZE_WORD, CONTEXT_CALL_WORD, CONTEXT_THREAD_WORD = 6 };
enum { CALL_PC_WORD = 0, CALL_CODE_WORD = 2, CALL_SCOPE_WORD = 4 };
enum { BODY_PATH_WORD = 8 };

/* A scope points at its flags, which follow its other words. */
enum { SCOPE_METHOD_WORD = -2, SCOPE_OUTER_WORD = -1 };
enum { SCOPE_IS_OUTERMOST = 0x02, SCOPE_IS_OF_C = 0x80 };

enum { METHOD_KIND_MASK = 0xf, METHOD_IN_RUBY = 0, METHOD_IN_C = 1 };

static inline bool flags_are_of_frame(VALUE flags)
{
    VALUE type = flags & INTERNAL_TYPE_MASK;
    return type == TYPE_METHOD_ENTRY || type == TYPE_INSTRUCTIONS;
}

static inline VALUE word_at(VALUE address, int index)
{
    return ((const volatile VALUE *)address)[index];
}

static inline bool is_method_entry(VALUE frame)
{
    return (word_at(frame, 0) & INTERNAL_TYPE_MASK) == TYPE_METHOD_ENTRY;
}

/* The C function or the instruction sequence of a method entry of that kind; otherwise 0. */
static inline VALUE method_body(VALUE frame, int kind)
{
    VALUE definition = is_method_entry(frame) ? word_at(frame, 2) : 0;
    return definition && (int)(word_at(definition, 0) & METHOD_KIND_MASK) == kind
               ? word_at(definition, 1)
               : 0;
}

/* Instructions, each stored as an address inside the interpreter's main function, and their
 * operands. A C method has none. */
struct instructions {
    VALUE words;
    uint32_t count;
};

static inline struct instructions instructions_of(VALUE frame)
{
    VALUE sequence = is_method_entry(frame) ? method_body(frame, METHOD_IN_RUBY) : frame;
    if (!sequence)
        return (struct instructions){0};
    VALUE body = word_at(sequence, 2);
    return (struct instructions){word_at(body, 1), word_at(body, 0) >> 32};
}

static inline uint64_t first_instruction(VALUE frame)
{
    VALUE words = instructions_of(frame).words;
    return words ? word_at(words, 0) : 0;
}

#endif
