#include "host/reader/mirror.h"

#include "common/bytes.h"
#include "common/macros.h"
#include "host/reader/agent.h"
#include "host/reader/system.h"

#include <signal.h>
#include <sys/mman.h>

enum {
    MAX_PAGES = 24 << 10, /* each may be a mapping, of which the kernel allows 65,530 */
    /* Reading a page again costs a fifth of a fault, but nothing tells whether it is still used. */
    MAX_REFRESHED_PAGES = 96,
    MAX_REFRESHES = 32,
};

static struct {
    uint64_t page_size, own_end, top;
    uint64_t changing[MAX_PAGES];
    uint32_t changing_count, constant_count, refreshes;
    uint64_t overlay_start, overlay_size;
    const uint8_t *overlay;
    page_flags *flags_of;
    void **jump;
} mirror;

static long read_target(void *to, uint64_t address, size_t size)
{
    return SYSTEM_CALL(SYS_pread64, READER_MEMORY_FD, to, size, address);
}

size_t mirror_read(void *to, uint64_t address, size_t size)
{
    uint64_t offset = address - mirror.overlay_start;
    size_t done = offset < mirror.overlay_size ? MIN(size, mirror.overlay_size - offset) : 0;
    if (done)
        copy_bytes(to, mirror.overlay + offset, done);
    long count = done < size ? read_target((char *)to + done, address + done, size - done) : 0;
    return done + MAX(count, 0);
}

static bool fetch_page(uint64_t page)
{
    if (mirror.changing_count + mirror.constant_count == MAX_PAGES || page < mirror.page_size)
        return false;
    /* The address is only a hint, so a page that is there already stays. */
    long place = SYSTEM_CALL(SYS_mmap, page, mirror.page_size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (place != (long)page ||
        read_target((void *)page, page, mirror.page_size) != (long)mirror.page_size) {
        SYSTEM_CALL(SYS_munmap, place, mirror.page_size);
        return false;
    }
    uint32_t flags = mirror.flags_of(page, mirror.page_size);
    if (flags & PF_X)
        SYSTEM_CALL(SYS_mprotect, page, mirror.page_size, PROT_READ | PROT_EXEC);
    if (flags & PF_W && !(flags & PF_X))
        mirror.changing[mirror.changing_count++] = page;
    else
        mirror.constant_count++;
    return true;
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
    if (signal == SIGSEGV && fetch_page((uintptr_t)info->si_addr & -mirror.page_size))
        return;
    if (!mirror.jump)
        system_exit();
    __builtin_longjmp(mirror.jump, 1);
}

bool mirror_guard(void (*function)(void *), void *argument)
{
    void *jump[5], **outer = mirror.jump;
    if (__builtin_setjmp(jump)) {
        mirror.jump = outer;
        return false;
    }
    mirror.jump = jump;
    atomic_signal_fence(memory_order_seq_cst);
    function(argument);
    atomic_signal_fence(memory_order_seq_cst);
    mirror.jump = outer;
    return true;
}

bool fault_guard_run(struct thread *thread, const void *context, void (*function)(void *),
                     void *argument)
{
    return mirror_guard(function, argument);
}

void target_discard_changes(void)
{
    while (mirror.changing_count)
        SYSTEM_CALL(SYS_munmap, mirror.changing[--mirror.changing_count], mirror.page_size);
    mirror.refreshes = 0;
}

void mirror_clear(void)
{
    SYSTEM_CALL(SYS_munmap, 0, (uintptr_t)__executable_start);
    SYSTEM_CALL(SYS_munmap, mirror.own_end, mirror.top - mirror.own_end);
    target_discard_changes(); /* in case the kernel has sealed its own pages, and refused that */
    mirror.constant_count = 0;
}

void mirror_refresh(void)
{
    mirror.overlay_size = 0;
    if (mirror.constant_count > MAX_PAGES / 2)
        mirror_clear();
    bool keeps = mirror.changing_count <= MAX_REFRESHED_PAGES && ++mirror.refreshes < MAX_REFRESHES;
    for (uint32_t i = 0; keeps && i < mirror.changing_count; i++)
        keeps = read_target((void *)mirror.changing[i], mirror.changing[i], mirror.page_size) > 0;
    if (!keeps)
        target_discard_changes();
}

static void write_overlay(void *unused)
{
    copy_bytes((void *)mirror.overlay_start, mirror.overlay, mirror.overlay_size);
}

void mirror_overlay(uint64_t address, const void *bytes, size_t size, bool is_for_loads)
{
    mirror.overlay_start = address;
    mirror.overlay = bytes;
    mirror.overlay_size = size;
    if (is_for_loads)
        mirror_guard(write_overlay, NULL);
}

void mirror_start(uint64_t page_size, uint64_t own_end, uint64_t first_stack, page_flags *flags_of)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    mirror.page_size = page_size;
    mirror.own_end = own_end;
    mirror.flags_of = flags_of;
    /* The kernel put the first stack near the end of the address space. */
    mirror.top = (UINT64_C(2) << (63 - __builtin_clzll(first_stack))) - page_size;
    mirror_clear();
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        system_handle_signal(faults[i], on_fault);
}

uint64_t target_peek_word(uint64_t address)
{
    uint64_t word = 0;
    return mirror_read(&word, address, sizeof word) == sizeof word ? word : 0;
}

bool target_has_text(uint64_t address, const char *text)
{
    char found[MAX_PLAIN_NAME] = "";
    size_t size = text_length(text, sizeof found - 1) + 1;
    return mirror_read(found, address, size) == size && bytes_equal(found, text, size);
}
