#include "host/python/signal/coroutine.h"

#include "host/python/signal/object.h"

enum { MAX_FRAME_WORDS = 1024, MAX_WRAPPERS = 4, MAX_DEPTH = 4096 };

enum coroutine_state { AT_START_OR_YIELD, AWAITING, EXECUTING, ENDED };

/* From 3.11 the frame is the end of the object, and the state lies just before it. */
static uint32_t frame_offset(void)
{
    return field_offset(python.minor == 11 ? 8 : 7);
}

static uint64_t frame_of(python_word_reader *read, uint64_t coroutine)
{
    return python.minor < 11 ? object_field(read, coroutine, 0) : coroutine + frame_offset();
}

uint64_t coroutine_of_frame(uint64_t frame)
{
    enum { OWNED_BY_GENERATOR = 1 };
    uint64_t owner = python.minor < 11 ? python_word(frame, python.minor == 9 ? 96 : 88)
                     : object_byte(python_word, frame, python.at.frame.owner) == OWNED_BY_GENERATOR
                         ? frame - frame_offset()
                         : 0;
    return object_kind(python_word, owner) == OBJECT_COROUTINE ? owner : 0;
}

/* Before 3.13 only the next instruction tells a `yield from` or an `await` from a `yield`. */
static bool delegates(python_word_reader *read, uint64_t frame)
{
    enum { YIELD_FROM = 72, BYTECODE_IN_CODE = 48, RESUMES_AFTER_YIELD_FROM = 2 };
    struct code_position position;
    if (!code_position_of(read, frame, &position) || position.offset < 0)
        return false;
    if (python.minor >= 11)
        return object_byte(read, position.code + python.at.code.bytecode, position.offset + 3) >=
               RESUMES_AFTER_YIELD_FROM;
    uint64_t bytes = read(position.code, BYTECODE_IN_CODE);
    return object_byte(read, bytes + python.at.bytes.data, position.offset + 2) == YIELD_FROM;
}

/* The numbers are those of each version's enum _framestate. */
static enum coroutine_state state_of(python_word_reader *read, uint64_t coroutine)
{
    uint64_t frame = frame_of(read, coroutine);
    if (!frame)
        return ENDED;
    int state = python.minor == 9    ? -(read(frame, 72) != 0) /* f_stacktop */
                : python.minor == 10 ? (int8_t)object_byte(read, frame, 108)
                                     : (int8_t)object_byte(read, coroutine, frame_offset() - 5);
    if (python.minor >= 15)
        return state > 4    ? ENDED
               : state == 4 ? EXECUTING
               : state > 1  ? AWAITING
                            : AT_START_OR_YIELD;
    if (state >= 0)
        return state ? ENDED : EXECUTING;
    return state == -1 && (python.minor >= 13 || delegates(read, frame)) ? AWAITING
                                                                         : AT_START_OR_YIELD;
}

static bool has_frame(enum object_kind kind)
{
    return kind == OBJECT_COROUTINE || kind == OBJECT_GENERATOR || kind == OBJECT_ASYNC_GENERATOR;
}

/* Gives 0 for an awaitable that has no frame of Python's, such as a future's or Cython's. */
static uint64_t unwrap(python_word_reader *read, uint64_t awaitable)
{
    enum object_kind kind = object_kind(read, awaitable);
    for (int i = 0; kind == OBJECT_WRAPPER && i < MAX_WRAPPERS; i++) {
        awaitable = object_field(read, awaitable, 0);
        kind = object_kind(read, awaitable);
    }
    return has_frame(kind) ? awaitable : 0;
}

bool coroutine_is_compiled(python_word_reader *read, uint64_t coroutine)
{
    return coroutine && !unwrap(read, coroutine);
}

bool coroutine_has_ended(python_word_reader *read, uint64_t coroutine)
{
    coroutine = unwrap(read, coroutine);
    return !coroutine || state_of(read, coroutine) == ENDED;
}

/* The end of a suspended frame's locals, and of the value stack that follows them. */
static uint64_t end_of_values(python_word_reader *read, uint64_t frame)
{
    if (python.minor == 9)
        return read(frame, 72);
    if (python.minor == 10)
        return read(frame, 64) + (uint64_t)(uint32_t)read(frame, 80) * WORD;
    uint64_t top = read(frame, python.at.frame.instruction + WORD);
    return python.minor >= 14 ? top
                              : frame + python.at.frame.locals + (uint64_t)(uint32_t)top * WORD;
}

/* Gives 0 for the small numbers that a frame may hold in place of objects. */
static uint64_t value_at(python_word_reader *read, uint64_t place)
{
    uint64_t value = read(place, 0);
    return value & 2 ? 0 : value & ~UINT64_C(1);
}

static uint64_t awaited_by(python_word_reader *read, uint64_t frame)
{
    uint64_t depth = python.minor >= 15 ? 2 : 1;
    return unwrap(read, value_at(read, end_of_values(read, frame) - depth * WORD));
}

uint32_t coroutine_value_count(python_word_reader *read, uint64_t coroutine)
{
    if (!has_frame(object_kind(read, coroutine)) || state_of(read, coroutine) >= EXECUTING)
        return 0;
    uint64_t frame = frame_of(read, coroutine);
    uint64_t first = frame + python.at.frame.locals, end = end_of_values(read, frame);
    return end > first ? MIN((end - first) / WORD, MAX_FRAME_WORDS) : 0;
}

uint64_t coroutine_value(python_word_reader *read, uint64_t coroutine, uint32_t index)
{
    uint64_t value =
        value_at(read, frame_of(read, coroutine) + python.at.frame.locals + index * WORD);
    return object_kind(read, value) == OBJECT_CELL ? object_field(read, value, 0) : value;
}

/* `async with` keeps the manager on the value stack, before 3.14 as its bound __aexit__. If another
 * manager stands in for it, only a variable has it. */
static bool holds(python_word_reader *read, uint64_t coroutine, uint64_t manager)
{
    for (uint32_t i = 0, count = coroutine_value_count(read, coroutine); i < count; i++) {
        uint64_t value = coroutine_value(read, coroutine, i);
        if (object_kind(read, value) == OBJECT_METHOD)
            value = object_field(read, value, 1);
        if (value == manager)
            return true;
    }
    return false;
}

static void reverse(struct code_position *first, struct code_position *end)
{
    for (; first + 1 < end; first++, end--) {
        struct code_position outer = *first;
        *first = end[-1];
        end[-1] = outer;
    }
}

bool coroutine_add_frames(python_word_reader *read, uint64_t coroutine, uint64_t manager,
                          struct suspended_stack *stack)
{
    /* The outermost frame comes first, so the room is used as a ring, which keeps the innermost. */
    struct code_position *ring = stack->positions + stack->count;
    uint32_t room = MAX_SUSPENDED_FRAMES - stack->count, count = 0;
    stack->is_cut |= !room;
    for (coroutine = room ? unwrap(read, coroutine) : 0; coroutine; count++) {
        enum coroutine_state state = state_of(read, coroutine);
        uint64_t frame = frame_of(read, coroutine);
        if (state >= EXECUTING || count == MAX_DEPTH ||
            !code_position_of(read, frame, &ring[count % room]))
            return false;
        for (uint32_t i = INNER_COROUTINES; !stack->count && i-- > 0;)
            stack->inner[i] = !i ? coroutine : count ? stack->inner[i - 1] : 0;
        bool is_holder = manager && holds(read, coroutine, manager);
        manager = is_holder ? 0 : manager;
        coroutine = state == AWAITING && !is_holder ? awaited_by(read, frame) : 0;
    }
    if (!count || manager)
        return false;
    reverse(ring, ring + count % room);
    reverse(ring + count % room, ring + MIN(count, room));
    stack->is_cut |= count > room;
    stack->count += MIN(count, room);
    return true;
}
