#include "host/php/layout.h"

#include "host/php/signal/vm.h"
#include "host/process/symbols.h"

static uint64_t address_of(const char *name)
{
    return (uintptr_t)symbol_find(name);
}

static void find_landmark(struct landmark *landmark, const char *name)
{
    landmark->start = (uintptr_t)symbol_find_beside((const void *)address_of("execute_ex"), name);
    landmark->size = landmark->cold_size = 0;
}

bool php_find_vm(void)
{
    /* PHP's JIT finds a thread's globals in the same way. The function returns a constant. */
    size_t (*thread_cache_distance)(void) = symbol_find("tsrm_get_ls_cache_tcb_offset");
    php.layout = NULL;
    php.modules = address_of("module_registry");
    php.globals = address_of("executor_globals");
    php.globals_distance_address = address_of("executor_globals_offset");
    php.thread_cache_distance = thread_cache_distance ? thread_cache_distance() : 0;
    php.frameless_functions = address_of("zend_flf_functions");
    php.frameless_handlers = address_of("zend_flf_handlers");
    find_landmark(&php.evaluator, "execute_ex");
    find_landmark(&php.collector, "zend_gc_collect_cycles");
    find_landmark(&php.array_destroyer, "zend_array_destroy");
    find_landmark(&php.object_destroyer, "zend_objects_store_del");
    find_landmark(&php.file_compiler, "compile_file");
    find_landmark(&php.string_compiler, "compile_string");
    find_landmark(&php.optimizer, "zend_optimize_script");
    php_find_opcache();
    return php.modules && php.evaluator.start &&
           (php.globals || (php.globals_distance_address && php.thread_cache_distance));
}

void php_find_opcache(void)
{
    php.opcache = address_of(OPCACHE_SYMBOL);
}
