#include "dump/wording.h"

#include "profile/names.h"
#include "util/text.h"

void put_printable(FILE *out, const char *text)
{
    char *printable = text_printable(text);
    fputs(printable, out);
    free(printable);
}

void put_process(FILE *out, const struct dump *dump, pid_t pid)
{
    char name[THREAD_NAME_BYTES] = "process";
    const struct dumped_process *process = dump_process(dump, pid);
    if (!process)
        proc_read_name(pid, pid, name, sizeof name);
    put_printable(out, process ? process->program : name);
    fprintf(out, " (%d)", pid);
}

void put_thread(FILE *out, const struct dump *dump, const struct dumped_thread *thread)
{
    const struct profile *profile = dump->profile;
    const char *name =
        profile_string(profile, profile_origin(profile, thread->origin)->thread_name);
    fprintf(out, "%d", thread->tid);
    if (*name && strcmp(name, dump->processes.items[thread->process].program) != 0) {
        fputs(" \"", out);
        put_printable(out, name);
        fputc('"', out);
    }
}

void put_frame(FILE *out, const struct profile *profile, frame_id id)
{
    const struct frame *frame = profile_frame(profile, id);
    const struct function *function = profile_function(profile, frame->function);
    const char *library =
        lbasename(profile_string(profile, profile_module(profile, function->module)->path));
    char *name = name_of_frame(profile, NULL, id, true);
    fputs(name, out);
    if (!frame->line && *library && !strstr(name, library)) {
        fputs(" (", out);
        put_printable(out, library);
        fputc(')', out);
    }
    free(name);
}

void put_stack(FILE *out, const struct profile *profile, stack_id stack)
{
    for (; stack; stack = profile_stack(profile, stack)->caller) {
        fputs("    ", out);
        put_frame(out, profile, profile_stack(profile, stack)->frame);
        fputs(profile_leaf_frame(profile, stack)->flags & FRAME_SUSPENDED ? SUSPENDED_MARK "\n"
                                                                          : "\n",
              out);
    }
}
