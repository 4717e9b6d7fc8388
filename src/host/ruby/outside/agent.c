/* Ruby's frames for the reader process, and whose Mutex or end a sleeper waits for. */
#include "host/reader/agent.h"
#include "common/bytes.h"
#include "common/ruby_versions.h"
#include "host/process/symbols.h"
#include "host/ruby/functions.h"
#include "host/ruby/signal/layout.h"
#include "host/ruby/signal/stack.h"

#include <pthread.h>

enum { THREAD_WORDS = 80, JOINERS_WITHIN = 6, NIL = 4, NIL_OF_3_1 = 8 };
enum { FIBER_WORD = 5, SERIAL_WORD = 7 }; /* of a context; the last from 4.0 on */

static bool is_from_4_0;

/* Ruby takes any positive number. */
static bool enables_mn_threads(uint64_t entry)
{
    static const char prefix[] = "RUBY_MN_THREADS=";
    enum { LENGTH = sizeof prefix - 1 };
    char text[LENGTH + 1];
    return runtime_peek(text, entry, sizeof text) == sizeof text &&
           bytes_equal(text, prefix, LENGTH) && text[LENGTH] >= '1' && text[LENGTH] <= '9';
}

static void note_mn_threads(void)
{
    uint64_t at = target_peek_word((uintptr_t)symbol_find("__environ"));
    for (uint64_t entry; (entry = target_peek_word(at)); at += sizeof at)
        if (enables_mn_threads(entry))
            channel_note("Under RUBY_MN_THREADS, waiting threads other than the main one are "
                         "missing: they hold no native thread.");
}

static enum agent_opening open_ruby(const void *version)
{
    if (!ruby_version_is_known(version) || !ruby_find_functions())
        return AGENT_REFUSED;
    if (!*ruby.argv0)
        return AGENT_NOT_YET;
    const int *numbers = version;
    ruby.nil = numbers[0] == 3 && numbers[1] == 1 ? NIL_OF_3_1 : NIL;
    is_from_4_0 = numbers[0] >= 4;
    if (is_from_4_0 || numbers[1] >= 3)
        note_mn_threads();
    ruby.state = VM_PREPARED;
    return AGENT_OPENED;
}

static bool has_type(VALUE object, VALUE type)
{
    return object % sizeof object == 0 && object >> 16 &&
           (target_peek_word(object) & TYPE_MASK) == type;
}

static bool is_mutex(VALUE object)
{
    size_t type_word = is_from_4_0 ? 3 : 2;
    return has_type(object, TYPE_WRAPPED) &&
           target_has_text(target_peek_word(target_peek_word(object + type_word * sizeof object)),
                           "mutex");
}

/* By this, a thread is known to the fiber of another that joins it. */
static uint64_t join_alias(VALUE joiner, VALUE fiber)
{
    return ~(joiner ^ fiber);
}

/* A thread's record points to its context, which is known by pointing back. */
static VALUE context_word(VALUE record, size_t index)
{
    enum { SEARCHED_WORDS = 8 };
    for (size_t i = 0; i < SEARCHED_WORDS; i++) {
        VALUE context = target_peek_word(record + i * sizeof record);
        if (target_peek_word(context + CONTEXT_THREAD_WORD * sizeof record) == record)
            return target_peek_word(context + index * sizeof record);
    }
    return 0;
}

/* A thread's record points to a list of those who join it. Each link has the next one, the record
 * of a thread, and its fiber, which from 3.2 on is left out if the whole thread waits. Records are
 * known by their VM. */
static void add_joiners(VALUE record, VALUE link, struct reader_stack *stack)
{
    enum { MAX_JOINERS = 8 };
    VALUE words[3];
    for (int i = 0; i < MAX_JOINERS && runtime_peek(words, link, sizeof words) == sizeof words &&
                    words[1] != record &&
                    target_peek_word(words[1] + VM_WORD * sizeof link) == word_at(record, VM_WORD);
         i++, link = words[0])
        stack_add_alias(stack,
                        join_alias(words[1], words[2] ?: context_word(words[1], FIBER_WORD)));
}

/* In a thread's record, the Mutex that it is locking follows two arrays of interrupts, their lock,
 * and a function to wake it with its argument. Returns that word's index, or count. */
static size_t find_mutex_word(const VALUE *words, size_t count)
{
    size_t distance = 1 + sizeof(pthread_mutex_t) / sizeof *words + 2;
    for (size_t i = 1; i + distance < count; i++)
        if (has_type(words[i - 1], TYPE_ARRAY) && has_type(words[i], TYPE_ARRAY))
            return i + distance;
    return count;
}

/* The words after the record are another allocation's, and may well hold a Mutex. A Mutex starts
 * with the fiber that holds it, or from 4.0 on with the serial number of that fiber's context. */
static void explain(struct thread *thread, const struct runtime_state *state,
                    const struct reader_thread *request, struct reader_stack *stack)
{
    if (!state->thread)
        return;
    VALUE record = word_at(state->thread, WRAPPED_DATA_WORD), words[THREAD_WORDS];
    size_t count = runtime_peek(words, record, sizeof words) / sizeof *words;
    ruby_note_ractors(state->thread);
    VALUE fiber = request->wants_holders ? context_word(record, FIBER_WORD) : 0;
    if (fiber) {
        stack_add_alias(stack, is_from_4_0 ? context_word(record, SERIAL_WORD) : fiber);
        stack->wait.holder = join_alias(record, fiber);
    }
    size_t at = find_mutex_word(words, count);
    if (at < count && is_mutex(words[at]))
        stack->wait = (struct runtime_wait){ACTIVITY_LOCK, true, words[at],
                                            word_at(word_at(words[at], WRAPPED_DATA_WORD), 0),
                                            .what = "a Mutex"};
    for (size_t i = at + 1; request->wants_holders && i < MIN(count, at + JOINERS_WITHIN); i++)
        add_joiners(record, words[i], stack);
}

OUTSIDE_AGENT(ruby_agent, .symbol = "ruby_api_version", .runtime = &ruby_runtime, .open = open_ruby,
              .explain = explain,
              .refusal = "Only native frames are shown: wick knows Ruby " KNOWN_RUBY_VERSIONS ".");
