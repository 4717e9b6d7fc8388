/* The symbolizer process is this executable, so the libdw and libelf functions defined here replace
 * the real ones in it. They misbehave on a copy of this executable that ends in a certain letter.
 */
#include "suite.h"

#include "common/macros.h"
#include "symbolize/client/state.h"
#include "wire/records.h"

#include <dlfcn.h>
#include <elfutils/libdw.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

enum misdeed {
    NONE = 'n',
    CRASH = 'c',
    LOOP = 'l',
    STOP = 's',
    GET_KILLED = 'k',
    SEND_NONSENSE = 'x',
    SEND_NOTES_FOR_EVER = 'f',
    CRASH_ON_HEADERS = 'h',
};

static enum misdeed misdeed_of(Elf *elf)
{
    size_t size = 0;
    const char *bytes = elf ? elf_rawfile(elf, &size) : NULL;
    return size > 8 && memcmp(bytes + size - 8, "misdeed", 7) == 0 ? bytes[size - 1] : NONE;
}

Dwarf *dwarf_begin_elf(Elf *elf, Dwarf_Cmd command, Elf_Scn *group)
{
    enum misdeed misdeed = misdeed_of(elf);
    if (misdeed == CRASH)
        abort();
    if (misdeed == STOP || misdeed == GET_KILLED)
        raise(misdeed == STOP ? SIGSTOP : SIGKILL);
    if (misdeed == SEND_NONSENSE && write(SYMBOLIZER_SOCKET_FD, "\3\0\0\0\0\0\0\0xyz", 11) > 0)
        pause();
    while (misdeed == SEND_NOTES_FOR_EVER && write(SYMBOLIZER_SOCKET_FD, "\1\0\0\0\1\0\0\0", 9) > 0)
        continue;
    for (volatile bool loops = misdeed == LOOP; loops;) /* NOLINT(bugprone-infinite-loop) */
        continue;
    __typeof__(dwarf_begin_elf) *real = dlsym(RTLD_NEXT, "dwarf_begin_elf");
    return real(elf, command, group);
}

int elf_getshdrstrndx(Elf *elf, size_t *index)
{
    if (misdeed_of(elf) == CRASH_ON_HEADERS)
        abort();
    __typeof__(elf_getshdrstrndx) *real = dlsym(RTLD_NEXT, "elf_getshdrstrndx");
    return real(elf, index);
}

static struct profile *profile;
static struct symbolizer *symbolizer;
static struct rights rights;

static void set_up(void)
{
    profile = profile_new();
    symbolizer = symbolizer_new(profile);
    rights = own_rights();
}

static void tear_down(void)
{
    symbolizer_free(symbolizer);
    profile_free(profile);
    ck_assert(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

static uint64_t address_of(void (*function)(void))
{
    Dl_info info;
    struct link_map *map;
    ck_assert(dladdr1(function, &info, (void **)&map, RTLD_DL_LINKMAP));
    return (uintptr_t)function - map->l_addr;
}

static struct symbol_file *add_file(const char *path, int fd)
{
    return symbolizer_add_file(symbolizer, &(struct file_source){path, "", fd, -1, 0, &rights});
}

static struct symbol_file *add_copy(const char *path, enum misdeed misdeed)
{
    int own_fd = open("/proc/self/exe", O_RDONLY), fd = memfd_create("copy", 0);
    ck_assert(sendfile(fd, own_fd, NULL, 1 << 30) > 0);
    ck_assert(dprintf(fd, "misdeed%c", misdeed) == 8);
    close(own_fd);
    return add_file(path, fd);
}

static const struct frame *frame_of(struct symbol_file *file, void (*function)(void))
{
    return profile_frame(profile, symbol_file_frames(file, address_of(function)).frames[0]);
}

static const char *name_of(struct symbol_file *file, void (*function)(void))
{
    function_id id = frame_of(file, function)->function;
    return profile_string(profile, profile_function(profile, id)->name);
}

static bool has_note(const char *part)
{
    vector_each (note, &profile->notes)
        if (strstr(profile_string(profile, *note), part))
            return true;
    return false;
}

static struct connection *connection(void)
{
    return symbolizer->connections.items[0];
}

static const struct {
    enum misdeed misdeed;
    const char *note;
} dwarf_failures[] = {
    {CRASH, "crashed while it read /bad"},         {LOOP, "took too long while it read /bad"},
    {STOP, "got stuck while it read /bad"},        {GET_KILLED, "was killed while it read /bad"},
    {SEND_NONSENSE, "crashed while it read /bad"}, {SEND_NOTES_FOR_EVER, "crashed while it read"},
};

START_TEST(a_failure_in_dwarf_costs_only_that_files_lines)
{
    symbolizer_patience_ns = 200 * NS_PER_MS;
    struct symbol_file *good = add_copy("/good", NONE);
    struct symbol_file *bad = add_copy("/bad", dwarf_failures[_i].misdeed);
    symbol_file_request(good, address_of(set_up));
    symbol_file_request(bad, address_of(set_up));
    symbol_file_request(good, address_of(tear_down));
    symbolizer_flush(symbolizer);

    ck_assert_str_eq(name_of(bad, set_up), "set_up");
    ck_assert_uint_eq(frame_of(bad, set_up)->line, 0);
    ck_assert_str_eq(name_of(good, set_up), "set_up");
    ck_assert_str_eq(name_of(good, tear_down), "tear_down");
    ck_assert_uint_gt(frame_of(good, tear_down)->line, frame_of(good, set_up)->line);
    ck_assert(has_note("no lines") && !has_note("/good") && !has_note("no names"));
    ck_assert(has_note(dwarf_failures[_i].note));
}
END_TEST

START_TEST(a_failure_in_the_headers_costs_only_that_files_names)
{
    struct symbol_file *good = add_copy("/good", NONE), *bad = add_copy("/bad", CRASH_ON_HEADERS);
    ck_assert_ptr_nonnull(strstr(name_of(bad, set_up), "bad+0x"));
    ck_assert_str_eq(name_of(good, set_up), "set_up");
    ck_assert(has_note("/bad, which may be corrupt or overwritten: some frames have no names"));
    ck_assert(symbolizer_failed_to_read(symbolizer, "/bad"));
    ck_assert(!symbolizer_failed_to_read(symbolizer, "/good"));
}
END_TEST

START_TEST(a_kill_between_queries_costs_nothing)
{
    char *path = realpath("/proc/self/exe", NULL);
    int fd = open(path, O_RDONLY);
    struct symbol_file *held = add_copy("/held", NONE), *closed = add_file(path, fd);
    free(path);
    symbol_file_return_fd(closed);
    close(fd);
    ck_assert_str_eq(name_of(held, set_up), "set_up");
    kill(connection()->child.pid, SIGKILL);
    ck_assert_str_eq(name_of(held, tear_down), "tear_down");
    ck_assert_str_eq(name_of(closed, tear_down), "tear_down");
    ck_assert_uint_eq(connection()->run, 2);
    ck_assert_uint_eq(profile->notes.count, 0);
}
END_TEST

START_TEST(a_file_overwritten_before_its_first_use_gives_no_wrong_name)
{
    struct symbol_file *file = add_copy("/file", NONE);
    ck_assert(pwrite(file->fd, "other build", 11, 800) == 11);
    ck_assert_ptr_nonnull(strstr(name_of(file, set_up), "file+0x"));
    ck_assert(has_note("/file or its debug file was overwritten"));
}
END_TEST

START_TEST(a_new_profile_gets_names_without_a_new_process)
{
    struct symbol_file *file = add_copy("/file", NONE);
    ck_assert_str_eq(name_of(file, set_up), "set_up");
    struct profile *old = profile;
    symbolizer_use_profile(symbolizer, profile = profile_new());
    profile_free(old);
    ck_assert_str_eq(name_of(file, set_up), "set_up");
    ck_assert_uint_eq(connection()->run, 1);
}
END_TEST

START_TEST(names_come_back_once_a_process_can_be_started)
{
    struct symbol_file *file = add_copy("/file", NONE);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    ck_assert_ptr_nonnull(strstr(name_of(file, set_up), "file+0x"));
    setrlimit(RLIMIT_NOFILE, &limit);
    ck_assert(has_note("could not be started (Too many open files)"));
    connection()->retry_at_ns = 0;
    ck_assert_str_eq(name_of(file, set_up), "set_up");
}
END_TEST

START_TEST(an_unwinding_may_need_more_files_than_one_round_carries)
{
    enum { FILES = 3 * MAX_ROUND_FDS, APART = 1 << 30 };
    address_space space = {0};
    int fd = open("/proc/self/exe", O_RDONLY);
    for (uint64_t i = 1; i <= FILES; i++)
        vector_push(&space, (struct file_mapping){i * APART, (i + 1) * APART, i * APART,
                                                  add_file("/file", fd)});
    /* At a function's entry, the return address is in the link register or on top of the stack. */
    uint64_t caller = 0x1234;
    struct stack_copy *copy = xcalloc(1, sizeof *copy + sizeof caller);
    copy->address = copy->registers.value[REGISTER_SP] = 0x1000;
    copy->size = sizeof caller;
    memcpy(copy->bytes, &caller, sizeof caller);
    copy->registers.value[REGISTER_RA] = caller;
    copy->registers.value[REGISTER_PC] = (uint64_t)FILES * APART + address_of(set_up);
    copy->registers.known = ~UINT64_C(0);

    struct unwinding unwinding = {.copy = copy, .space = &space, .capacity = 8};
    symbolizer_request_unwinding(symbolizer, &rights, &unwinding);
    symbolizer_flush(symbolizer);
    ck_assert_uint_eq(unwinding.count, 2);
    ck_assert_uint_eq(unwinding.addresses[1], caller - 1);
    ck_assert(!unwinding.reached_root);
    free(unwinding.addresses);
    free(copy);
    vector_free(&space);
}
END_TEST

const char suite_name[] = "symbolizer";

START_TEST(starting_one_keeps_the_news_of_another_childs_end)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigprocmask(SIG_BLOCK, &set, NULL);
    raise(SIGCHLD);
    symbolizer_prepare(symbolizer, &rights);
    sigpending(&set);
    ck_assert(sigismember(&set, SIGCHLD));
}
END_TEST

void suite_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, a_failure_in_dwarf_costs_only_that_files_lines, 0,
                        COUNT_OF(dwarf_failures));
    tcase_add_test(tests, a_failure_in_the_headers_costs_only_that_files_names);
    tcase_add_test(tests, a_kill_between_queries_costs_nothing);
    tcase_add_test(tests, a_file_overwritten_before_its_first_use_gives_no_wrong_name);
    tcase_add_test(tests, a_new_profile_gets_names_without_a_new_process);
    tcase_add_test(tests, names_come_back_once_a_process_can_be_started);
    tcase_add_test(tests, an_unwinding_may_need_more_files_than_one_round_carries);
    tcase_add_test(tests, starting_one_keeps_the_news_of_another_childs_end);
}
