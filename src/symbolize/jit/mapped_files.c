#include "symbolize/jit/mapped_files.h"

#include "symbolize/binary.h"
#include "symbolize/search.h"
#include "util/proc.h"

/* The newest, since an inode may be reused. */
static struct binary *known_binary(struct symbolizer *symbolizer, uint64_t inode, const char *path)
{
    for (size_t i = symbolizer->binaries.count; i-- > 0;) {
        struct binary *binary = symbolizer->binaries.items[i];
        if (binary->inode == inode && strcmp(basename(binary->path), basename(path)) == 0)
            return binary;
    }
    return NULL;
}

static void forget_code(struct mapped_files *files)
{
    vector_each (code, &files->code)
        binary_release(code->binary);
    files->code.count = 0;
}

struct reading {
    struct mapped_files *files;
    struct symbolizer *symbolizer;
    char jitdump_name[32];
    bool has_begun;
};

static void add_mapping(void *data, const struct mapping *mapping)
{
    struct reading *reading = data;
    struct mapped_files *files = reading->files;
    if (!reading->has_begun) /* a process that has ended keeps its last list */
        forget_code(files);
    reading->has_begun = true;
    if (mapping->path[0] != '/')
        return;
    if (!files->jitdump_path && strcmp(basename(mapping->path), reading->jitdump_name) == 0)
        files->jitdump_path = xstrdup(mapping->path);
    struct mapped_code code = {
        .start = mapping->start, .end = mapping->end, .file_offset = mapping->offset};
    if (mapping->is_executable &&
        (code.binary = known_binary(reading->symbolizer, mapping->inode, mapping->path))) {
        code.binary->users++;
        vector_push(&files->code, code);
    }
}

void mapped_files_read(struct mapped_files *files, struct symbolizer *symbolizer,
                       const struct jit_source *source)
{
    struct reading reading = {.files = files, .symbolizer = symbolizer};
    snprintf(reading.jitdump_name, sizeof reading.jitdump_name, "jit-%d.dump", source->own_pid);
    proc_each_mapping(source->pid, add_mapping, &reading);
}

void mapped_files_free(struct mapped_files *files)
{
    forget_code(files);
    vector_free(&files->code);
    free(files->jitdump_path);
}

struct request {
    struct binary *binary;
    uint64_t file_offset, elf_address;
};

static void find_elf_address(void *argument)
{
    struct request *request = argument;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(request->binary->file.elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && request->file_offset - segment.p_offset < segment.p_filesz)
            request->elf_address = segment.p_vaddr + request->file_offset - segment.p_offset;
}

frame_id mapped_files_frame(const struct mapped_files *files, uint64_t address)
{
    size_t count = COUNT_UP_TO(&files->code, start, address);
    const struct mapped_code *code = count ? &files->code.items[count - 1] : NULL;
    if (!code || address >= code->end)
        return 0;
    struct request request = {code->binary, code->file_offset + address - code->start, 0};
    if (!binary_read(code->binary, find_elf_address, &request) || !request.elf_address)
        return 0;
    return binary_frames(code->binary, request.elf_address).frames[0];
}
