#include "host/signal/runtime.h"

#include "host/signal/proxy.h"

_Atomic(const struct runtime *) active_runtime;
_Atomic uint32_t runtime_generation;

bool runtime_walks_sleeper(const struct thread *thread)
{
    return thread == proxy.scratch;
}

size_t runtime_peek(void *to, uint64_t address, size_t size)
{
    return memory_copy(kernel_call(SYS_gettid), to, address, size);
}
