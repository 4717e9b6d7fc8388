#include "host/process/caller_memory.h"

#include "host/signal/kernel.h"
#include "host/signal/thread.h"

#include <errno.h>

enum { SMALLEST_PAGE = 4096 };

bool caller_memory_is_trusted;

/* Most arguments are in a caller's frame, and need no system call. */
static bool is_in_live_stack(uintptr_t address, size_t size)
{
    const struct thread *thread = current_thread;
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return thread && here >= thread->stack_low && address >= here && address < thread->stack_top &&
           size <= thread->stack_top - address;
}

/* good_page saves checking one page again and again. */
static bool can_read_byte(const void *byte, uintptr_t *good_page)
{
    uintptr_t page = (uintptr_t)byte / SMALLEST_PAGE * SMALLEST_PAGE;
    if (!page)
        return false;
    /* The kernel reads the new mask, and only then rejects the operation. */
    if (page != *good_page && !caller_memory_is_trusted &&
        kernel_call(SYS_rt_sigprocmask, -1, page, 0, sizeof(uint64_t)) == -EFAULT)
        return false;
    *good_page = page;
    return true;
}

bool caller_can_read(const void *start, size_t size)
{
    if (is_in_live_stack((uintptr_t)start, size))
        return true;
    uintptr_t good_page = 0;
    for (size_t offset = 0; offset < size; offset += SMALLEST_PAGE)
        if (!can_read_byte((const char *)start + offset, &good_page))
            return false;
    return can_read_byte((const char *)start + size - 1, &good_page);
}

static bool can_read_text(const char *text, uintptr_t *good_page)
{
    for (; can_read_byte(text, good_page); text++)
        if (!*text)
            return true;
    return false;
}

bool caller_can_read_text(const char *text)
{
    return can_read_text(text, &(uintptr_t){0});
}

bool caller_can_read_list(char *const *list)
{
    uintptr_t list_page = 0, text_page = 0;
    for (; list; list++) {
        if (!can_read_byte(list, &list_page) || !can_read_byte((char *)(list + 1) - 1, &list_page))
            return false;
        if (!*list)
            break;
        if (!can_read_text(*list, &text_page))
            return false;
    }
    return true;
}

/* Has the kernel store the signal mask there, which the caller then overwrites. */
static bool can_write_word(void *word)
{
    return word && kernel_call(SYS_rt_sigprocmask, SIG_BLOCK, 0, word, sizeof(uint64_t)) != -EFAULT;
}

bool caller_write(void *to, const void *from, size_t size)
{
    if (!is_in_live_stack((uintptr_t)to, size) &&
        (!can_write_word(to) || !can_write_word((char *)to + size - sizeof(uint64_t))))
        return false;
    copy_bytes(to, from, size);
    return true;
}

int give_to_caller(void *to, const void *from, size_t size)
{
    if (!to || caller_write(to, from, size))
        return 0;
    errno = EFAULT;
    return -1;
}
