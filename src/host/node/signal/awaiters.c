#include "host/node/signal/awaiters.h"

#include "host/node/signal/code.h"
#include "host/node/signal/function.h"
#include "host/node/signal/heap.h"

/* Offsets in bytes that are the same in every version. An async function's state is a generator. */
enum { GENERATOR_FUNCTION = 24, GENERATOR_OFFSET = 48, GENERATOR_CONTINUATION = 64 };
enum { ASYNC_FUNCTION_PROMISE = 80, ASYNC_GENERATOR_REQUEST = 80, REQUEST_PROMISE = 32 };
enum { PROMISE_REACTIONS = 24, PROMISE_FLAGS = 32, CAPABILITY_PROMISE = 8 };
enum { REACTION_ON_FULFILLED = 16, REACTION_DERIVED = 24 }; /* from its link to the next */

/* Slots in the contexts of V8's own closures. */
enum { AWAIT_GENERATOR = 2, RESOLVER_PROMISE = 2, COMBINATOR_CAPABILITY = 3 };

/* A loop that returns its own next turn leaves a chain of promises that grows for ever. */
enum { MAX_LINKS_BETWEEN_FRAMES = 64, MAX_AWAITERS = 512 };

/* 0 unless it is a closure of V8's own. The program's may hold any promise in their variables. */
static uint64_t builtin_context(uint64_t function)
{
    uint64_t shared = shared_of_function(function);
    return shared && shared_is_builtin(shared) ? field(settled(function), v8.function_context) : 0;
}

static uint64_t context_slot(uint64_t context, int index)
{
    return context && index < length_of(context) ? element(context, index) : 0;
}

/* The generator that a closure with this context resumes, or 0. */
static uint64_t generator_in(uint64_t context)
{
    uint64_t value = context_slot(context, AWAIT_GENERATOR);
    int type = type_of(value);
    return type == v8.type.async_function || type == v8.type.async_generator ? value : 0;
}

/* What the generator will settle next. */
static uint64_t promise_of(uint64_t generator)
{
    if (type_of(generator) == v8.type.async_function)
        return field(generator, ASYNC_FUNCTION_PROMISE);
    uint64_t request = field(generator, ASYNC_GENERATOR_REQUEST);
    return type_of(request) == v8.type.request ? field(request, REQUEST_PROMISE) : 0;
}

/* 0 if the promise is settled, or has several reactions, none of which is more its caller. */
static uint64_t only_reaction(uint64_t promise)
{
    enum { STATE_BITS = 3, PENDING = 0 };
    if (type_of(promise) == v8.type.capability)
        promise = field(promise, CAPABILITY_PROMISE);
    if (type_of(promise) != v8.type.promise ||
        (small_integer(raw_field(promise, PROMISE_FLAGS)) & STATE_BITS) != PENDING)
        return 0;
    uint64_t reaction = field(promise, PROMISE_REACTIONS);
    return type_of(reaction) == v8.type.reaction &&
                   !is_object(raw_field(reaction, v8.reaction_next))
               ? reaction
               : 0;
}

/* The promise, or its capability, that a reaction which resumes nothing helps to settle. */
static uint64_t settled_by(uint64_t reaction, uint64_t context)
{
    uint64_t promise = context_slot(context, RESOLVER_PROMISE); /* race, any, a returned promise */
    if (type_of(promise) == v8.type.promise)
        return promise;
    uint64_t capability = context_slot(context, COMBINATOR_CAPABILITY); /* all, allSettled */
    return type_of(capability) == v8.type.capability
               ? capability
               : field(reaction, v8.reaction_next + REACTION_DERIVED); /* then, catch, finally */
}

/* Returns the next generator that waits for this one, or 0. */
static uint64_t awaiter_of(uint64_t generator)
{
    uint64_t promise = promise_of(generator), reaction;
    for (int i = 0; i < MAX_LINKS_BETWEEN_FRAMES && (reaction = only_reaction(promise)); i++) {
        uint64_t context =
            builtin_context(field(reaction, v8.reaction_next + REACTION_ON_FULFILLED));
        uint64_t awaiter = generator_in(context);
        if (awaiter)
            return small_integer(raw_field(awaiter, GENERATOR_CONTINUATION)) >= 0 ? awaiter : 0;
        promise = settled_by(reaction, context);
    }
    return 0;
}

static bool push_suspended(struct walk *walk, uint64_t generator)
{
    uint64_t shared = shared_of_function(field(generator, GENERATOR_FUNCTION));
    if (!shared)
        return false;
    uint64_t bytecode = bytecode_of_shared(shared), offset = raw_field(generator, GENERATOR_OFFSET);
    function_push(walk, shared,
                  bytecode && !is_object(offset) ? interpreter_position(bytecode, offset)
                                                 : NO_POSITION,
                  FRAME_SUSPENDED);
    return true;
}

enum awaiters awaiters_push(struct walk *walk, uint64_t function)
{
    uint64_t generator = v8.knows_promises ? generator_in(builtin_context(function)) : 0;
    uint64_t landmark = generator; /* Brent's way to notice functions that await each other */
    uint32_t first_depth = walk->depth, count = 0;
    while (generator && (generator = awaiter_of(generator))) {
        if (generator == landmark || !push_suspended(walk, generator)) {
            walk->depth = first_depth;
            return AWAITERS_NONE;
        }
        if (++count == MAX_AWAITERS)
            return AWAITERS_CUT_SHORT;
        if (!(count & (count - 1)))
            landmark = generator;
    }
    return count ? AWAITERS_PUSHED : AWAITERS_NONE;
}
