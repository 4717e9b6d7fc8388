#include "collect/sources/stacks/stack_reader.h"

#include "collect/elf_headers.h"
#include "collect/sources/ring/record_check.h"
#include "collect/sources/stacks/reader_process.h"
#include "profile/languages.h"
#include "ptrace/detour.h"
#include "util/clock.h"
#include "util/text.h"
#include "wire/host_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PATIENCE_NS (2 * NS_PER_S)

enum { MAX_FAILURES = 3, MAX_NOTES = 8 };

struct stack_reader {
    struct remote *remote;
    struct reader_process process;
    bool expects_runtime, is_first_of_look;
    int failures, notes;
    int64_t counted_cpu_ns;
    bool knows_origin;
    pid_t forked_pid;         /* see struct reader_thread */
    uint64_t native_arrivals; /* so many mappings have come without a runtime's name */

    /* What the reader process has been told: */
    uint64_t entry_point, told_arrivals;
    uint64_t file_inodes[MAX_READER_FILES];
    size_t file_count;
    VECTOR(uint64_t) biases; /* by a module's id there */
    bool found_no_runtime;   /* in those modules */

    reader_task_visitor *visit_task; /* during a request for tasks */
    void *task_data;

    /* The stack that was read last: */
    struct perf_record copy;
    bool is_walked;
};

/* All readers are used by one thread, and one at a time. */
static uint8_t copied_stack[MAX_STACK_COPY_BYTES - RED_ZONE_BYTES];
static union {
    struct record record;
    struct reader_stack stack;
    struct reader_task task;
} answer;

struct stack_reader *stack_reader_new(struct remote *remote)
{
    struct stack_reader *reader = xcalloc(1, sizeof *reader);
    reader->remote = remote;
    return reader;
}

void stack_reader_free(struct stack_reader *reader)
{
    reader_process_end(&reader->process);
    vector_free(&reader->biases);
    free(reader);
}

void stack_reader_expect_runtime(struct stack_reader *reader)
{
    reader->expects_runtime = true;
}

void stack_reader_begin_look(struct stack_reader *reader)
{
    reader->is_first_of_look = true;
}

int64_t stack_reader_take_cost(struct stack_reader *reader)
{
    int64_t before_ns = reader->counted_cpu_ns;
    reader->counted_cpu_ns = MAX(proc_cpu_ns(reader->process.pid), 0);
    return MAX(reader->counted_cpu_ns - before_ns, 0);
}

uint64_t stack_reader_robust_list(pid_t tid)
{
    static enum { UNKNOWN, SURVIVABLE, FATAL } verdict;
    if (verdict == UNKNOWN)
        verdict =
            !seccomp_is_active() || call_is_survivable((struct host_call){SYS_get_robust_list, -1})
                ? SURVIVABLE
                : FATAL;
    uint64_t head = 0, size;
    if (verdict == SURVIVABLE)
        syscall(SYS_get_robust_list, tid, &head, &size);
    return head;
}

static const struct language *runtime_in(const struct mapping *mapping)
{
    const struct language *language = language_of_runtime_file(mapping->path);
    return language && language_has_agent(language) ? language : NULL;
}

/* Returns the count if the reader process lacks the file. */
static size_t file_index(const struct stack_reader *reader, const struct mapping *mapping)
{
    size_t index = 0;
    while (index < reader->file_count && reader->file_inodes[index] != mapping->inode)
        index++;
    return index;
}

static bool is_new_runtime_file(const struct stack_reader *reader, const struct mapping *mapping)
{
    bool is_executable = reader->entry_point - mapping->start < mapping->end - mapping->start;
    return reader->file_count < MAX_READER_FILES && (is_executable || runtime_in(mapping)) &&
           file_index(reader, mapping) == reader->file_count;
}

static bool start_process(struct stack_reader *reader)
{
    const struct remote *remote = reader->remote;
    pid_t pid = (pid_t)remote->pid;
    struct reader_setup setup = {
        READER_SETUP, getpagesize(), proc_auxiliary_value(pid, AT_ENTRY), {0}};
    int fds[MAX_READER_FILES] = {0};
    reader->entry_point = setup.entry_point;
    reader->told_arrivals = reader->file_count = reader->biases.count = 0;
    vector_each (known, &remote->mappings) {
        if (!is_new_runtime_file(reader, &known->mapping))
            continue;
        int *fd = &fds[reader->file_count];
        struct stat status = {.st_size = 1};
        free(mapping_describe(&known->mapping, pid, remote->root_fd, fd));
        if (*fd < 0)
            *fd = open("/", O_PATH | O_CLOEXEC); /* which cannot be mapped */
        fstat(*fd, &status);
        setup.file_sizes[reader->file_count] = MAX(status.st_size, 1);
        reader->file_inodes[reader->file_count++] = known->mapping.inode;
    }
    int memory_fd = proc_open(proc_live_thread(pid), "mem", O_RDONLY);
    bool is_started = memory_fd >= 0 &&
                      reader_process_start(&reader->process, memory_fd, fds, reader->file_count) &&
                      reader_process_send(&reader->process, &setup, sizeof setup, NULL, 0);
    if (memory_fd >= 0)
        close(memory_fd);
    for (size_t i = 0; i < reader->file_count; i++)
        close(fds[i]);
    return is_started;
}

/* V8 may map the builtins of its file again, beside its generated code. The loader knows nothing of
 * that copy, and walkers must take it for generated code, as they do inside the process. */
static bool is_partial_copy(const struct remote *remote, const struct mapping *mapping)
{
    uint64_t end = mapping->offset + (mapping->end - mapping->start);
    vector_each (known, &remote->mappings) {
        const struct mapping *whole = &known->mapping;
        if (whole->inode == mapping->inode && strcmp(whole->path, mapping->path) == 0 &&
            whole->offset < mapping->offset && end <= whole->offset + (whole->end - whole->start) &&
            whole->start - whole->offset != mapping->start - mapping->offset)
            return true;
    }
    return false;
}

static bool tell_module(struct stack_reader *reader, const struct mapping *mapping)
{
    int fd;
    struct module_record *record =
        mapping_describe(mapping, (pid_t)reader->remote->pid, reader->remote->root_fd, &fd);
    if (!record)
        return true;
    size_t file = file_index(reader, mapping);
    vector_extend(&reader->biases, 1); /* 0 is no module's id */
    struct reader_module module = {
        .type = READER_MODULE,
        .id = reader->biases.count,
        .file = file < reader->file_count ? file : MAX_READER_FILES,
        .start = record->start,
        .end = record->end,
        .bias = record->bias,
    };
    vector_push(&reader->biases, record->bias);
    free(record);
    struct elf_headers headers = {0};
    if (fd >= 0) {
        elf_headers_read(&headers, fd);
        close(fd);
    }
    for (size_t i = 0; i < headers.segment_count; i++) {
        uint32_t type = headers.segments[i].p_type;
        if ((type == PT_LOAD || type == PT_DYNAMIC || type == PT_GNU_EH_FRAME) &&
            module.segment_count < MAX_READER_SEGMENTS)
            module.segments[module.segment_count++] = headers.segments[i];
    }
    return reader_process_send(&reader->process, &module, sizeof module, NULL, 0);
}

/* Returns the language whose runtime the process has by its files' names, or NULL. */
static const struct language *named_runtime(const struct stack_reader *reader)
{
    vector_each (known, &reader->remote->mappings)
        if (runtime_in(&known->mapping))
            return runtime_in(&known->mapping);
    return NULL;
}

static void count_failure(struct stack_reader *reader)
{
    const struct remote *remote = reader->remote;
    reader_process_end(&reader->process);
    reader->told_arrivals = 0;
    const struct language *language = named_runtime(reader);
    if (++reader->failures == MAX_FAILURES && language &&
        proc_task_status((pid_t)remote->pid, proc_live_thread((pid_t)remote->pid)).is_live)
        aggregator_add_note(remote->remotes->aggregator,
                            "Stacks of %s that were read from outside lack their %s frames: the "
                            "process that reads those could not run.",
                            remote->program, language->name);
}

/* Each stack asks this, and matching the name of every mapping costs as much as a short walk. */
static bool may_have_runtime(struct stack_reader *reader)
{
    if (reader->expects_runtime ||
        (reader->native_arrivals != reader->remote->arrivals && named_runtime(reader)))
        return true;
    reader->native_arrivals = reader->remote->arrivals;
    return false;
}

/* Returns whether a reader process runs, and knows all modules. */
static bool prepare_process(struct stack_reader *reader)
{
    const struct remote *remote = reader->remote;
    if (reader->told_arrivals == remote->arrivals &&
        (reader->process.pid || reader->found_no_runtime))
        return reader->process.pid;
    if (reader->failures >= MAX_FAILURES || !may_have_runtime(reader))
        return false;
    reader->found_no_runtime = false;
    vector_each (known, &remote->mappings)
        if (is_new_runtime_file(reader, &known->mapping))
            reader_process_end(&reader->process);
    bool is_well = reader->process.pid || start_process(reader);
    vector_each (known, &remote->mappings)
        if (is_well && known->arrival > reader->told_arrivals &&
            !is_partial_copy(remote, &known->mapping))
            is_well = tell_module(reader, &known->mapping);
    reader->told_arrivals = remote->arrivals;
    if (!is_well)
        count_failure(reader);
    return is_well;
}

static bool pass_on_task(const struct stack_reader *reader, size_t size)
{
    struct reader_task *task = &answer.task;
    if (!reader->visit_task || task->header.type != RECORD_SAMPLE ||
        task->header.flags != SAMPLE_SUSPENDED || task->frame_count > MAX_TASK_FRAMES ||
        size != offsetof(struct reader_task, frames) + task->frame_count * sizeof *task->frames)
        return false;
    task->reason[sizeof task->reason - 1] = '\0';
    reader->visit_task(reader->task_data, task);
    return true;
}

/* Passing a large script's text on through three processes takes longer than all the samples of a
 * second. Its file does as well, if that has not changed since before the process started. */
static struct reader_file describe_script_file(const struct remote *remote, const char *path)
{
    enum { LEAST_BYTES = 256 << 10 };
    pid_t own_pid;
    int64_t start_unix_ns;
    struct stat status;
    int root_fd = proc_open_root((pid_t)remote->pid, remote->root_fd);
    int fd = open_regular_file_as(&remote->user, root_fd, path);
    bool is_large = fd >= 0 && fstat(fd, &status) == 0 && status.st_size >= LEAST_BYTES;
    if (fd >= 0)
        close(fd);
    if (root_fd >= 0)
        close(root_fd);
    if (!is_large)
        return (struct reader_file){0};
    proc_read_identity((pid_t)remote->pid, &own_pid, &start_unix_ns);
    return status.st_ctime < start_unix_ns / NS_PER_S
               ? (struct reader_file){status.st_size, status.st_mtime, status.st_mtim.tv_nsec}
               : (struct reader_file){0};
}

static bool answer_file_question(struct stack_reader *reader, size_t size)
{
    const char *packet = (const char *)&answer, *path = packet + sizeof answer.record;
    if (size <= sizeof answer.record || answer.record.type != READER_FILE_QUESTION ||
        *path != '/' || packet[size - 1])
        return false;
    struct reader_file file = describe_script_file(reader->remote, path);
    return reader_process_send(&reader->process, &file, sizeof file, NULL, 0);
}

static bool receive_stack(struct stack_reader *reader)
{
    const struct remote *remote = reader->remote;
    struct reader_stack *stack = &answer.stack;
    int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
    size_t size;
    for (;;) {
        size = reader_process_receive(&reader->process, &answer, sizeof answer, deadline_ns);
        if (pass_on_task(reader, size) || answer_file_question(reader, size))
            continue;
        enum record_type type = answer.record.type;
        bool is_passed_on = type == RECORD_FUNCTION || type == RECORD_SCRIPT ||
                            type == RECORD_SCRIPT_TEXT || type == RECORD_SCRIPT_FUNCTION ||
                            (type == RECORD_NOTE && reader->notes++ < MAX_NOTES);
        if (!is_passed_on || aggregator_is_behind(remote->remotes->aggregator) ||
            !record_is_valid(&answer.record, size))
            break;
        aggregator_add_record(remote->remotes->aggregator, remote->image, &answer.record);
    }
    stack->name[sizeof stack->name - 1] = stack->wait.what[sizeof stack->wait.what - 1] = '\0';
    stack->wait.activity %= ACTIVITY_COUNT;
    return stack->header.type == RECORD_SAMPLE &&
           size == offsetof(struct reader_stack, frames) + stack->frame_count * sizeof(uint64_t);
}

/* Returns whether the answer is of a process with a runtime. */
static bool ask(struct stack_reader *reader, const struct reader_thread *thread, const void *stack)
{
    if (!reader_process_send(&reader->process, thread, sizeof *thread, stack, thread->stack_size) ||
        !receive_stack(reader)) {
        count_failure(reader);
        return false;
    }
    reader->failures = 0;
    reader->found_no_runtime = !answer.stack.has_runtime;
    if (reader->found_no_runtime)
        reader_process_end(&reader->process);
    return answer.stack.has_runtime;
}

static bool walk_in_process(struct stack_reader *reader, const struct stack_request *request)
{
    const struct perf_sample *sample = &reader->copy.sample;
    struct reader_thread thread = {
        .type = READER_THREAD,
        .tid = request->tid,
        .is_first_of_look = reader->is_first_of_look,
        .wants_holders = request->wants_holders,
        .robust_list = stack_reader_robust_list(request->tid),
        .futex = request->call ? thread_call_futex(request->call) : 0,
        .registers = sample->registers,
        .hints = *request->hints,
        .stack_size = MIN(sample->stack_size, MAX_READER_STACK_BYTES),
    };
    memcpy(thread.name, remote_thread(reader->remote, request->tid)->name, sizeof thread.name);
    reader->is_first_of_look = false;
    if (!ask(reader, &thread, sample->stack))
        return false;
    *request->hints = answer.stack.hints;
    return true;
}

size_t stack_reader_read_tasks(struct stack_reader *reader, bool wants_all,
                               reader_task_visitor *visit, void *data)
{
    pid_t pid = (pid_t)reader->remote->pid;
    remote_announce(reader->remote, 0);
    if (!prepare_process(reader))
        return 0;
    if (!reader->knows_origin && !proc_task_status(pid, pid).has_made_exec)
        reader->forked_pid = proc_own_pid(pid);
    reader->knows_origin = true;
    struct reader_thread request = {
        .type = READER_TASKS,
        .forked_pid = (uint32_t)reader->forked_pid,
        .wants_all_tasks = wants_all,
        .robust_list =
            stack_reader_robust_list(pid) ?: stack_reader_robust_list(proc_live_thread(pid)),
    };
    reader->visit_task = visit;
    reader->task_data = data;
    bool is_answered = ask(reader, &request, NULL);
    reader->visit_task = NULL;
    return is_answered ? answer.stack.task_count : 0;
}

/* The arguments matter to vfork, which keeps its return address among them. */
static struct registers registers_in_call(pid_t tid, const struct thread_call *call)
{
    static const uint8_t arguments[] = {CALL_ARGUMENT_REGISTERS};
    struct registers registers = {.known = UINT64_C(1) << REGISTER_PC | UINT64_C(1) << REGISTER_SP};
    registers.value[REGISTER_PC] = call->pc;
    registers.value[REGISTER_SP] = call->sp;
    detour_see_through(tid, &registers.value[REGISTER_PC], &registers.value[REGISTER_SP]);
    for (size_t i = 0; call->number >= 0 && i < COUNT_OF(arguments); i++) {
        registers.value[arguments[i]] = call->arguments[i];
        registers.known |= UINT64_C(1) << arguments[i];
    }
    return registers;
}

/* A copy ends where a thread's stack does, but Go's stacks lie in its heap. Its runtime makes these
 * calls on the scheduler's stack, which is small. */
static size_t bytes_to_copy(const struct remote *remote, const struct thread_call *call)
{
    enum { SCHEDULER_STACK_BYTES = 16 << 10, POLLED_EVENTS = 128 };
    bool is_scheduling = call->number == SYS_futex || call->number == SYS_nanosleep ||
                         (call->number == SYS_epoll_pwait && call->arguments[2] == POLLED_EVENTS);
    return is_scheduling && remote_is_in_pure_go(remote, call->pc) ? SCHEDULER_STACK_BYTES
                                                                   : sizeof copied_stack;
}

const struct reader_stack *stack_reader_read(struct stack_reader *reader,
                                             const struct stack_request *request)
{
    struct perf_sample *sample = &reader->copy.sample;
    reader->copy = (struct perf_record){.tid = request->tid};
    if (request->sample) {
        *sample = *request->sample;
    } else if (request->call) {
        sample->registers = registers_in_call(request->tid, request->call);
    }
    remote_announce(reader->remote, request->tid);
    uint64_t sp = sample->registers.value[REGISTER_SP];
    reader->is_walked = false;
    for (int tries = 0; tries < MAX_FAILURES && !reader->is_walked && sp - 1 >= UINT32_MAX; tries++)
        reader->is_walked = prepare_process(reader) && walk_in_process(reader, request);
    if (reader->is_walked)
        return &answer.stack;
    if (sp && request->call && !request->sample) {
        sample->stack = copied_stack;
        sample->stack_size = proc_read_memory(request->tid, sp, copied_stack,
                                              bytes_to_copy(reader->remote, request->call));
    }
    return NULL;
}

/* The reader process and the remote number modules differently. */
static uint64_t word_for_remote(const struct stack_reader *reader, uint64_t word)
{
    if (word_kind(word) != WORD_MODULE)
        return word;
    if (word_module_id(word) >= reader->biases.count)
        return WORD_SKIPPED;
    uint64_t address = reader->biases.items[word_module_id(word)] + (word & ELF_ADDRESS_MASK);
    const struct remote_mapping *newest = NULL;
    vector_each (known, &reader->remote->mappings)
        if (address >= known->mapping.start && address < known->mapping.end &&
            (!newest || known->arrival > newest->arrival))
            newest = known;
    return newest ? word_of_module(newest - reader->remote->mappings.items, word)
                  : word_of_address(address);
}

/* A name that the program gave the kernel, and that is not just inherited, beats its runtime's. */
static bool has_chosen_name(struct remote *remote, uint32_t tid, const char *runtime_name)
{
    const char *name = remote_thread(remote, tid)->name;
    char inherited[THREAD_NAME_BYTES] = "";
    if (starts_with(runtime_name, name) || starts_with(remote->program, name))
        return false;
    proc_read_name((pid_t)remote->pid, (pid_t)remote->pid, inherited, sizeof inherited);
    return strcmp(name, inherited) != 0;
}

static void send_stack(struct stack_reader *reader, uint16_t flags, enum thread_activity activity,
                       int64_t time_ns, int64_t weight_ns)
{
    struct remote *remote = reader->remote;
    const struct reader_stack *stack = &answer.stack;
    if (reader->is_walked && stack->wait.activity != ACTIVITY_OTHER)
        activity = stack->wait.activity;
    flags |= activity << SAMPLE_STATE_SHIFT;
    if (!reader->is_walked) {
        reader->copy.time_ns = time_ns;
        remote_send_sample(remote, &reader->copy, flags, weight_ns, 0);
        return;
    }
    size_t size = sizeof(struct sample_record) + stack->frame_count * sizeof(uint64_t);
    struct sample_record *sample = xmalloc(size);
    *sample = (struct sample_record){{size, RECORD_SAMPLE, flags, reader->copy.tid, {0}},
                                     .time_ns = time_ns,
                                     .weight_ns = weight_ns,
                                     .frame_count = stack->frame_count};
    for (uint32_t i = 0; i < stack->frame_count; i++)
        sample->frames[i] = word_for_remote(reader, stack->frames[i]);
    if (stack->name[0] && !has_chosen_name(remote, reader->copy.tid, stack->name))
        remote_send_whole_name(remote, reader->copy.tid, stack->name);
    aggregator_add_record(remote->remotes->aggregator, remote->image, &sample->header);
    free(sample);
}

void stack_reader_send(struct stack_reader *reader, enum thread_activity activity, int64_t time_ns,
                       int64_t weight_ns)
{
    send_stack(reader, SAMPLE_ASLEEP, activity, time_ns, weight_ns);
}

void stack_reader_send_turn(struct stack_reader *reader, enum thread_activity activity,
                            int64_t time_ns)
{
    send_stack(reader, SAMPLE_OF_LOOP, activity, time_ns, 0);
}

void stack_reader_send_wait(struct stack_reader *reader, int64_t time_ns)
{
    send_stack(reader, SAMPLE_WAIT | SAMPLE_MAYBE_IDLE, ACTIVITY_CONDITION, time_ns, 0);
}
