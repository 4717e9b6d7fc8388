#include "symbolize/server.h"

#include "symbolize/binary.h"
#include "symbolize/copied_stack.h"
#include "symbolize/jit/jit_code.h"
#include "symbolize/rights.h"
#include "symbolize/script/process_scripts.h"
#include "util/clock.h"
#include "util/id_table.h"
#include "wire/records.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* The worker takes silence for a loop, so answers are not held back for longer than this. */
#define MAX_DELAY_NS (50 * NS_PER_MS)

enum { SEND_AT_BYTES = 128 << 10 };

/* What the worker has opened: a binary, a JIT process, or a process's scripts. */
struct subject {
    uint32_t id;
    struct binary *binary;
    VECTOR(bool) is_defined; /* by function id: whether the worker has been told its names */
    struct jit_code *jit;
    struct process_scripts *scripts;
};

struct mapped_binary {
    struct binary_mapping range;
    struct binary *binary;
};

static struct {
    struct reading_context context;
    htab_t subjects;
    VECTOR(struct mapped_binary) mappings;
    struct fd_list fds; /* of this round */
    size_t fds_taken;
    byte_buffer answer, replies;
    int64_t sent_ns;
    bool outlives_worker;
} server;

/* The worker has gone. Closing its subjects turns off the maps that runtimes write for us. */
__attribute__((noreturn)) static void end_serving(void)
{
    htab_delete(server.subjects);
    _exit(0);
}

static int64_t coarse_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static void send_replies(void)
{
    for (size_t done = 0; done < server.replies.count;) {
        ssize_t count =
            write(SYMBOLIZER_SOCKET_FD, server.replies.items + done, server.replies.count - done);
        if (count < 0)
            end_serving();
        done += count;
    }
    server.replies.count = 0;
    server.sent_ns = coarse_now_ns();
}

static void add_reply(enum reply_type type, const void *body, size_t size)
{
    buffer_append(&server.replies, &(struct reply_header){size, type}, sizeof(struct reply_header));
    buffer_append(&server.replies, body, size);
}

static void append_text(byte_buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strnlen(text, MAX_REPLY_TEXT_BYTES - 1));
    buffer_append(buffer, "", 1);
}

static void add_text_reply(enum reply_type type, const char *text)
{
    byte_buffer body = {0};
    append_text(&body, text);
    add_reply(type, body.items, body.count);
    vector_free(&body);
}

static void add_note(const char *text)
{
    add_text_reply(REPLY_NOTE, text);
}

/* The worker downloads, since the cache and the servers' addresses belong to its user. */
static int download(const char *build_id)
{
    struct fd_list fds;
    add_text_reply(REPLY_DOWNLOAD, build_id);
    send_replies();
    if (!protocol_receive(SYMBOLIZER_SOCKET_FD, &(char){0}, 1, &fds))
        end_serving();
    return fds.count ? fds.items[0] : -1;
}

/* The kernel drops the descriptors that would exceed our limit. */
static int take_fd(const struct request *request, enum request_flag flag)
{
    bool has_one = request->flags & flag && server.fds_taken < server.fds.count;
    return has_one ? server.fds.items[server.fds_taken++] : -1;
}

static struct subject *subject_of(uint32_t id)
{
    void **slot = htab_find_slot(server.subjects, &id, INSERT);
    if (!*slot)
        *slot = xmemdup(&id, sizeof id, sizeof(struct subject));
    return *slot;
}

static void free_subject(void *entry)
{
    struct subject *subject = entry;
    if (subject->binary)
        binary_free(subject->binary);
    if (subject->jit)
        jit_code_free(subject->jit);
    if (subject->scripts)
        process_scripts_free(subject->scripts);
    vector_free(&subject->is_defined);
    free(subject);
}

static void open_binary(const struct request *request)
{
    const struct binary_opening *opening = (const void *)request->body;
    int fd = take_fd(request, OPEN_WITH_FILE), root_fd = take_fd(request, OPEN_WITH_ROOT);
    if (request->flags & OPEN_BY_PATH && opening->path[0] == '/')
        fd = open_regular_file(root_fd, opening->path, 0, &(struct stat){0});
    struct binary *binary =
        binary_new(&server.context, request->subject, opening->path, fd, root_fd);
    binary->skips_dwarf = request->flags & OPEN_WITHOUT_DWARF;
    memcpy(binary->build_id, opening->build_id, sizeof binary->build_id);
    struct file_identity found = file_identity_of(fd);
    binary->was_replaced =
        fd >= 0 && opening->identity.size && memcmp(&found, &opening->identity, sizeof found) != 0;
    if (fd >= 0)
        close(fd);
    subject_of(request->subject)->binary = binary;
}

static void open_jit(const struct request *request)
{
    const struct jit_opening *opening = (const void *)request->body;
    struct subject *subject = subject_of(request->subject);
    int root_fd = take_fd(request, OPEN_WITH_ROOT);
    if (!subject->jit)
        subject->jit = jit_code_new(opening, root_fd);
    else if (root_fd >= 0)
        close(root_fd);
    if (opening->jitdump_path[0])
        jit_code_use_jitdump(subject->jit, opening->jitdump_path);
}

static void set_mappings(const struct request *request)
{
    const struct binary_mapping *ranges = (const void *)request->body;
    server.mappings.count = 0;
    for (size_t i = 0; i < (request->size - sizeof *request) / sizeof *ranges; i++)
        vector_push(&server.mappings,
                    (struct mapped_binary){ranges[i], subject_of(ranges[i].subject)->binary});
}

static struct binary *find_binary(void *unused, uint64_t address, uint64_t *bias)
{
    vector_each (mapping, &server.mappings) {
        if (address >= mapping->range.start && address < mapping->range.end) {
            *bias = mapping->range.bias;
            return mapping->binary;
        }
    }
    return NULL;
}

static void answer_unwind(const struct request *request, byte_buffer *answer)
{
    const struct stack_copy *copy = (const void *)request->body;
    struct copied_stack stack = {.registers = copy->registers,
                                 .pc_is_return_address = copy->pc_is_return_address,
                                 .address = copy->address,
                                 .bytes = copy->bytes,
                                 .size = copy->size,
                                 .chain =
                                     (const void *)(copy->bytes + stack_copy_chain_offset(copy)),
                                 .chain_count = copy->chain_count,
                                 .find_binary = find_binary,
                                 .is_32_bit = copy->is_32_bit};
    struct jit_code *jit = request->subject ? subject_of(request->subject)->jit : NULL;
    if (jit && jit_code_state(jit) & JIT_HAS_FRAME_RULES) {
        stack.jit = jit;
        stack.time_ns = request->time_ns;
    }
    uint64_t words[MAX_FRAMES + 1];
    bool reached_root;
    size_t count = copied_stack_unwind(
        &stack,
        request->flags & UNWIND_BY_LIBUNWIND ? COPY_UNWINDER_LIBUNWIND : COPY_UNWINDER_LIBDW, words,
        MIN(request->capacity, MAX_FRAMES), &reached_root);
    words[count++] = reached_root;
    buffer_append(answer, words, count * sizeof *words);
}

static void answer_frames(const struct request *request, byte_buffer *answer)
{
    struct subject *subject = subject_of(request->subject);
    const struct profile *names = subject->binary->names;
    if (request->flags & FRAMES_DEFINE_AGAIN)
        subject->is_defined.count = 0;
    binary_resolve(subject->binary, request->address);
    vector_extend(&subject->is_defined, names->functions.count);
    for (size_t i = 0; i < MIN(subject->binary->frames.count, MAX_SPAN_FRAMES); i++) {
        const struct frame *frame = &subject->binary->frames.items[i];
        bool *is_defined = &subject->is_defined.items[frame->function];
        struct reply_frame reply = {frame->function, frame->line, frame->flags & FRAME_INLINED,
                                    !*is_defined};
        buffer_append(answer, &reply, sizeof reply);
        if (*is_defined)
            continue;
        *is_defined = true;
        const struct function *function = profile_function(names, frame->function);
        struct reply_function definition = {function->elf_address, function->start_line};
        buffer_append(answer, &definition, sizeof definition);
        append_text(answer, profile_string(names, function->name));
        append_text(answer, profile_string(names, function->full_name));
        append_text(answer, profile_string(names, function->file));
    }
}

static void answer_address(const struct request *request, byte_buffer *answer)
{
    uint64_t address;
    if (binary_address_of_offset(subject_of(request->subject)->binary, request->address, &address))
        buffer_append(answer, &address, sizeof address);
}

static void answer_code(const struct request *request, byte_buffer *answer)
{
    struct reply_code reply;
    size_t size;
    const uint8_t *bytes =
        binary_code(subject_of(request->subject)->binary, request->address, &reply, &size);
    if (bytes) {
        buffer_append(answer, &reply, sizeof reply);
        buffer_append(answer, bytes, size);
    }
}

static void answer_offline_rules(const struct request *request, byte_buffer *answer)
{
    vector_push(answer, binary_has_offline_rules(subject_of(request->subject)->binary));
}

static void answer_jit_name(const struct request *request, byte_buffer *answer)
{
    struct jit_code *code = subject_of(request->subject)->jit;
    server.context.activity->subject = request->subject;
    jit_code_update(code, request->time_ns, server.context.activity);
    struct readable_name name;
    struct reply_jit_name reply = {jit_code_state(code),
                                   jit_code_name(code, request->address, request->time_ns, &name)};
    buffer_append(answer, &reply, sizeof reply);
    append_text(answer, name.shown.text);
    append_text(answer, name.full.text);
    append_text(answer, jit_code_obstacle(code) ?: "");
    /* If the worker is killed, this process must live to see the socket close, and end the map. */
    if (reply.state & JIT_HOLDS_MAP && !server.outlives_worker)
        server.outlives_worker = prctl(PR_SET_PDEATHSIG, 0) == 0;
    if (request->flags & JIT_END_PERIOD)
        jit_code_forget_replaced(code);
}

static void answer_script_place(const struct request *request, byte_buffer *answer)
{
    struct script_answer found;
    server.context.activity->subject = request->subject;
    if (!process_scripts_answer(subject_of(request->subject)->scripts, (const void *)request->body,
                                &found))
        return;
    buffer_append(answer, &found.place, sizeof found.place);
    append_text(answer, found.name);
    append_text(answer, found.file);
    free(found.name);
}

static void serve(const struct request *request)
{
    static void (*const answerers[])(const struct request *, byte_buffer *) = {
        [QUERY_FRAMES] = answer_frames,
        [QUERY_ADDRESS] = answer_address,
        [QUERY_CODE] = answer_code,
        [QUERY_OFFLINE_RULES] = answer_offline_rules,
        [QUERY_JIT_NAME] = answer_jit_name,
        [QUERY_UNWIND] = answer_unwind,
        [QUERY_SCRIPT_PLACE] = answer_script_place,
    };
    switch (request->type) {
    case REQUEST_OPEN_BINARY:
        open_binary(request);
        break;
    case REQUEST_OPEN_JIT:
        open_jit(request);
        break;
    case REQUEST_OPEN_SCRIPTS:
        subject_of(request->subject)->scripts = process_scripts_new(
            (struct file_access){&server.context, take_fd(request, OPEN_WITH_ROOT)});
        break;
    case REQUEST_ADD_SCRIPT:
        server.context.activity->subject = request->subject;
        process_scripts_add(subject_of(request->subject)->scripts, (const void *)request->body,
                            request->flags & SCRIPT_WITH_TEXT);
        break;
    case REQUEST_CLOSE:
        htab_remove_elt(server.subjects, &request->subject);
        break;
    case REQUEST_MAPPINGS:
        set_mappings(request);
        break;
    default:
        server.answer.count = 0;
        answerers[request->type](request, &server.answer);
        add_reply(REPLY_ANSWER, server.answer.items, server.answer.count);
        atomic_store_explicit(&server.context.activity->subject, 0, memory_order_relaxed);
        if (server.replies.count >= SEND_AT_BYTES ||
            coarse_now_ns() - server.sent_ns > MAX_DELAY_NS)
            send_replies();
    }
}

/* A descriptor that wick inherited must not reach a process with fewer rights. */
static void close_inherited_fds(bool keeps_stderr)
{
    int placeholder_fd = open("/", O_PATH);
    dup2(placeholder_fd, SYMBOLIZER_ACTIVITY_FD);
    if (!keeps_stderr)
        dup2(placeholder_fd, STDERR_FILENO);
    DIR *fds = opendir("/proc/self/fd");
    if (!fds)
        _exit(1);
    for (struct dirent *entry; (entry = readdir(fds));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != dirfd(fds))
            close(fd);
    }
    closedir(fds);
}

static void set_up(void)
{
    static struct activity unshared;
    prctl(PR_SET_NAME, SYMBOLIZER_PROGRAM);
    /* A limit of one byte also keeps the kernel from piping a core to a crash reporter. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1});
    struct activity *activity =
        mmap(NULL, sizeof *activity, PROT_READ | PROT_WRITE, MAP_SHARED, SYMBOLIZER_ACTIVITY_FD, 0);
    server.context = (struct reading_context){false, activity == MAP_FAILED ? &unshared : activity,
                                              add_note, download};
    server.subjects = id_table_new(free_subject);

    struct rights rights, own = own_rights();
    /* The working folder could not be unmounted while we stayed in it. */
    if (chdir("/") < 0 || !protocol_receive(SYMBOLIZER_SOCKET_FD, &rights, sizeof rights, NULL))
        _exit(1);
    close_inherited_fds(rights_equal(&rights, &own));
    if (!rights_assume(&rights))
        _exit(1);
    /* A change of user clears this setting, so it comes last. If the worker is dead by now, no
     * round can have been sent, or its replies find the socket closed. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

void server_main(void)
{
    set_up();
    byte_buffer round = {0};
    for (struct round_header header;
         protocol_receive(SYMBOLIZER_SOCKET_FD, &header, sizeof header, &server.fds);) {
        vector_reserve(&round, header.size);
        if (!protocol_receive(SYMBOLIZER_SOCKET_FD, round.items, header.size, NULL))
            break;
        server.context.is_hurried = header.is_hurried;
        server.fds_taken = 0;
        server.sent_ns = coarse_now_ns();
        for (size_t at = 0; at < header.size;) {
            const struct request *request = (const void *)(round.items + at);
            serve(request);
            at += request->size;
        }
        add_reply(REPLY_END, NULL, 0);
        send_replies();
    }
    end_serving();
}
