#include "suite.h"

#include "symbolize/jit/code_map.h"
#include "symbolize/symbolizer.h"
#include "util/clock.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define PERF_MAP "tmp/perf-7.map"
#define JITDUMP "tmp/jit-7.dump"

static char root[] = "/tmp/wick-jit-XXXXXX";
static struct profile *profile;
static struct symbolizer *symbolizer;
static struct jit_source source;
static struct rights rights;
static struct jit_symbols *symbols;

static void set_up(void)
{
    ck_assert(mkdtemp(root) && chdir(root) == 0 && mkdir("tmp", 0700) == 0);
    profile = profile_new();
    symbolizer = symbolizer_new(profile);
    rights = own_rights();
    source = (struct jit_source){
        getpid(), 7, geteuid(), open(".", O_PATH), "node", clock_ns(CLOCK_REALTIME) - NS_PER_S,
        {0}};
    symbols = jit_symbols_new(symbolizer, &source, &rights);
}

static void end_process(void)
{
    jit_symbols_free(symbols);
    symbols = NULL;
}

static void tear_down(void)
{
    end_process();
    symbolizer_free(symbolizer);
    profile_free(profile);
    unlink(PERF_MAP);
    unlink(JITDUMP);
    unlink("other");
    ck_assert(rmdir("tmp") == 0 && rmdir(root) == 0);
}

static void append_bytes(const char *path, const void *bytes, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    ck_assert_int_eq(write(fd, bytes, size), size);
    close(fd);
}

static void append(const char *path, const char *text)
{
    append_bytes(path, text, strlen(text));
}

static void start_jitdump(const char *path)
{
    uint32_t header[10] = {0x4a695444, 1, sizeof header};
    append_bytes(path, header, sizeof header);
}

static void load_code(const char *path, uint64_t time_ns, uint64_t address, const char *name)
{
    /* The code makes a record longer than the reader's buffer. */
    static uint64_t record[10000];
    uint64_t fields[] = {(uint64_t)sizeof record << 32, time_ns, 0, address, address, 0x100, 0};
    memcpy(record, fields, sizeof fields);
    strcpy((char *)record + sizeof fields, name);
    append_bytes(path, record, sizeof record);
}

static const char *name_at(uint64_t address, int64_t time_ns)
{
    function_id function =
        profile_frame(profile, jit_symbols_frame(symbols, address, time_ns))->function;
    return profile_string(profile, profile_function(profile, function)->name);
}

static const char *name_now(uint64_t address)
{
    return name_at(address, clock_ns(CLOCK_MONOTONIC));
}

static void check_name(const char *name, const char *expected)
{
    ck_assert_str_eq(name, expected);
}

static void check_note(const char *part)
{
    end_process();
    ck_assert_uint_eq(profile->notes.count, 1);
    ck_assert_ptr_nonnull(strstr(profile_string(profile, profile->notes.items[0]), part));
}

START_TEST(perf_map_grows)
{
    append(PERF_MAP, "1000 10 first one\nnonsense\n\n-5 10 x\n0x2000 0x3000 second\r\n9000 10 thi");
    check_name(name_now(0x100f), "first one");
    check_name(name_now(0x1010), "[unknown]");
    check_name(name_now(0x4fff), "second");
    append(PERF_MAP, "rd\n");
    check_name(name_now(0x9000), "third");
    end_process();
    ck_assert_uint_eq(profile->notes.count, 0);
}
END_TEST

START_TEST(perf_map_reuses_an_address)
{
    append(PERF_MAP, "1000 100 old\n");
    int64_t before_ns = clock_ns(CLOCK_MONOTONIC);
    check_name(name_at(0x1020, before_ns), "old");
    append(PERF_MAP, "1010 20 new\n");
    check_name(name_now(0x1020), "new");
    check_name(name_at(0x1020, before_ns), "old");
}
END_TEST

START_TEST(endless_line_is_skipped)
{
    static char line[200000];
    memset(line, 'a', sizeof line - 1);
    append(PERF_MAP, line);
    append(PERF_MAP, "\n1000 10 after\n");
    check_name(name_now(0x1000), "after");
}
END_TEST

START_TEST(no_file_names_the_flag)
{
    check_name(name_now(0x1000), "[unknown]");
    check_note("--perf-basic-prof");
}
END_TEST

START_TEST(other_users_file_is_ignored)
{
    end_process();
    source.owner++;
    symbols = jit_symbols_new(symbolizer, &source, &rights);
    append(PERF_MAP, "1000 10 planted\n");
    check_name(name_now(0x1000), "[unknown]");
    check_note("another user");
}
END_TEST

START_TEST(earlier_process_file_is_ignored)
{
    append(PERF_MAP, "1000 10 stale\n");
    struct timespec yesterday = {.tv_sec = time(NULL) - 86400};
    utimensat(AT_FDCWD, PERF_MAP, (struct timespec[]){yesterday, yesterday}, 0);
    check_name(name_now(0x1000), "[unknown]");
}
END_TEST

START_TEST(links_and_fifos_are_not_opened)
{
    append("other", "1000 10 secret\n");
    ck_assert(symlink("../other", PERF_MAP) == 0 && mkfifo(JITDUMP, 0600) == 0);
    check_name(name_now(0x1000), "[unknown]");
}
END_TEST

START_TEST(jitdump_goes_by_time)
{
    start_jitdump(JITDUMP);
    load_code(JITDUMP, 100, 0x1000, "old");
    load_code(JITDUMP, 200, 0x1000, "new");
    uint64_t move[] = {UINT64_C(64) << 32 | 1, 300, 0, 0x5000, 0x1000, 0x5000, 0x100, 0};
    append_bytes(JITDUMP, move, sizeof move);
    check_name(name_at(0x1000, 150), "old");
    check_name(name_at(0x10ff, 250), "new");
    check_name(name_at(0x5000, 350), "new");
}
END_TEST

START_TEST(jitdump_is_found_by_its_mapping)
{
    end_process();
    source.root_fd = -1;
    symbols = jit_symbols_new(symbolizer, &source, &rights);
    const char *path = _i ? "tmp/jit-9-7-Vc4OJN" /* Bun's */ : JITDUMP;
    start_jitdump(path);
    load_code(path, 100, 0x1000, "mapped");
    ck_assert(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, open(path, O_RDONLY), 0) != MAP_FAILED);
    check_name(name_now(0x1000), "mapped");
    unlink(path);
}
END_TEST

START_TEST(code_described_late_is_renamed)
{
    append(JITDUMP, "");
    frame_id leaf = profile_add_named_frame(profile, "leaf", FUNCTION_NATIVE);
    for (uint64_t address = 0x1000; address < 0x1003; address++) {
        stack_id caller = profile_add_stack(profile, 0, jit_symbols_frame(symbols, address, 150));
        profile_add_sample(
            profile, first_metric(profile),
            (struct sample){.stack = profile_add_stack(profile, caller, leaf), .value = 5});
    }
    start_jitdump(JITDUMP);
    load_code(JITDUMP, 100, 0x1000, "late");
    end_process();
    ck_assert_uint_eq(first_metric(profile)->samples.count, 1);
    const struct sample *sample = metric_sample(first_metric(profile), 0);
    ck_assert_int_eq(sample->value, 15);
    stack_id caller = profile_stack(profile, sample->stack)->caller;
    check_name(profile_string(profile, profile_leaf(profile, caller)->name), "late");
}
END_TEST

START_TEST(replaced_code_is_forgotten_and_the_rest_is_kept)
{
    struct code_map map;
    code_map_init(&map);
    code_map_add(&map, 0x9000, 0x100, 0, "outer", 5);
    code_map_add(&map, 0x9000, 0x10, 1, "inner", 5);
    for (int time_ns = 1; time_ns <= 10000; time_ns++) {
        char name[16];
        code_map_add(&map, 0x1000, 0x10, time_ns, name, sprintf(name, "f%d", time_ns));
    }
    code_map_forget_replaced(&map, 9998);
    ck_assert_uint_eq(map.pieces.count, 5);
    check_name(map.names.strings.items[code_map_find(&map, 0x1000, 9998)->name], "f9998");
    check_name(map.names.strings.items[code_map_find(&map, 0x9080, 9998)->name], "outer");
    code_map_free(&map);
}
END_TEST

START_TEST(a_period_keeps_names_whose_file_is_gone)
{
    append(PERF_MAP, "1000 10 kept\n");
    check_name(name_now(0x1000), "kept");
    unlink(PERF_MAP);
    jit_symbols_end_period(symbols);
    check_name(name_now(0x1000), "kept");
}
END_TEST

const char suite_name[] = "jit_symbols";

void suite_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, perf_map_grows);
    tcase_add_test(tests, perf_map_reuses_an_address);
    tcase_add_test(tests, endless_line_is_skipped);
    tcase_add_test(tests, no_file_names_the_flag);
    tcase_add_test(tests, other_users_file_is_ignored);
    tcase_add_test(tests, earlier_process_file_is_ignored);
    tcase_add_test(tests, links_and_fifos_are_not_opened);
    tcase_add_test(tests, jitdump_goes_by_time);
    tcase_add_loop_test(tests, jitdump_is_found_by_its_mapping, 0, 2);
    tcase_add_test(tests, code_described_late_is_renamed);
    tcase_add_test(tests, replaced_code_is_forgotten_and_the_rest_is_kept);
    tcase_add_test(tests, a_period_keeps_names_whose_file_is_gone);
}
