#include "symbolize/jit/mapped_files.h"

#include "symbolize/binary.h"
#include "symbolize/search.h"

#include <inttypes.h>
#include <stdio.h>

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

static void read_line(struct mapped_files *files, struct symbolizer *symbolizer, char *line,
                      const char *jitdump_name)
{
    char *path = strchr(line, '/');
    if (!path)
        return;
    path[strcspn(path, "\n")] = '\0';
    if (!files->jitdump_path && strcmp(basename(path), jitdump_name) == 0)
        files->jitdump_path = xstrdup(path);
    struct mapped_code code;
    char modes[5];
    uint64_t inode;
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64, &code.start, &code.end,
               modes, &code.file_offset, &inode) == 5 &&
        strchr(modes, 'x') && (code.binary = known_binary(symbolizer, inode, path)))
        vector_push(&files->code, code);
}

void mapped_files_read(struct mapped_files *files, struct symbolizer *symbolizer,
                       const struct jit_source *source)
{
    char path[32], jitdump_name[32];
    snprintf(path, sizeof path, "/proc/%d/maps", source->pid);
    snprintf(jitdump_name, sizeof jitdump_name, "jit-%d.dump", source->own_pid);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return;
    char *line = NULL;
    for (size_t capacity = 0, number = 0; getline(&line, &capacity, maps) > 0; number++) {
        if (number == 0)
            files->code.count = 0;
        read_line(files, symbolizer, line, jitdump_name);
    }
    free(line);
    fclose(maps);
}

void mapped_files_free(struct mapped_files *files)
{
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
