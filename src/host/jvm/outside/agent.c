/* Java's frames for the reader process, and whose monitor or lock a sleeper waits for. */
#include "host/reader/agent.h"
#include "context.h"
#include "host/jvm/learn_layout.h"
#include "host/jvm/signal/call_sites.h"
#include "host/jvm/signal/walk.h"
#include "host/process/private_symbols.h"

#include <pthread.h>
#include <string.h>

/* Any of these may be missing, and then fewer holders are known. */
static struct {
    struct vm_field pending_monitor, waiting_monitor, owner_id;
    struct vm_field monitor_owner, monitor_object;
    struct vm_field lock_stack, lock_stack_top, lock_stack_items;
    /* Statics that hold offsets in Java objects: */
    struct vm_field blocker_at, lock_owner_at, holder_at, status_at;
} locks;

static void keep_private_symbol(const char *name, const void *address, size_t size, void *data)
{
    struct vm_field field = {.offset = (uintptr_t)address, .size = sizeof(int)};
    if (size != sizeof(int))
        return;
    if (strcmp(name, "_ZN16java_lang_Thread20_park_blocker_offsetE") == 0)
        locks.blocker_at = field;
    if (strcmp(name, "_ZN54java_util_concurrent_locks_AbstractOwnableSynchronizer13_owner_"
                     "offsetE") == 0)
        locks.lock_owner_at = field;
    if (strcmp(name, "_ZN16java_lang_Thread14_holder_offsetE") == 0)
        locks.holder_at = field;
    if (strcmp(name, "_ZN16java_lang_Thread21_thread_status_offsetE") == 0 ||
        strcmp(name, "_ZN28java_lang_Thread_FieldHolder21_thread_status_offsetE") == 0)
        locks.status_at = field;
}

static void learn_locks(const struct vm_tables *tables, const void *inside_vm)
{
    locks.pending_monitor = vm_tables_field(
        tables, "JavaThread::_current_pending_monitor Thread::_current_pending_monitor");
    locks.waiting_monitor = vm_tables_field(
        tables, "JavaThread::_current_waiting_monitor Thread::_current_waiting_monitor");
    locks.owner_id = vm_tables_field(tables, "JavaThread::_monitor_owner_id");
    locks.monitor_owner = vm_tables_field(tables, "ObjectMonitor::_owner");
    locks.monitor_object = vm_tables_field(tables, "ObjectMonitor::_object");
    locks.lock_stack = vm_tables_field(tables, "JavaThread::_lock_stack");
    locks.lock_stack_top = vm_tables_field(tables, "LockStack::_top");
    locks.lock_stack_items = vm_tables_field(tables, "LockStack::_base[0]");
    private_symbols_visit(inside_vm, keep_private_symbol, NULL);
}

static enum agent_opening open_jvm(const void *symbol)
{
    struct vm_tables tables;
    if (!vm_tables_open(&tables, symbol))
        return AGENT_NOT_YET;
    /* The VM has settled its options by the time that it has this stub. */
    struct vm_field stub = vm_tables_field(&tables, "StubRoutines::_call_stub_return_address");
    if (stub.size && !vm_static(stub))
        return AGENT_NOT_YET;
    if (learn_layout(&tables, symbol))
        return AGENT_REFUSED;
    learn_locks(&tables, symbol);
    call_sites = runtime_map_table(sizeof *call_sites);
    return call_sites ? AGENT_OPENED : AGENT_REFUSED;
}

/* The C library keeps the values of the first pthread keys in a thread's descriptor. One is the
 * VM's record of the thread, which is known by the stack that it describes. */
static void find_thread_slot(const struct reader_thread *request)
{
    enum { DESCRIPTOR_WORDS = 256, MAX_STACK_BYTES = 1 << 30 };
    uint64_t words[DESCRIPTOR_WORDS], descriptor = pthread_self();
    size_t count = vm.thread.has_slot ? 0 : runtime_peek(words, descriptor, sizeof words) / 8;
    for (size_t i = 0; i < count && !vm.thread.has_slot; i++) {
        uint64_t base = words[i] ? target_peek_word(words[i] + vm.thread.stack_base.offset) : 0;
        uint64_t size = base ? target_peek_word(words[i] + vm.thread.stack_size.offset) : 0;
        vm.thread.slot = (int64_t)(descriptor + i * 8 - get_thread_pointer());
        vm.thread.has_slot = base - request->registers.value[REGISTER_SP] < size &&
                             size < MAX_STACK_BYTES && base % 4096 == 0;
    }
}

/* The VM's own references are never compressed. */
static uint64_t object_at(uint64_t address, bool is_handle)
{
    uint64_t word = target_peek_word(is_handle ? target_peek_word(address) : address);
    return vm.oops.colored ? uncolor_reference(word) : word;
}

static uint64_t field_of(uint64_t object, struct vm_field offset)
{
    return object && offset.size ? vm_object(target_peek_word(object + vm_static(offset))) : 0;
}

/* A thread that was notified sleeps on in Object.wait until it gets the monitor back, and only its
 * status shows that. From JDK 19 on, a second object has the status. */
static bool is_blocked(uint64_t self)
{
    enum { BLOCKED_ON_MONITOR_ENTER = 0x401 };
    uint64_t holder = locks.holder_at.size ? field_of(self, locks.holder_at) : self;
    return holder && locks.status_at.size &&
           (uint32_t)target_peek_word(holder + vm_static(locks.status_at)) ==
               BLOCKED_ON_MONITOR_ENTER;
}

/* From JDK 23 on, a monitor that another thread has inflated has an anonymous owner. That is the
 * thread whose lock stack has the object. ZGC gives the references there no color. */
static void add_locked_objects(uint64_t vm_thread, struct reader_stack *stack)
{
    uint64_t lock_stack = vm_thread + locks.lock_stack.offset;
    uint64_t end = vm_thread + vm_read(lock_stack, locks.lock_stack_top);
    uint64_t item = lock_stack + locks.lock_stack_items.offset;
    for (int i = 0; locks.lock_stack_items.size && item < end && i < 8; i++, item += 8)
        stack_add_alias(stack, ~target_peek_word(item));
}

/* A ConditionObject's fields start where a lock's do: its first waiter, its last, and its lock. */
static uint64_t holder_of_condition(uint64_t condition)
{
    uint64_t reference_bytes = vm.oops.compressed ? sizeof(uint32_t) : sizeof(uint64_t);
    uint64_t lock = field_of(condition + 2 * reference_bytes, locks.lock_owner_at);
    return field_of(lock, locks.lock_owner_at);
}

static void explain(struct thread *thread, const struct runtime_state *state,
                    const struct reader_thread *request, struct reader_stack *stack)
{
    enum { ANONYMOUS_OWNER = 1 };
    uint64_t vm_thread = state->thread;
    bool runs_java = false; /* the VM's other threads have smaller records */
    for (uint32_t i = 0; i < stack->frame_count; i++)
        runs_java |= word_kind(stack->frames[i]) == WORD_FUNCTION;
    if (!vm_thread || !runs_java)
        return;
    uint64_t pending = vm_read(vm_thread, locks.pending_monitor);
    if (pending)
        stack->wait = (struct runtime_wait){ACTIVITY_LOCK, true, pending, 0, .what = "a monitor"};
    if (!request->wants_holders)
        return;

    uint64_t self =
        object_at(vm_thread + vm.thread_name.thread_object.offset, vm.thread_name.has_handle);
    stack_add_alias(stack, locks.owner_id.size ? vm_read(vm_thread, locks.owner_id) : vm_thread);
    stack_add_alias(stack, self);
    add_locked_objects(vm_thread, stack);

    uint64_t waiting = vm_read(vm_thread, locks.waiting_monitor), monitor = pending ?: waiting;
    uint64_t object = object_at(monitor + locks.monitor_object.offset, vm.version >= 16);
    uint64_t blocker = field_of(self, locks.blocker_at);
    if (pending || (waiting && is_blocked(self))) {
        uint64_t owner = vm_word(monitor + locks.monitor_owner.offset);
        stack->wait =
            (struct runtime_wait){ACTIVITY_LOCK, true, monitor,
                                  owner == ANONYMOUS_OWNER ? ~object : owner, .what = "a monitor"};
    } else if (waiting) { /* Thread.join waits on the thread's own object */
        stack->wait = (struct runtime_wait){ACTIVITY_OTHER, false, waiting, object, .what = ""};
    } else if (blocker) { /* in what is no lock, that field holds no thread */
        stack->wait =
            (struct runtime_wait){ACTIVITY_OTHER, false, blocker,
                                  field_of(blocker, locks.lock_owner_at), .what = "a lock"};
        stack->wait.holder_of_condition = holder_of_condition(blocker);
    }
}

OUTSIDE_AGENT(jvm_agent, .symbol = "gHotSpotVMStructs", .runtime = &jvm_runtime, .open = open_jvm,
              .meet_thread = find_thread_slot, .explain = explain,
              .refusal = "This JVM's Java frames are missing: its tables lack what wick needs.");
