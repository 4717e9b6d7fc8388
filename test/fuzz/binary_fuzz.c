/* The input is an ELF file: put small programs into the corpus folder to start from. */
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
    struct profile *profile = profile_new();
    struct symbolizer *symbolizer = symbolizer_new(profile);
    struct binary *binary =
        symbolizer_add_binary(symbolizer, &(struct binary_source){"fuzzed", "", fd, .root_fd = -1});
    struct copied_stack copy = {.bytes = data,
                                .size = size,
                                .find_binary = find_binary,
                                .process = binary,
                                .registers.known = ~UINT64_C(0)};
    for (uint64_t address = 0x1000; address < 0x1300; address += 7) {
        assert(binary_frames(binary, address).count > 0);
        uint64_t addresses[8];
        bool reached_root;
        copy.registers.value[REGISTER_PC] = address;
        copied_stack_unwind(&copy, COPY_UNWINDER_LIBDW, addresses, 8, &reached_root);
    }
    symbolizer_free(symbolizer);
    profile_free(profile);
    close(fd);
    return 0;
}
