/* Unwinds copies of this program's own stack, with glibc's backtrace as the reference. */
#include "bare_context.h"
#include "suite.h"

#include "common/macros.h"
#include "symbolize/copied_stack.h"

#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

enum { MAX_FRAMES = 256, STACK_BYTES = 1 << 20, DEPTH = 40 };

struct mapping {
    uint64_t start, end, bias;
    struct binary *binary;
};

static VECTOR(struct binary *) binaries;
static VECTOR(struct mapping) mappings;

static _Alignas(4096) uint8_t stack[STACK_BYTES];
static uint8_t copied[STACK_BYTES];
static struct copied_stack copy;
static uint64_t expected[MAX_FRAMES]; /* return addresses, leaf first */
static size_t expected_count;

static int add_mapping(struct dl_phdr_info *info, size_t size, void *unused)
{
    const char *path = *info->dlpi_name ? info->dlpi_name : "/proc/self/exe";
    int fd = open(path, O_RDONLY);
    struct binary *binary = binary_new(&bare_context, 1, path, fd, -1);
    vector_push(&binaries, binary);
    if (fd >= 0)
        close(fd);
    for (const Elf64_Phdr *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum; at++) {
        uint64_t start = info->dlpi_addr + at->p_vaddr;
        if (at->p_type == PT_LOAD && at->p_flags & PF_X)
            vector_push(&mappings,
                        (struct mapping){start, start + at->p_memsz, info->dlpi_addr, binary});
    }
    return 0;
}

static struct binary *find_binary(void *process, uint64_t address, uint64_t *bias)
{
    vector_each (mapping, &mappings)
        if (address >= mapping->start && address < mapping->end) {
            *bias = mapping->bias;
            return mapping->binary;
        }
    return NULL;
}

static void set_up(void)
{
    dl_iterate_phdr(add_mapping, NULL);
}

static void tear_down(void)
{
    vector_free(&mappings);
    vector_each (binary, &binaries)
        binary_free(*binary);
    vector_free(&binaries);
}

/* Out of ASan's sight: a stack is full of its red zones. */
__attribute__((noinline, no_sanitize("address"))) static void capture(void)
{
    uint64_t sp, pc;
#if defined(__x86_64__)
    __asm__ volatile("mov %%rsp, %0; lea 0(%%rip), %1" : "=r"(sp), "=r"(pc));
#else
    __asm__ volatile("mov %0, sp; adr %1, ." : "=r"(sp), "=r"(pc));
#endif
    copy = (struct copied_stack){.address = sp, .bytes = copied, .find_binary = find_binary};
    copy.size = (uintptr_t)stack + STACK_BYTES - sp;
    copy.registers.value[REGISTER_FP] = (uintptr_t)__builtin_frame_address(0);
    copy.registers.value[REGISTER_SP] = sp;
    copy.registers.value[REGISTER_PC] = pc;
    copy.registers.known = ~UINT64_C(0);
    for (size_t i = 0; i < copy.size; i++)
        copied[i] = ((volatile uint8_t *)sp)[i];

    void *frames[MAX_FRAMES];
    int count = backtrace(frames, MAX_FRAMES), first = 0;
    while (first < count && frames[first] != __builtin_return_address(0))
        first++;
    for (expected_count = 0; first < count; first++)
        expected[expected_count++] = (uintptr_t)frames[first];
}

static void on_signal(int signo)
{
    capture();
}

static void capture_in_handler(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    raise(SIGUSR1);
}

static void (*leaf)(void);

__attribute__((noinline)) static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        leaf();
    __asm__ volatile(""); /* no tail call */
}

static void *run(void *unused)
{
    descend(DEPTH);
    return NULL;
}

static void capture_in_thread(void (*how)(void))
{
    leaf = how;
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, sizeof stack);
    ck_assert_int_eq(pthread_create(&thread, &attributes, run, NULL), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

/* Returns how many callers' addresses were exact, and not one less than a return address. */
static int check_whole_stack(enum copy_unwinder unwinder)
{
    uint64_t addresses[MAX_FRAMES];
    bool reached_root;
    size_t count = copied_stack_unwind(&copy, unwinder, addresses, MAX_FRAMES, &reached_root);
    ck_assert(reached_root);
    ck_assert_uint_gt(count, DEPTH);
    ck_assert_uint_eq(count, expected_count + 1);
    ck_assert_uint_eq(addresses[0], copy.registers.value[REGISTER_PC] - copy.pc_is_return_address);
    int exact = 0;
    for (size_t i = 1; i < count; i++) {
        ck_assert_uint_le(expected[i - 1] - addresses[i], 1);
        exact += expected[i - 1] == addresses[i];
    }
    return exact;
}

START_TEST(reaches_the_root)
{
    capture_in_thread(capture);
    ck_assert_int_eq(check_whole_stack(_i), 0);
    copy.pc_is_return_address = true;
    ck_assert_int_eq(check_whole_stack(_i), 0);
}
END_TEST

START_TEST(keeps_the_pc_that_a_signal_interrupted)
{
    capture_in_thread(capture_in_handler);
    ck_assert_int_eq(check_whole_stack(_i), 1);
}
END_TEST

START_TEST(short_copy_or_short_buffer_is_not_a_root)
{
    capture_in_thread(capture);
    uint64_t addresses[MAX_FRAMES];
    bool reached_root;
    ck_assert_uint_eq(copied_stack_unwind(&copy, _i, addresses, 5, &reached_root), 5);
    ck_assert(!reached_root);
    copy.size = copy.registers.value[REGISTER_FP] - copy.address + 128;
    size_t count = copied_stack_unwind(&copy, _i, addresses, MAX_FRAMES, &reached_root);
    ck_assert(count > 1 && count < DEPTH && !reached_root);
}
END_TEST

START_TEST(survives_garbage)
{
    capture_in_thread(capture_in_handler);
    uint64_t seed = 1, addresses[MAX_FRAMES];
    for (int round = 0; round < 500; round++) {
        uint64_t choices[] = {next_random(&seed), expected[next_random(&seed) % expected_count],
                              copy.address + next_random(&seed) % 4096};
        memcpy(copied + next_random(&seed) % 1024 * 8, &choices[round % 3], 8);
        bool reached_root;
        size_t count = copied_stack_unwind(&copy, _i, addresses, MAX_FRAMES, &reached_root);
        ck_assert(count >= 1 && count <= MAX_FRAMES);
    }
}
END_TEST

START_TEST(follows_frame_pointers_through_generated_code)
{
    uint64_t words[] = {0x7010, 0x2001, 0x7020, 0x3001, 0x7020, 0x4001}, addresses[MAX_FRAMES];
    struct copied_stack generated = {.address = 0x7000,
                                     .bytes = (uint8_t *)words,
                                     .size = sizeof words,
                                     .find_binary = find_binary};
    generated.registers.value[REGISTER_SP] = generated.registers.value[REGISTER_FP] = 0x7000;
    generated.registers.value[REGISTER_PC] = 0x1000;
    generated.registers.known = ~UINT64_C(0);
    bool reached_root;
    size_t count =
        copied_stack_unwind(&generated, COPY_UNWINDER_LIBDW, addresses, MAX_FRAMES, &reached_root);
    uint64_t chain[] = {0x1000, 0x2000, 0x3000, 0x4000};
    ck_assert_uint_eq(count, COUNT_OF(chain));
    ck_assert_mem_eq(addresses, chain, sizeof chain);
    ck_assert(!reached_root);
}
END_TEST

const char suite_name[] = "copied_stack";

void suite_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    int end = COPY_UNWINDER_LIBDW + 1;
    tcase_add_loop_test(tests, reaches_the_root, 0, end);
    tcase_add_loop_test(tests, keeps_the_pc_that_a_signal_interrupted, 0, end);
    tcase_add_loop_test(tests, short_copy_or_short_buffer_is_not_a_root, 0, end);
    tcase_add_loop_test(tests, survives_garbage, 0, end);
    tcase_add_test(tests, follows_frame_pointers_through_generated_code);
}
