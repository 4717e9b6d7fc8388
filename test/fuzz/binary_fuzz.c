/* The input is an ELF file: put small programs into the corpus folder to start from. */
#include "../unit/bare_context.h"
#include "symbolize/copied_stack.h"

#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
const char *__asan_default_options(void);

/* libdw leaks on some corrupt files. */
const char *__asan_default_options(void)
{
    return "detect_leaks=0:allocator_may_return_null=1";
}

static struct binary *find_binary(void *binary, uint64_t address, uint64_t *bias)
{
    *bias = 0;
    return binary;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("binary", 0);
    if (write(fd, data, size) != (ssize_t)size)
        abort();
    struct binary *binary = binary_new(&bare_context, 1, "fuzzed", fd, -1);
    struct copied_stack copy = {.bytes = data,
                                .size = size,
                                .find_binary = find_binary,
                                .process = binary,
                                .registers.known = ~UINT64_C(0)};
    for (uint64_t address = 0x1000; address < 0x1300; address += 7) {
        binary_resolve(binary, address);
        assert(binary->frames.count > 0);
        uint64_t addresses[8];
        bool reached_root;
        copy.registers.value[REGISTER_PC] = address;
        copied_stack_unwind(&copy, COPY_UNWINDER_LIBDW, addresses, 8, &reached_root);
    }
    binary_free(binary);
    close(fd);
    return 0;
}
