#include "host/node/folding.h"

#include "common/macros.h"
#include "host/node/api.h"
#include "host/process/dynamic.h"
#include "host/signal/runtime.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <string.h>

enum { TYPE_BOOL = 0, TYPE_INT = 2 };

/* The start of an entry in V8's table of flags, which is not exported. Both settings are small, so
 * the first byte of a value is all of it. */
struct flag {
    uint64_t type;
    const char *name;
    volatile uint8_t *value;
    const volatile uint8_t *volatile default_value;
};

static struct setting {
    const char *name;
    struct flag *flag;
    const volatile uint8_t *real_default; /* NULL unless the flag is overridden */
} settings[] = {{.name = "turbo_allocation_folding"}, {.name = "maglev_allocation_folding"}};

/* Nobody waits for this lock, since a fork may copy it. */
static atomic_flag lock = ATOMIC_FLAG_INIT;
static _Atomic enum { UNTOUCHED, FORBIDDEN, REFUSED } state;

/* V8 can be told to make its flags read-only. The kernel adds 0 to the word, or fails. */
static bool is_writable(const volatile void *address)
{
    uint32_t unused = 0;
    return kernel_call(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0,
                       (uintptr_t)address & -sizeof unused,
                       FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

static bool is_within(const struct dl_phdr_info *module, const volatile void *address)
{
    return address && find_segment(module, PT_LOAD, (const void *)address);
}

static void match(const struct dl_phdr_info *module, struct flag *flag)
{
    if ((flag->type != TYPE_BOOL && flag->type != TYPE_INT) || !is_within(module, flag->name) ||
        !is_within(module, flag->value) || !is_within(module, flag->default_value))
        return;
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (is_within(module, flag->name + strlen(settings[i].name)) &&
            strcmp(flag->name, settings[i].name) == 0)
            settings[i].flag = flag;
}

static int find_flags(struct dl_phdr_info *module, size_t size, void *unused)
{
    if (!is_within(module, (void *)v8_api.start_sampling))
        return 0;
    const Elf64_Phdr *constant = find_segment(module, PT_GNU_RELRO, NULL);
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        uintptr_t at = MAX(segment->p_vaddr, constant ? constant->p_vaddr + constant->p_memsz : 0);
        for (at &= -sizeof at; at + sizeof(struct flag) <= segment->p_vaddr + segment->p_filesz;
             at += sizeof at)
            match(module, (struct flag *)(module->dlpi_addr + at));
    }
    return 1;
}

/* Cached code is accepted only under the same hash of the flags that differ from their defaults. So
 * the value becomes its own default, and one that the user has set is left alone. */
static bool turn_off(struct setting *setting)
{
    struct flag *flag = setting->flag;
    if (*flag->value && *flag->value == *flag->default_value && is_writable(flag->value)) {
        setting->real_default = flag->default_value;
        flag->default_value = flag->value;
        *flag->value = 0;
    }
    return !*flag->value;
}

void folding_forbid(void)
{
    if (state != UNTOUCHED || atomic_flag_test_and_set(&lock))
        return;
    if (!settings[0].flag)
        dl_iterate_phdr(find_flags, NULL);
    bool is_off = settings[0].flag && turn_off(&settings[0]);
    if (settings[1].flag) /* from Node 24 */
        is_off &= turn_off(&settings[1]);
    state = is_off ? FORBIDDEN : REFUSED;
    atomic_flag_clear(&lock);
}

bool folding_is_forbidden(void)
{
    return state == FORBIDDEN;
}

void folding_restore(void)
{
    if (state == UNTOUCHED || atomic_flag_test_and_set(&lock))
        return;
    for (struct setting *setting = settings; setting < settings + COUNT_OF(settings); setting++) {
        if (!setting->real_default)
            continue;
        *setting->flag->value = *setting->real_default;
        setting->flag->default_value = setting->real_default;
        setting->real_default = NULL;
    }
    state = UNTOUCHED;
    atomic_flag_clear(&lock);
}
