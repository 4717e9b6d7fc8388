/* The loop runs on while its tasks are read, so a reading may be torn. A stack therefore counts
 * only once two fresh readings of one task have agreed on it. */
#include "host/python/outside/tasks.h"

#include "host/python/outside/line_cache.h"
#include "host/python/outside/task_fork.h"
#include "host/python/outside/task_list.h"
#include "host/python/outside/task_picker.h"
#include "host/python/outside/task_wait.h"
#include "host/python/signal/asyncio.h"
#include "host/reader/agent.h"

enum { MAX_READINGS = 5, TASKS_PER_CLEARING = 32 };
enum { CONFIRMED_STACKS = 4093, NAMED_FRAMES = 4093, BATCH_STACKS = 64 };

static uint64_t confirmed[CONFIRMED_STACKS];
static bool has_fresh_pages;
static uint64_t foreign_tasks; /* a set, or 0 */

/* Tasks with one stack are sent as one. */
static struct {
    uint32_t count;
    uint64_t hashes[BATCH_STACKS];
    struct reader_task tasks[BATCH_STACKS];
} batch;

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* The address of a code object may be used again, but hardly with those of all its parts. */
static uint64_t hash_position(struct code_position position)
{
    uint64_t hash = mix(mix(0, position.code), position.offset);
    hash = mix(hash, line_cache_word(position.code, python.at.code.name));
    hash = mix(hash, line_cache_word(position.code, python.at.code.file));
    return mix(hash, line_cache_word(position.code, python.at.code.line_table));
}

static struct code_position start_of(uint64_t code)
{
    return (struct code_position){.code = code, .offset = -1};
}

static uint64_t hash_wait(const struct task_wait *wait)
{
    uint64_t hash = mix(wait->state + 1, wait->own_frames << 8);
    if (wait->thread_code)
        hash = mix(hash, hash_position(start_of(wait->thread_code)));
    for (uint32_t i = 0; i < wait->stack.count; i++)
        hash = mix(hash, hash_position(wait->stack.positions[i]));
    return hash ?: 1;
}

struct naming {
    struct code_position position;
    uint64_t word;
};

static void name_frame(void *argument)
{
    struct naming *naming = argument;
    naming->word = code_frame_word(naming->position, 0, 0);
}

static uint64_t word_of_position(struct code_position position)
{
    static struct named_frame {
        uint64_t hash, word;
    } named[NAMED_FRAMES];
    uint64_t hash = hash_position(position);
    struct named_frame *known = &named[hash % NAMED_FRAMES];
    if (known->hash == hash && known->word)
        return known->word;
    if (!has_fresh_pages)
        target_discard_changes();
    has_fresh_pages = true;
    struct naming naming = {position, 0};
    fault_guard_run(NULL, NULL, name_frame, &naming);
    *known = (struct named_frame){hash, naming.word};
    return naming.word ?: WORD_SKIPPED;
}

static void send_batch(void)
{
    for (uint32_t i = 0; i < batch.count; i++)
        target_send_task(&batch.tasks[i]);
    batch.count = 0;
}

static void add_to_batch(const struct task_wait *wait, uint64_t hash, double count)
{
    for (uint32_t i = 0; i < batch.count; i++)
        if (batch.hashes[i] == hash) {
            batch.tasks[i].count += count;
            return;
        }
    if (batch.count == BATCH_STACKS)
        send_batch();
    struct reader_task *task = &batch.tasks[batch.count];
    batch.hashes[batch.count++] = hash;
    const char *reason = task_wait_reason(wait);
    copy_bytes(task->reason, reason, text_length(reason, sizeof task->reason - 1) + 1);
    task->count = count;
    task->is_idle = task_wait_is_idle(wait);
    task->frame_count = 0;
    if (wait->thread_code)
        task->frames[task->frame_count++] = word_of_position(start_of(wait->thread_code));
    for (uint32_t i = 0; i < wait->stack.count; i++)
        task->frames[task->frame_count++] = word_of_position(wait->stack.positions[i]);
    if (wait->stack.is_cut)
        task->frames[task->frame_count++] = WORD_TRUNCATED;
}

static void note_foreign_tasks(void)
{
    static bool is_noted;
    if (!is_noted)
        channel_note("Tasks of a class that is written in Python, such as those of nest_asyncio, "
                     "are not shown.");
    is_noted = true;
}

/* From 3.14 such tasks are not listed with the others, but in a set of their own. */
static uint64_t find_foreign_tasks(void)
{
    uint64_t module = dict_find(line_cache_word, asyncio.modules, "asyncio.tasks");
    if (!object_type_is(line_cache_word, module, "module"))
        return 0;
    uint64_t names = object_field(line_cache_word, module, 0);
    uint64_t weak_set = dict_find(line_cache_word, names, "_scheduled_tasks");
    return object_attribute(line_cache_word, weak_set, "data");
}

static uint64_t visit_task(uint64_t task, double count)
{
    _Static_assert(MAX_SUSPENDED_FRAMES + 2 <= MAX_TASK_FRAMES, "a leaf and a marker must fit too");
    static struct task_wait wait;
    static uint32_t visits;
    if (++visits % TASKS_PER_CLEARING == 0) {
        line_cache_clear();
        has_fresh_pages = false;
    }
    uint64_t hash = 0;
    for (int readings = 0; readings < MAX_READINGS; readings++) {
        /* The first reading shares what was read for other tasks, and so confirms nothing. */
        uint64_t before = readings > 1 ? hash : 0;
        if (readings)
            line_cache_clear();
        task_wait_read(task, &wait);
        hash = hash_wait(&wait);
        if (wait.state == TASK_ENDED && readings)
            return 0;
        if (wait.state == TASK_RUNS && readings)
            return hash;
        if (hash == before && wait.state == TASK_IS_COMPILED)
            channel_note("Tasks whose outermost coroutine is compiled or wrapped, as in grpc.aio, "
                         "are not shown.");
        if (hash == before && wait.state == TASK_IS_FOREIGN)
            note_foreign_tasks();
        if (hash == before)
            confirmed[hash % CONFIRMED_STACKS] = hash;
        if (confirmed[hash % CONFIRMED_STACKS] != hash)
            continue;
        if (wait.state == TASK_IS_READY || wait.state == TASK_AWAITS)
            add_to_batch(&wait, hash, count);
        break;
    }
    return hash;
}

/* Waits until imports have paused, since it reads the name of every module. */
static void note_other_schedulers(bool is_only_look)
{
    static const struct {
        const char *module, *note;
    } others[] = {
        {"greenlet", "Suspended greenlets are not shown, such as those of gevent or Eventlet."},
        {"trio", "Suspended tasks of Trio are not shown."},
        {"curio", "Suspended tasks of Curio are not shown."},
        {"twisted.internet.reactor", "Pending Deferreds of Twisted are not shown."},
    };
    static uint64_t last_count, searched_count;
    uint64_t count = sequence_length(line_cache_word, asyncio.modules);
    bool is_due = count != searched_count && (count == last_count || is_only_look);
    last_count = count;
    if (!is_due)
        return;
    searched_count = count;
    if (python.minor >= 14 && !foreign_tasks)
        foreign_tasks = find_foreign_tasks();
    struct entries entries = dict_entries(line_cache_word, asyncio.modules);
    for (uint32_t i = 0; i < entries.count; i++) {
        uint64_t name = entry_key(line_cache_word, &entries, i);
        static bool is_noted[COUNT_OF(others)];
        for (size_t other = 0; other < COUNT_OF(others); other++)
            if (!is_noted[other] && string_equals(line_cache_word, name, others[other].module)) {
                is_noted[other] = true;
                channel_note(others[other].note);
            }
    }
}

uint32_t python_send_tasks(const struct reader_thread *request)
{
    bool wants_all = request->wants_all_tasks;
    line_cache_clear();
    bool has_asyncio = asyncio_find(line_cache_word, line_cache_word);
    note_other_schedulers(wants_all);
    if (!has_asyncio)
        return 0;
    if (foreign_tasks && set_length(line_cache_word, foreign_tasks))
        note_foreign_tasks();
    has_fresh_pages = false;
    task_fork_begin_look(request->forked_pid);
    task_wait_begin_look();
    task_picker_begin(visit_task);
    uint32_t count = task_picker_pick(task_list_read(), wants_all);
    send_batch();
    if (count == MAX_KNOWN_TASKS)
        channel_note("Python has more than 524,288 tasks, and only so many are counted.");
    return count;
}
