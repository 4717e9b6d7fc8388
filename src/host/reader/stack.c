#include "host/reader/stack.h"

#include "context.h"
#include "host/process/symbols.h"
#include "host/reader/agent.h"
#include "host/reader/mirror.h"

#include <link.h>
#include <pthread.h>
#include <string.h>

extern const struct outside_agent *const __start_wick_agents[], *const __stop_wick_agents[];

_Static_assert(sizeof(struct reader_hints) == sizeof(((struct thread *)0)->runtimes),
               "hints are the runtimes' states");

enum { MAX_AGENTS = 16 };

static struct candidate {
    const struct outside_agent *agent;
    const void *symbol;
    enum agent_opening opening;
} candidates[MAX_AGENTS];
static const struct outside_agent *opened[MAX_RUNTIMES]; /* by active_runtimes */
static size_t opened_count;
static bool has_new_modules;
static pthread_t (*target_pthread_self)(void);

/* It stands in for the thread's record, and its context for a tick's. */
static struct thread thread;
static ucontext_t context;

struct reading {
    const struct reader_thread *request;
    struct reader_stack *stack;
    bool has_thread_pointer, reached_root;
    size_t runtime;
};

void stack_note_new_modules(void)
{
    has_new_modules = true;
}

pthread_t pthread_self(void)
{
    return target_pthread_self();
}

void stack_add_alias(struct reader_stack *stack, uint64_t alias)
{
    size_t count = 0;
    while (count < MAX_THREAD_ALIASES - 1 && stack->aliases[count])
        count++;
    stack->aliases[count] = alias;
}

void stack_add_leaf(struct reader_stack *stack, enum function_kind kind, const char *name)
{
    uint32_t id = function_name_of(kind, name);
    if (!id || stack->frame_count > MAX_FRAMES)
        return;
    for (uint32_t i = stack->frame_count++; i > 0; i--)
        stack->frames[i] = stack->frames[i - 1];
    stack->frames[0] = word_of_function(id, 0, 0);
}

static void look_for_runtime(void *argument)
{
    struct candidate *candidate = argument;
    if (candidate->agent->adopt_symbols)
        candidate->agent->adopt_symbols();
    candidate->symbol = symbol_find(candidate->agent->symbol);
}

/* Until glibc's loader has mapped and relocated a program, an agent would misjudge its runtime. The
 * loader's state also changes in dlopen, but by then the C library has set environ. */
static bool is_being_loaded(bool has_glibc)
{
    const struct r_debug *debug = symbol_find_in(SYMBOLS_OF_OTHER_LIBRARIES, "_r_debug");
    if (!debug || !has_glibc)
        return debug;
    return (int)target_peek_word((uintptr_t)&debug->r_state) != RT_CONSISTENT &&
           !target_peek_word((uintptr_t)symbol_find("__environ"));
}

static void look_for_runtimes(void)
{
    mirror_clear();
    bool has_glibc = symbol_find_in(SYMBOLS_OF_OTHER_LIBRARIES, "gnu_get_libc_version");
    if (is_being_loaded(has_glibc))
        return;
    target_pthread_self = symbol_find_in(SYMBOLS_OF_OTHER_LIBRARIES, "pthread_self");
    for (long i = 0; i < __stop_wick_agents - __start_wick_agents && i < MAX_AGENTS; i++) {
        candidates[i].agent = __start_wick_agents[i];
        if (!candidates[i].symbol)
            mirror_guard(look_for_runtime, &candidates[i]);
        if (candidates[i].symbol && !has_glibc)
            channel_note("Stacks that were read from outside, such as those of sleepers, have only "
                         "native frames: a runtime's need glibc.");
    }
    has_new_modules = false;
}

/* A runtime finds its current thread through thread-local storage. glibc keeps the head of a
 * thread's robust list in its descriptor, which lies at some distance from its thread pointer. */
static void borrow_thread_pointer(void *argument)
{
    struct reading *reading = argument;
    uint64_t descriptor = reading->request->robust_list - ROBUST_LIST_IN_DESCRIPTOR;
    set_thread_pointer(descriptor);
    set_thread_pointer(descriptor - (pthread_self() - descriptor));
    reading->has_thread_pointer = pthread_self() == descriptor;
    stack_add_alias(reading->stack, descriptor);
}

static void open_agent(void *argument)
{
    struct candidate *candidate = argument;
    candidate->opening = candidate->agent->open(candidate->symbol);
    if (candidate->opening == AGENT_REFUSED)
        channel_note(candidate->agent->refusal);
    if (candidate->opening == AGENT_OPENED && opened_count < MAX_RUNTIMES) {
        active_runtimes[opened_count] = candidate->agent->runtime;
        opened[opened_count++] = candidate->agent;
    }
}

static void meet_thread(void *argument)
{
    struct reading *reading = argument;
    opened[reading->runtime]->meet_thread(reading->request);
}

static void walk_thread(void *argument)
{
    struct reading *reading = argument;
    reading->reached_root =
        reading->has_thread_pointer ? runtime_walk(&thread, &context) : walk_all(&thread.walk);
}

static void explain_wait(void *argument)
{
    struct reading *reading = argument;
    const struct reader_thread *request = reading->request;
    const struct outside_agent *agent = opened[reading->runtime];
    const struct runtime_state *state = &thread.runtimes[reading->runtime];
    char name[WHOLE_THREAD_NAME_BYTES];
    if (state->thread && agent->runtime->find_thread_name &&
        (agent->runtime->names_threads || request->name[THREAD_NAME_BYTES - 2]) &&
        agent->runtime->find_thread_name(state->thread, request->name, name))
        memcpy(reading->stack->name, name, sizeof name);
    if (agent->explain)
        agent->explain(&thread, state, request, reading->stack);
}

static void send_tasks(void *argument)
{
    struct reading *reading = argument;
    const struct outside_agent *agent = opened[reading->runtime];
    if (agent->send_tasks)
        reading->stack->task_count += agent->send_tasks(reading->request);
}

/* Generated code has no unwind rules, and of a thread that was stopped in it only sp is known. The
 * first word above that which begins a chain of frame pointers is most likely its own. */
static uint64_t guess_frame_pointer(uint64_t sp)
{
    enum { SEARCHED_BYTES = 4096, LINKS = 3, MAX_FRAME_BYTES = 1 << 16 };
    for (uint64_t start = sp; start < sp + SEARCHED_BYTES; start += sizeof start) {
        uint64_t fp = start;
        int links = 0;
        for (; links < LINKS; links++) {
            uint8_t code[CALL_BYTES_BEFORE_RETURN] = {0};
            uint64_t next = target_peek_word(fp);
            uint64_t back = strip_pointer_signature(target_peek_word(fp + sizeof fp));
            mirror_read(code, back - sizeof code, sizeof code);
            if (next - fp - 1 >= MAX_FRAME_BYTES || !follows_call(code))
                break;
            fp = next;
        }
        if (links == LINKS)
            return start;
    }
    return 0;
}

static void begin_walk(const struct reader_thread *request, struct reader_stack *stack)
{
    struct walk *walk = &thread.walk;
    thread.is_stand_in = true;
    thread.tid = request->tid;
    thread.stack_low = thread.stack_top = 0;
    memcpy(thread.runtimes, &request->hints, sizeof thread.runtimes);
    walk_begin(walk, &context, stack->frames, request->tid, 0, 0);
    /* Unknown registers are 0, which leads nowhere. */
    memcpy(walk->cursor.registers.value, request->registers.value, sizeof request->registers.value);
    walk->memory.direct_start = request->registers.value[REGISTER_SP];
    walk->lacks_frame_pointer = !(request->registers.known >> REGISTER_FP & 1);
    uint64_t pc = request->registers.value[REGISTER_PC];
    const struct loaded_module *module = walk_module(walk, pc);
    if (pc && walk->lacks_frame_pointer &&
        (!module || walk_generating_module - module->start < module->size))
        walk->cursor.registers.value[REGISTER_FP] = guess_frame_pointer(walk->memory.direct_start);
}

void stack_read(const struct reader_thread *request, struct reader_stack *stack)
{
    struct reading reading = {.request = request, .stack = stack};
    memset(stack, 0, offsetof(struct reader_stack, frames));
    if (has_new_modules)
        look_for_runtimes();
    stack->has_runtime = has_new_modules; /* it may yet prove to have one */
    /* Tasks are read in small pieces, so only an agent that is still to be opened needs pages. */
    if (request->type == READER_TASKS ? !opened_count : request->is_first_of_look)
        mirror_refresh();
    if (request->robust_list && !has_new_modules)
        mirror_guard(borrow_thread_pointer, &reading);

    sent_names = sent_names ?: runtime_map_table(sizeof *sent_names);
    for (struct candidate *one = candidates; one < candidates + MAX_AGENTS; one++) {
        if (one->symbol && one->opening == AGENT_NOT_YET && reading.has_thread_pointer)
            mirror_guard(open_agent, one);
        stack->has_runtime |= one->symbol && one->opening != AGENT_REFUSED;
    }
    if (request->type == READER_TASKS) {
        for (reading.runtime = 0; reading.runtime < opened_count; reading.runtime++)
            mirror_guard(send_tasks, &reading);
        return;
    }
    size_t count = reading.has_thread_pointer ? opened_count : 0;
    for (reading.runtime = 0; reading.runtime < count; reading.runtime++)
        if (opened[reading.runtime]->meet_thread)
            mirror_guard(meet_thread, &reading);

    /* An interpreter's frames are as they are now, and so must be what they point to. */
    bool has_frames_on_stack = false;
    for (size_t i = 0; i < count; i++)
        has_frames_on_stack |= opened[i]->runtime->cross != NULL;
    mirror_overlay(request->registers.value[REGISTER_SP], request->stack, request->stack_size,
                   has_frames_on_stack);
    begin_walk(request, stack);
    mirror_guard(walk_thread, &reading);
    stack->frame_count = walk_finish(&thread.walk, reading.reached_root);
    stack->is_unsettled = thread.walk.is_unsettled;
    stack->stack_low = thread.stack_low;
    stack->stack_top = thread.stack_top;
    memcpy(&stack->hints, thread.runtimes, sizeof stack->hints);
    for (reading.runtime = 0; reading.runtime < count; reading.runtime++)
        mirror_guard(explain_wait, &reading);
}
