#include "collect/sources/goroutines/goroutines.h"

#include "collect/sources/goroutines/census.h"
#include "collect/sources/goroutines/go_labels.h"
#include "common/macros.h"
#include "util/clock.h"

/* A runtime has started by then. */
#define STARTING_NS NS_PER_S

enum { STATUS_SYSCALL = 3, STATUS_WAITING = 4, STATUS_DEAD = 6, STATUS_LEAKED = 10 };
enum { STATUS_SCANNED = 0x1000 };
enum { MAX_TRIES = 3 };

/* A copy of the start of a struct g. */
struct goroutine {
    uint64_t words[G_BYTES / 8];
};

struct slot {
    uint64_t address;
    /* Of the copy that was last seen parked. A struct g counts its turns, so it differs after one.
     */
    uint64_t hash;
};

struct goroutines {
    struct go_runtime runtime;
    struct remote *remote;
    struct census *census;
    VECTOR(struct slot) slots;
    int64_t opened_ns, next_search_ns;
    bool is_dump; /* which shows a goroutine in a system call as its thread */
};

/* Of the goroutine that was read last. One thread reads them all. */
static uint64_t stack_copy[MAX_STACK_COPY_BYTES / 8], frames[MAX_FRAMES];
static struct label labels[MAX_GO_LABELS];

static uint64_t word_at(const struct goroutine *goroutine, int offset)
{
    return goroutine->words[offset / 8];
}

static uint32_t status_of(const struct go_runtime *runtime, const struct goroutine *goroutine)
{
    return (uint32_t)word_at(goroutine, runtime->layout.status) & ~STATUS_SCANNED;
}

/* One that works for the collector also has the status of waiting, but keeps its thread. */
static bool is_parked(const struct go_runtime *runtime, const struct goroutine *goroutine)
{
    uint32_t status = status_of(runtime, goroutine);
    return (status == STATUS_WAITING || status == STATUS_LEAKED) && !word_at(goroutine, G_THREAD);
}

static uint64_t syscall_sp(const struct go_runtime *runtime, const struct goroutine *goroutine)
{
    return word_at(goroutine, runtime->layout.frame_pointer + SYSCALL_SP_FROM_FRAME_POINTER);
}

/* A call of C counts as one. The goroutine that a thread of C's keeps for its calls of Go has that
 * status between them too, with an empty stack. */
static bool is_in_syscall(const struct go_runtime *runtime, const struct goroutine *goroutine)
{
    enum { EMPTY_STACK_BYTES = 32 };
    uint64_t sp = syscall_sp(runtime, goroutine);
    return status_of(runtime, goroutine) == STATUS_SYSCALL && sp &&
           sp + EMPTY_STACK_BYTES < word_at(goroutine, G_STACK_HIGH);
}

/* Before 1.23, Go does not keep the frame pointer of the function that makes a system call. On
 * x86-64, what that function calls saves it under the return address. Only the switch to C of older
 * versions saves it in the struct g instead. */
static uint64_t syscall_frame_pointer(const struct go_runtime *runtime,
                                      const struct goroutine *goroutine)
{
    int offset = runtime->layout.frame_pointer;
    if (runtime->version >= 23)
        return word_at(goroutine, offset + SYSCALL_FP_FROM_FRAME_POINTER);
    uint64_t sp = syscall_sp(runtime, goroutine);
#ifdef __aarch64__
    return sp - 8;
#else
    uint64_t fp;
    if (!go_read(runtime, sp - 16, &fp, sizeof fp))
        return 0;
    return fp >= sp && fp < word_at(goroutine, G_STACK_HIGH) ? fp : word_at(goroutine, offset);
#endif
}

/* Follows the frame pointers, which Go keeps in every function. Returns how many frames. */
static uint32_t walk_stack(const struct go_runtime *runtime, const struct goroutine *goroutine)
{
    uint64_t pc = word_at(goroutine, G_PC), fp = word_at(goroutine, runtime->layout.frame_pointer);
    if (is_in_syscall(runtime, goroutine)) {
        pc = word_at(goroutine, runtime->layout.frame_pointer + SYSCALL_PC_FROM_FRAME_POINTER);
        fp = syscall_frame_pointer(runtime, goroutine);
    }
    uint64_t low = fp, high = word_at(goroutine, G_STACK_HIGH);
    size_t size =
        low >= word_at(goroutine, G_STACK_LOW) && low < high
            ? proc_read_memory(runtime->pid, low, stack_copy, MIN(high - low, sizeof stack_copy))
            : 0;
    uint32_t count = 0;
    while (count < MAX_FRAMES - 1 && pc > runtime->text_start && pc <= runtime->text_end) {
        frames[count++] = word_of_module(runtime->module_id, pc - 1 - runtime->bias);
        if (!fp && count > 1)
            return count;
        size_t at = (fp - low) / 8;
        if (fp % 8 || at + 2 > size / 8 || (stack_copy[at] && stack_copy[at] <= fp))
            break;
        fp = stack_copy[at];
        pc = stack_copy[at + 1];
    }
    frames[count++] = WORD_TRUNCATED;
    return count;
}

static struct suspended_task describe(struct go_runtime *runtime, const struct goroutine *goroutine)
{
    const struct go_layout *layout = &runtime->layout;
    uint8_t reason = word_at(goroutine, layout->status + REASON_FROM_STATUS);
    uint64_t labels_address = layout->labels ? word_at(goroutine, layout->labels) : 0;
    return (struct suspended_task){
        .frames = frames,
        .frame_count = walk_stack(runtime, goroutine),
        .reason =
            is_in_syscall(runtime, goroutine) ? "syscall" : go_runtime_reason(runtime, reason),
        .labels = labels,
        .label_count = go_labels_read(runtime, labels_address, labels),
    };
}

/* A struct g may be the same in two system calls that have different callers, so its stack counts
 * only if a second reading agrees. */
static enum sighting read_syscall(struct go_runtime *runtime, const struct goroutine *goroutine,
                                  struct suspended_task *task)
{
    uint64_t hash = hash_bytes(frames, walk_stack(runtime, goroutine) * sizeof *frames);
    *task = describe(runtime, goroutine);
    struct goroutine afterwards;
    return hash == hash_bytes(frames, task->frame_count * sizeof *frames) &&
                   go_read(runtime, word_at(goroutine, G_SELF), &afterwards, sizeof afterwards) &&
                   memcmp(goroutine, &afterwards, sizeof afterwards) == 0
               ? SEEN_SUSPENDED
               : SEEN_RUNNING;
}

static enum sighting read_slot(void *data, size_t index, struct suspended_task *task)
{
    struct goroutines *goroutines = data;
    struct go_runtime *runtime = &goroutines->runtime;
    struct slot *slot = &goroutines->slots.items[index];
    uint64_t known_hash = slot->hash;
    slot->hash = 0;
    struct goroutine goroutine, afterwards;
    if (!go_read(runtime, slot->address, &goroutine, sizeof goroutine) ||
        word_at(&goroutine, G_SELF) != slot->address)
        return SEEN_NOTHING;
    if (is_in_syscall(runtime, &goroutine) && !goroutines->is_dump)
        return read_syscall(runtime, &goroutine, task);
    for (int tries = 0; tries < MAX_TRIES && is_parked(runtime, &goroutine); tries++) {
        uint64_t hash = hash_bytes(&goroutine, sizeof goroutine);
        if (hash == known_hash) {
            slot->hash = hash;
            return SEEN_UNMOVED;
        }
        *task = describe(runtime, &goroutine);
        if (!go_read(runtime, slot->address, &afterwards, sizeof afterwards))
            return SEEN_NOTHING;
        if (memcmp(&goroutine, &afterwards, sizeof goroutine) == 0) {
            slot->hash = hash;
            return SEEN_SUSPENDED;
        }
        goroutine = afterwards;
    }
    return status_of(runtime, &goroutine) == STATUS_DEAD ? SEEN_NOTHING : SEEN_RUNNING;
}

/* The runtime may lengthen its list before it fills in the new end, which is then read next time.
 */
static void add_slots(struct goroutines *goroutines, struct go_slice list)
{
    size_t known = goroutines->slots.count, count = list.length > known ? list.length - known : 0;
    uint64_t *addresses = XNEWVEC(uint64_t, count);
    if (count &&
        go_read(&goroutines->runtime, list.address + known * sizeof *addresses, addresses,
                count * sizeof *addresses) &&
        go_runtime_list(&goroutines->runtime).address == list.address)
        for (size_t i = 0; i < count && addresses[i]; i++)
            vector_push(&goroutines->slots, (struct slot){addresses[i], 0});
    free(addresses);
}

static void note_missing(const struct remote *remote, const char *why)
{
    aggregator_add_note(remote->remotes->aggregator, "The goroutines of %s are missing: %s.",
                        remote->program, why);
}

/* Searches grow rarer while they fail. */
static bool find_variables(struct goroutines *goroutines, bool is_only_chance)
{
    struct go_runtime *runtime = &goroutines->runtime;
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC), age_ns = now_ns - goroutines->opened_ns;
    if (now_ns < goroutines->next_search_ns)
        return false;
    goroutines->next_search_ns = now_ns + age_ns / 2;
    if (go_runtime_find_variables(runtime))
        return true;
    uint8_t byte;
    if (!proc_task_status(runtime->pid, runtime->pid).is_live)
        return false;
    if (!go_read(runtime, runtime->text_start, &byte, sizeof byte))
        note_missing(goroutines->remote, "only a user who may trace a process can read them");
    else if (is_only_chance || age_ns > STARTING_NS)
        note_missing(goroutines->remote, "its runtime's list of them was not found");
    return false;
}

static void look_at_goroutines(void *data, struct task_look *look)
{
    struct goroutines *goroutines = data;
    if (goroutines->runtime.version < OLDEST_GO || goroutines->runtime.is_32_bit ||
        (!goroutines->runtime.list_address && !find_variables(goroutines, look->wants_all)))
        return;
    struct go_slice list = {0};
    for (int tries = 0; tries < MAX_TRIES && !list.length; tries++)
        list = go_runtime_list(&goroutines->runtime);
    if (!list.length) /* it has ended */
        return;
    add_slots(goroutines, list);
    goroutines->is_dump = look->wants_all;
    census_take(goroutines->census, goroutines->slots.count, look);
}

static void *open_goroutines(struct remote *remote)
{
    struct goroutines *goroutines = xcalloc(1, sizeof *goroutines);
    if (!go_runtime_open(&goroutines->runtime, remote)) {
        free(goroutines);
        return NULL;
    }
    goroutines->remote = remote;
    goroutines->opened_ns = clock_ns(CLOCK_MONOTONIC);
    goroutines->census = census_new((struct census_source){read_slot, task_look_add, goroutines});
    if (goroutines->runtime.is_32_bit)
        note_missing(remote, "wick reads them only in 64-bit programs");
    else if (goroutines->runtime.version < OLDEST_GO)
        note_missing(remote, "it does not say that it was built with Go 1.18 or later");
    else if (!goroutines->runtime.layout.labels)
        aggregator_add_note(remote->remotes->aggregator,
                            "The goroutines of %s lack their labels: wick knows where Go keeps "
                            "those only up to 1.%d.",
                            remote->program, NEWEST_GO);
    return goroutines;
}

static void close_goroutines(void *data)
{
    struct goroutines *goroutines = data;
    census_free(goroutines->census);
    vector_free(&goroutines->slots);
    free(goroutines);
}

const struct task_reader goroutine_reader = {open_goroutines, look_at_goroutines, close_goroutines};
