/* Where the Zend VM keeps what a walk needs. The offsets are from Zend/zend_globals.h,
 * zend_compile.h, zend_generators.h and zend_modules.h, and hold for threaded builds too. */
#ifndef WICK_HOST_PHP_SIGNAL_VM_H
#define WICK_HOST_PHP_SIGNAL_VM_H

#include "host/signal/runtime.h"

/* Those that all known releases share. */
enum {
    GLOBALS_BAILOUT = 416,
    STACK_TOP_BEFORE_CURRENT_FRAME = 32,

    FRAME_INSTRUCTION = 0,
    FRAME_FUNCTION = 24,
    FRAME_THIS = 32,
    FRAME_CALL_INFO = 40,
    FRAME_CALLER = 48,

    ZEND_FUNCTION_TYPE = 0,
    ZEND_FUNCTION_FLAGS = 4,
    ZEND_FUNCTION_NAME = 8,
    ZEND_FUNCTION_CLASS = 16,
    CLASS_NAME = 8,
    STRING_LENGTH = 16,
    STRING_TEXT = 24,

    INSTRUCTION_BYTES = 32,
    INSTRUCTION_EXTENDED_VALUE = 20,
    INSTRUCTION_LINE = 24,
    INSTRUCTION_OPCODE = 28,

    GENERATOR_FRAME = 56,
    GENERATOR_DELEGATE = 152, /* node.parent, the generator that it yields from */
    GENERATOR_PLACEHOLDER = 184,
};

struct php_layout {
    uint32_t api_number; /* ZEND_MODULE_API_NO, which changes whenever a structure does */
    uint16_t current_frame;
    uint16_t instruction_count, instructions, file, first_line; /* in a function */
};

/* A function of PHP's own that a walk looks out for. */
struct landmark {
    uint64_t start;
    _Atomic uint64_t size;                  /* 0 until a walk has looked it up */
    _Atomic uint64_t cold_start, cold_size; /* these are set before size is */
};

/* Only addresses of data are ever followed, so a library that has been unloaded does no harm. */
struct php_vm {
    _Atomic(const struct php_layout *) layout; /* NULL until PHP has said which release it is */
    _Atomic bool is_unknown;
    uint64_t modules; /* module_registry */

    /* A threaded build has no globals. It has a pointer in each thread's static storage, and a
     * variable that says how far behind that the thread's globals lie. */
    uint64_t globals;
    uint64_t thread_cache_distance, globals_distance_address;

    struct landmark evaluator, collector, file_compiler, string_compiler, optimizer;
    struct landmark array_destroyer, object_destroyer;
    uint64_t opcache;                                 /* an address in its module, or 0 */
    uint64_t frameless_functions, frameless_handlers; /* from 8.4 */

    /* Counts how often another thread than the last was seen to run PHP. */
    _Atomic uint64_t turn;

    /* In the reader: the thread has run on since its registers and native stack were copied. */
    bool has_moved_on;
};
extern struct php_vm php;

/* These may fault. */

static inline uint64_t php_word(uint64_t address, uint64_t offset)
{
    return *(const unaligned_word *)(address + offset);
}

static inline uint32_t php_int(uint64_t address, uint64_t offset)
{
    uint32_t value;
    __builtin_memcpy(&value, (const void *)(address + offset), sizeof value);
    return value;
}

static inline uint8_t php_byte(uint64_t address, uint64_t offset)
{
    return *(const uint8_t *)(address + offset);
}

/* Sets php.layout or php.is_unknown, unless PHP has not started yet. */
void php_identify(void);

/* The calling thread's executor globals, or 0. */
uint64_t php_globals(void);

#endif
