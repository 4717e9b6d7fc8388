#include "collect/sources/goroutines/go_runtime.h"

#include "collect/elf_headers.h"
#include "collect/sources/remote/mapping.h"
#include "common/macros.h"

#include <ctype.h>
#include <unistd.h>

enum { MAX_GOROUTINES = 1 << 24, MAX_SEARCHED_BYTES = 64 << 20 };

/* A newer version is taken to start its goroutines as the newest does, which is checked for each.
 */
static struct go_layout layout_of(int version)
{
    static const struct {
        int last_version;
        struct go_layout layout;
    } layouts[] = {
        {20, {104, 144, 360, true}}, {22, {104, 144, 344, true}},
        {23, {104, 152, 352, true}}, {24, {104, 152, 352, false}},
        {25, {96, 144, 344, false}}, {NEWEST_GO, {96, 144, 352, false}},
    };
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (version <= layouts[i].last_version)
            return layouts[i].layout;
    struct go_layout newer = layouts[COUNT_OF(layouts) - 1].layout;
    newer.labels = 0;
    return newer;
}

/* The header says how large a pointer is. From Go 1.18 the version follows that header, and its
 * length: "go1.22.5", "devel go1.27-abc". */
static void read_build_info(struct go_runtime *runtime, int fd, const Elf64_Shdr *section)
{
    enum { POINTER_BYTES_AT = 14, VERSION_AT = 33 };
    char bytes[VERSION_AT + 32] = "";
    (void)!pread(fd, bytes, sizeof bytes - 1, (off_t)section->sh_offset);
    const char *name = strstr(bytes + VERSION_AT, "go1.");
    runtime->version =
        name && isdigit((unsigned char)name[4]) ? (int)MIN(strtol(name + 4, NULL, 10), 999) : 0;
    runtime->layout = layout_of(runtime->version);
    runtime->is_32_bit = bytes[POINTER_BYTES_AT] == 4;
}

static const struct remote_mapping *find_executable(const struct remote *remote)
{
    uint64_t entry = proc_auxiliary_value(proc_live_thread((pid_t)remote->pid), AT_ENTRY);
    const struct remote_mapping *newest = NULL;
    vector_each (known, &remote->mappings)
        if (entry >= known->mapping.start && entry < known->mapping.end &&
            (!newest || known->arrival > newest->arrival))
            newest = known;
    return newest;
}

static bool open_module(struct go_runtime *runtime, const struct remote *remote,
                        const struct remote_mapping *code)
{
    int fd = -1;
    struct module_record *module =
        mapping_describe(&code->mapping, (pid_t)remote->pid, remote->root_fd, &fd);
    Elf64_Shdr build_info = elf_section_header(module ? fd : -1, ".go.buildinfo");
    if (module && build_info.sh_size) {
        *runtime = (struct go_runtime){
            .pid = (pid_t)remote->pid,
            .module_id = code - remote->mappings.items,
            .text_start = module->start,
            .text_end = module->end,
            .bias = module->bias,
            .data = elf_section_header(fd, ".data"),
            .bss = elf_section_header(fd, ".bss"),
        };
        read_build_info(runtime, fd, &build_info);
    }
    free(module);
    if (module && fd >= 0)
        close(fd);
    return build_info.sh_size;
}

bool go_runtime_open(struct go_runtime *runtime, const struct remote *remote)
{
    const struct remote_mapping *executable = find_executable(remote);
    if (executable && open_module(runtime, remote, executable))
        return true;
    vector_each (code, &remote->mappings)
        if (code != executable && open_module(runtime, remote, code))
            return true;
    return false;
}

bool go_read(const struct go_runtime *runtime, uint64_t address, void *bytes, size_t size)
{
    return proc_read_memory(runtime->pid, address, bytes, size) == size;
}

bool go_read_string(const struct go_runtime *runtime, struct go_string string, char *text,
                    size_t room)
{
    size_t size = MIN(string.length, room - 1);
    bool is_read = !size || go_read(runtime, string.address, text, size);
    memset(text + (is_read ? size : 0), 0, room - (is_read ? size : 0));
    return is_read;
}

/* Returns the goroutine's id, or 0 if the slot does not point to one. Each points to itself. */
static uint64_t id_in_slot(const struct go_runtime *runtime, uint64_t slot_address)
{
    uint64_t address, words[G_BYTES / 8];
    return go_read(runtime, slot_address, &address, sizeof address) &&
                   go_read(runtime, address, words, sizeof words) && words[G_SELF / 8] == address
               ? words[(runtime->layout.status + ID_FROM_STATUS) / 8]
               : 0;
}

static bool may_be_list(struct go_slice slice)
{
    return slice.address && slice.address % 8 == 0 && slice.length &&
           slice.length <= slice.capacity && slice.capacity <= MAX_GOROUTINES;
}

/* runtime.allgs is the runtime's only slice of goroutines. Its first need not be the main one: in a
 * library that ends, and its struct g is used again. */
static bool is_list(const struct go_runtime *runtime, const uint64_t *words)
{
    struct go_slice slice = {words[0], words[1], words[2]};
    return may_be_list(slice) && id_in_slot(runtime, slice.address) &&
           id_in_slot(runtime, slice.address + 8 * (slice.length - 1));
}

/* runtime.waitReasonStrings starts with the same three in every version. */
static bool is_reasons(const struct go_runtime *runtime, const uint64_t *words)
{
    static const char second[] = "GC assist marking", third[] = "IO wait";
    char text[sizeof second];
    return !words[1] && words[3] == strlen(second) && words[5] == strlen(third) &&
           go_read_string(runtime, (struct go_string){words[2], words[3]}, text, sizeof text) &&
           strcmp(text, second) == 0;
}

/* Returns the address of the first words that match, or 0. */
static uint64_t search(const struct go_runtime *runtime, const Elf64_Shdr *section,
                       bool (*matches)(const struct go_runtime *, const uint64_t *words))
{
    enum { STEP_WORDS = 2048, MATCHED_WORDS = 6 };
    uint64_t words[STEP_WORDS + MATCHED_WORDS], start = runtime->bias + section->sh_addr;
    for (uint64_t at = 0; at < MIN(section->sh_size, MAX_SEARCHED_BYTES);
         at += STEP_WORDS * sizeof *words) {
        size_t count =
            proc_read_memory(runtime->pid, start + at, words, sizeof words) / sizeof *words;
        for (size_t i = 0; i + MATCHED_WORDS <= count; i++)
            if (matches(runtime, words + i))
                return start + at + i * sizeof *words;
        if (count < COUNT_OF(words))
            break;
    }
    return 0;
}

bool go_runtime_find_variables(struct go_runtime *runtime)
{
    runtime->list_address = search(runtime, &runtime->bss, is_list);
    if (runtime->list_address)
        runtime->reasons_address = search(runtime, &runtime->data, is_reasons);
    return runtime->list_address;
}

struct go_slice go_runtime_list(const struct go_runtime *runtime)
{
    /* The runtime may be moving the list, and have stored only some of its three words. */
    struct go_slice list, again;
    return go_read(runtime, runtime->list_address, &list, sizeof list) &&
                   go_read(runtime, runtime->list_address, &again, sizeof again) &&
                   may_be_list(list) && list.address == again.address
               ? list
               : (struct go_slice){0};
}

const char *go_runtime_reason(struct go_runtime *runtime, uint8_t number)
{
    char *text = runtime->reasons[number];
    struct go_string string;
    if (!*text && runtime->reasons_address &&
        go_read(runtime, runtime->reasons_address + number * sizeof string, &string, sizeof string))
        go_read_string(runtime, string, text, GO_REASON_BYTES);
    return text;
}
