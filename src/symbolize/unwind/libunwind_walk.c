/* libunwind's remote interface, over a copied stack and the binaries' files. Its register numbers
 * are DWARF's on both supported CPUs. */
#include "symbolize/binary.h"
#include "symbolize/unwind/walk.h"

#include <libunwind.h>

/* Exported for remote unwinders, but declared in no installed header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
                        unw_proc_info_t *info, int need_unwind_info, void *context);

struct walk {
    const struct copied_stack *copy;
    struct trace *trace;
    /* Of the frame being stepped out of: */
    struct binary *binary;
    uint64_t bias;
    bool was_looked_up, has_entry;
};

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
                          int need_unwind_info, void *context)
{
    struct walk *walk = context;
    /* libunwind has taken one off a return address, and nothing off an interrupted pc. */
    if (!walk->was_looked_up)
        walk->trace->addresses[walk->trace->count - 1] = ip;
    walk->was_looked_up = true;
    walk->binary = walk->copy->find_binary(walk->copy->process, ip, &walk->bias);
    if (walk->binary && !binary_begin_reading(walk->binary))
        walk->binary = NULL;
    if (!walk->binary || !walk->binary->unwind_entries.table.count)
        return -UNW_ENOINFO;
    const struct search_table *table = &walk->binary->unwind_entries.table;
    unw_dyn_info_t remote = {
        .start_ip = ip,
        .end_ip = ip + 1,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti.segbase = table->header_address + walk->bias,
        .u.rti.table_data = table->address + walk->bias,
        .u.rti.table_len = table->count * sizeof *table->items / sizeof(unw_word_t),
    };
    int result = search_unwind_table(space, ip, &remote, info, need_unwind_info, context);
    walk->has_entry |= result == 0;
    return result;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int is_write,
                      void *context)
{
    struct walk *walk = context;
    if (is_write)
        return -UNW_EINVAL;
    if (copied_stack_read(walk->copy, address, value))
        return 0;
    /* libunwind reads whole aligned words, and a segment may end in the middle of one. */
    for (size_t size = sizeof *value; walk->binary && size > 0; size--) {
        const uint8_t *bytes = elf_file_loaded(&walk->binary->file, address - walk->bias, size);
        if (bytes) {
            *value = 0;
            memcpy(value, bytes, size);
            return 0;
        }
    }
    return -UNW_EINVAL;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int is_write,
                      void *context)
{
    const struct copied_stack *copy = ((struct walk *)context)->copy;
    if (is_write || number < 0 || number >= REGISTER_COUNT ||
        !(copy->registers.known >> number & 1))
        return -UNW_EBADREG;
    *value = copy->registers.value[number] - (number == REGISTER_PC && copy->pc_is_return_address);
    return 0;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *address, void *context)
{
    return -UNW_ENOINFO;
}

static unw_addr_space_t address_space(void)
{
    static unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = get_dyn_info_list_addr,
        .access_mem = access_mem,
        .access_reg = access_reg,
    };
    static unw_addr_space_t space;
    /* Its cache goes by run-time address, which means something else in each process. */
    if (!space && (space = unw_create_addr_space(&accessors, 0)))
        unw_set_caching_policy(space, UNW_CACHE_NONE);
    return space;
}

static void walk_frames(struct walk *walk)
{
    struct trace *trace = walk->trace;
    unw_cursor_t cursor;
    trace->addresses[trace->count++] =
        walk->copy->registers.value[REGISTER_PC] - walk->copy->pc_is_return_address;
    if (!address_space() || unw_init_remote(&cursor, address_space(), walk) < 0)
        return;
    for (;;) {
        walk->was_looked_up = walk->has_entry = false;
        int result = unw_step(&cursor);
        unw_word_t ip = 0;
        if (result > 0)
            result = unw_get_reg(&cursor, UNW_REG_IP, &ip);
        if (!ip) { /* a fiber's first frame may return to 0 */
            /* libunwind also reports a clean end when its guess at a frame pointer fails. */
            trace->reached_root =
                walk->has_entry
                    ? result == 0
                    : is_root_without_entry(walk->copy, trace->addresses[trace->count - 1]);
            return;
        }
        if (trace->count == trace->capacity)
            return;
        trace->addresses[trace->count++] = ip - 1;
    }
}

void walk_with_libunwind(const struct copied_stack *copy, struct trace *trace)
{
    if (trace->capacity)
        walk_frames(&(struct walk){.copy = copy, .trace = trace});
}
