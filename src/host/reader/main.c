/* The reader process; see agent.h. It is linked at an address that programs leave empty, and moves
 * to a stack there, so that it hides none of the target's memory. */
#include "common/macros.h"
#include "host/reader/mirror.h"
#include "host/reader/modules.h"
#include "host/reader/stack.h"
#include "host/reader/system.h"

#include <sys/socket.h>

static union {
    uint64_t type;
    struct reader_setup setup;
    struct reader_module module;
    struct reader_thread thread;
    char bytes[sizeof(struct reader_thread) + MAX_READER_STACK_BYTES];
} request;

static bool receive(void)
{
    return SYSTEM_CALL(SYS_recvfrom, READER_SOCKET_FD, &request, sizeof request) > 0;
}

static void answer(void)
{
    static struct reader_stack stack;
    stack_read(&request.thread, &stack);
    stack.header.type = RECORD_SAMPLE;
    stack.header.size =
        offsetof(struct reader_stack, frames) + stack.frame_count * sizeof *stack.frames;
    SYSTEM_CALL(SYS_sendto, READER_SOCKET_FD, &stack, stack.header.size, MSG_NOSIGNAL);
}

/* Called by the entry point, in src/arch. */
void reader_main(uint64_t first_stack);

void reader_main(uint64_t first_stack)
{
    if (!receive())
        system_exit();
    uint64_t page_size = request.setup.page_size;
    uint64_t own_end = modules_start(&request.setup, roundup((uintptr_t)_end, page_size));
    mirror_start(page_size, own_end, first_stack, modules_page_flags);
    for (bool is_safe = system_give_up_rights(); is_safe && receive();) {
        if (request.type == READER_MODULE) {
            modules_add(&request.module);
            stack_note_new_modules();
        } else {
            answer();
        }
    }
    system_exit();
}
