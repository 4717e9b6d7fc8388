/* What the library offers to walkers, as the reader provides it: the kernel answers for the target,
 * and records go to the worker's socket. */
#include "host/reader/agent.h"
#include "host/reader/mirror.h"
#include "host/reader/system.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

enum { TABLE_BYTES = 4 << 20, MAX_RECORD_BYTES = 8192 };

static struct ring_control control;
struct channel channel = {.epoch = 1, .ring.control = &control};

static long ask_about_file(const char *path, struct stat *status)
{
    struct reader_file file = {0};
    if (channel_send(&(struct record){.type = READER_FILE_QUESTION}, sizeof(struct record), path))
        SYSTEM_CALL(SYS_recvfrom, READER_SOCKET_FD, &file, sizeof file);
    *status = (struct stat){.st_size = file.size, .st_mtim = {file.modified_s, file.modified_ns}};
    return file.size ? 0 : -EPERM;
}

long kernel_call6(long number, long a, long b, long c, long d, long e, long f)
{
    uint64_t word;
    if (number == SYS_rt_sigprocmask) /* as memory_is_readable asks */
        return mirror_read(&word, b, sizeof word) ? -EINVAL : -EFAULT;
    if (number == SYS_newfstatat)
        return ask_about_file((const char *)b, (struct stat *)c);
    if (number != SYS_process_vm_readv)
        return -EPERM;
    const struct iovec *local = (const void *)b, *remote = (const void *)d;
    return c ? (long)mirror_read(local->iov_base, (uintptr_t)remote->iov_base, local->iov_len) : 0;
}

/* Walkers ask only so as not to repeat a costly search too soon, and here each is wanted. */
int64_t monotonic_ns(void)
{
    static int64_t now_ns;
    return now_ns += NS_PER_S;
}

void *runtime_map_table(size_t size)
{
    static char tables[TABLE_BYTES] __attribute__((aligned(64)));
    static size_t used;
    size = roundup(size, 64);
    return size <= sizeof tables - used ? tables + (used += size) - size : NULL;
}

uint32_t channel_new_id(enum id_kind kind)
{
    return ++control.last_id[kind];
}

static bool send_texts(const struct record *record, size_t size, const struct text *texts,
                       size_t count)
{
    char packet[MAX_RECORD_BYTES];
    size_t end = size;
    for (size_t i = 0; i < count; i++) {
        size_t length = MIN(texts[i].length, (sizeof packet - size) / count - 1);
        memcpy(packet + end, texts[i].bytes, length);
        end += length;
        packet[end++] = '\0';
    }
    memcpy(packet, record, size);
    memcpy(packet + offsetof(struct record, size), &(uint32_t){end}, sizeof record->size);
    return SYSTEM_CALL(SYS_sendto, READER_SOCKET_FD, packet, end, MSG_NOSIGNAL) > 0;
}

bool channel_send_function(uint32_t id, uint32_t kind, uint32_t start_line, const char *name,
                           size_t name_length, const char *file, size_t file_length)
{
    struct function_record record = {{.type = RECORD_FUNCTION, .id = id}, kind, start_line};
    return send_texts(&record.header, sizeof record,
                      (struct text[]){{name, name_length}, {file, file_length}}, 2);
}

bool channel_send(const struct record *record, size_t size, const char *text)
{
    return send_texts(record, size, &(struct text){text, text ? strlen(text) : 0}, text != NULL);
}

void target_send_task(struct reader_task *task)
{
    size_t size = offsetof(struct reader_task, frames) + task->frame_count * sizeof *task->frames;
    task->header = (struct record){size, RECORD_SAMPLE, .flags = SAMPLE_SUSPENDED};
    channel_send(&task->header, size, NULL);
}

void channel_note(const char *text)
{
    channel_send(&(struct record){.type = RECORD_NOTE}, sizeof(struct record), text);
}
