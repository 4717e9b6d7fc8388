#include "symbolize/client/mapped_files.h"

#include "symbolize/search.h"
#include "util/proc.h"
#include "util/text.h"

/* Takes the newest file with this inode, since an inode may be reused. */
static struct symbol_file *known_file(const struct connection *connection, uint64_t inode,
                                      const char *path)
{
    for (size_t i = connection->subjects.count; i-- > 0;) {
        struct subject *subject = connection->subjects.items[i];
        if (subject->kind == SUBJECT_BINARY && ((struct symbol_file *)subject)->inode == inode &&
            strcmp(basename(subject->label), basename(path)) == 0)
            return (struct symbol_file *)subject;
    }
    return NULL;
}

static void forget_code(struct mapped_files *files)
{
    vector_each (code, &files->code)
        symbol_file_drop_user(code->file);
    files->code.count = 0;
}

struct reading {
    struct mapped_files *files;
    const struct connection *connection;
    pid_t own_pid;
    bool has_begun;
};

/* Most runtimes call the file jit-PID.dump, and JavaScriptCore calls it jit-TID-PID-RANDOM. */
static bool is_jitdump(const char *path, pid_t own_pid)
{
    const char *name = basename(path);
    if (!starts_with(name, "jit-"))
        return false;
    char usual[32], infix[32];
    snprintf(usual, sizeof usual, "jit-%d.dump", own_pid);
    snprintf(infix, sizeof infix, "-%d-", own_pid);
    return strcmp(name, usual) == 0 || strstr(name, infix);
}

static void add_mapping(void *data, const struct mapping *mapping)
{
    struct reading *reading = data;
    struct mapped_files *files = reading->files;
    if (!reading->has_begun) /* a process that has ended keeps its last list */
        forget_code(files);
    reading->has_begun = true;
    if (mapping->path[0] != '/')
        return;
    if (!files->jitdump_path && is_jitdump(mapping->path, reading->own_pid))
        files->jitdump_path = xstrdup(mapping->path);
    struct mapped_code code = {
        .start = mapping->start, .end = mapping->end, .file_offset = mapping->offset};
    if (mapping->is_executable &&
        (code.file = known_file(reading->connection, mapping->inode, mapping->path))) {
        code.file->users++;
        vector_push(&files->code, code);
    }
}

void mapped_files_read(struct mapped_files *files, const struct jit_subject *process)
{
    const struct jit_source *source = &process->source;
    struct reading reading = {files, process->subject.connection, source->own_pid, false};
    proc_each_mapping(source->pid, add_mapping, &reading);
}

void mapped_files_free(struct mapped_files *files)
{
    forget_code(files);
    vector_free(&files->code);
    free(files->jitdump_path);
}

struct symbol_file *mapped_files_find(struct mapped_files *files, uint64_t address,
                                      uint64_t *elf_address)
{
    size_t count = COUNT_UP_TO(&files->code, start, address);
    struct mapped_code *code = count ? &files->code.items[count - 1] : NULL;
    if (!code || address >= code->end)
        return NULL;
    if (!code->has_bias) {
        uint64_t offset = code->file_offset + address - code->start;
        if (!symbol_file_address_of_offset(code->file, offset, elf_address))
            return NULL;
        code->has_bias = true;
        code->bias = address - *elf_address;
    }
    *elf_address = address - code->bias;
    return code->file;
}
