#include "host/php/signal/vm.h"

#include "context.h"

struct php_vm php;

static const struct php_layout layouts[] = {
    {20220829 /* 8.2 */, 488, 80, 88, 152, 160},
    {20230831 /* 8.3 */, 488, 76, 80, 144, 152},
    {20240924 /* 8.4 */, 488, 96, 104, 168, 176},
    {20250925 /* 8.5 */, 512, 96, 104, 168, 176},
};

/* PHP 8.2 exports no version. But each module has its API number, and the first is "Core". */
void php_identify(void)
{
    enum { TABLE_BUCKETS = 16, TABLE_USED = 24, MODULE_API_NUMBER = 4, MODULE_NAME = 32 };
    if (!php_int(php.modules, TABLE_USED))
        return;
    uint64_t module = php_word(php_word(php.modules, TABLE_BUCKETS), 0);
    if (!bytes_equal((const void *)php_word(module, MODULE_NAME), "Core", sizeof "Core"))
        return;
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].api_number == php_int(module, MODULE_API_NUMBER))
            php.layout = &layouts[i];
    if (!php.layout && !atomic_exchange(&php.is_unknown, true))
        channel_note(
            "Only native frames are shown for this PHP: wick knows the releases from 8.2 to 8.5.");
}

uint64_t php_globals(void)
{
    if (php.globals)
        return php.globals;
    uint64_t cache = php_word(get_thread_pointer(), php.thread_cache_distance);
    return cache ? cache + php_word(php.globals_distance_address, 0) : 0;
}
