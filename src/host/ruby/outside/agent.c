/* Ruby's frames for the reader process, and whose Mutex or end a sleeper waits for. */
#include "host/reader/agent.h"
#include "common/ruby_versions.h"
#include "host/ruby/functions.h"
#include "host/ruby/signal/layout.h"
#include "host/ruby/signal/stack.h"

enum { THREAD_WORDS = 64, NIL = 4, NIL_OF_3_1 = 8 };

static enum agent_opening open_ruby(const void *version)
{
    if (!ruby_version_is_known(version) || !ruby_find_functions())
        return AGENT_REFUSED;
    if (!*ruby.argv0)
        return AGENT_NOT_YET;
    const int *numbers = version;
    ruby.nil = numbers[0] == 3 && numbers[1] == 1 ? NIL_OF_3_1 : NIL;
    ruby.state = VM_PREPARED;
    return AGENT_OPENED;
}

static bool is_mutex(VALUE object)
{
    enum { TYPE_WORD = 2 };
    return object % sizeof object == 0 && object >> 16 &&
           (target_peek_word(object) & TYPE_MASK) == TYPE_WRAPPED &&
           target_has_text(target_peek_word(target_peek_word(object + TYPE_WORD * sizeof object)),
                           "mutex");
}

/* By this, a thread is known to the fiber of another that joins it. */
static uint64_t join_alias(VALUE joiner, VALUE fiber)
{
    return ~(joiner ^ fiber);
}

/* A thread's record points to a list of those who join it. Each link has the next one, the record
 * of a thread, and its fiber. Records are known by their VM. */
static void add_joiners(VALUE record, VALUE link, struct reader_stack *stack)
{
    enum { VM_WORD = 4, MAX_JOINERS = 8 };
    VALUE words[3];
    for (int i = 0; i < MAX_JOINERS && runtime_peek(words, link, sizeof words) == sizeof words &&
                    words[1] != record &&
                    target_peek_word(words[1] + VM_WORD * sizeof link) == word_at(record, VM_WORD);
         i++, link = words[0])
        stack_add_alias(stack, join_alias(words[1], words[2]));
}

/* A thread's record has the Mutex that it is locking, and its context, which has its fiber and then
 * the thread again. A Mutex starts with the fiber that holds it. */
static void explain(struct thread *thread, const struct runtime_state *state,
                    const struct reader_thread *request, struct reader_stack *stack)
{
    enum { FIBER_WORD = 5, THREAD_WORD };
    if (!state->thread)
        return;
    VALUE record = word_at(state->thread, WRAPPED_DATA_WORD), words[THREAD_WORDS];
    size_t count = runtime_peek(words, record, sizeof words) / sizeof *words;
    for (size_t i = 0; i < count; i++) {
        if (request->wants_holders && i < 8 &&
            target_peek_word(words[i] + THREAD_WORD * sizeof(VALUE)) == record) {
            stack_add_alias(stack, word_at(words[i], FIBER_WORD));
            stack->wait.holder = join_alias(record, word_at(words[i], FIBER_WORD));
        } else if (is_mutex(words[i])) {
            stack->wait =
                (struct runtime_wait){ACTIVITY_LOCK, true, words[i],
                                      word_at(word_at(words[i], WRAPPED_DATA_WORD), 0), "a Mutex"};
        } else if (request->wants_holders && i >= 8) {
            add_joiners(record, words[i], stack);
        }
    }
}

OUTSIDE_AGENT(ruby_agent, .symbol = "ruby_api_version", .runtime = &ruby_runtime, .open = open_ruby,
              .explain = explain,
              .refusal = "Only native frames are shown: wick knows Ruby " KNOWN_RUBY_VERSIONS ".");
