#include "wire/session_key.h"

#include "common/macros.h"
#include "wire/host_calls.h"

#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

static const char digits[] = "0123456789abcdef";

/* Not printf: this also runs in the child of a fork. */
void format_hex(char *text, const void *bytes, size_t size)
{
    for (const uint8_t *byte = bytes; size-- > 0; byte++) {
        *text++ = digits[*byte >> 4];
        *text++ = digits[*byte & 15];
    }
    *text = '\0';
}

void session_key_format(const struct session_key *key, char text[SESSION_KEY_TEXT_BYTES])
{
    format_hex(text, key, sizeof *key);
}

bool session_key_parse(struct session_key *key, const char *text)
{
    if (strspn(text, digits) != 2 * sizeof *key)
        return false;
    for (uint8_t *byte = (uint8_t *)key; byte < (uint8_t *)(key + 1); byte++, text += 2)
        *byte = (strchr(digits, text[0]) - digits) << 4 | (strchr(digits, text[1]) - digits);
    return *text == '\0';
}

socklen_t session_key_address(const struct session_key *key, struct sockaddr_un *address)
{
    /* The leading NUL makes it abstract: no file to find after a chroot, or to clean up. */
    *address = (struct sockaddr_un){.sun_family = AF_UNIX, .sun_path = "\0wick-"};
    format_hex(address->sun_path + 6, &key->name, sizeof key->name);
    return offsetof(struct sockaddr_un, sun_path) + 6 + 2 * sizeof key->name;
}

/* A caller's descriptors are in flight until it is heard, and the kernel counts those of all the
 * user's processes against each sender's limit. A stopped worker may use up an eighth. */
static int longest_queue(void)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    return (int)MAX(MIN(files.rlim_cur, 1024) / 8 / HELLO_FD_COUNT, 1);
}

int session_key_listen(struct session_key *key, struct error *error)
{
    struct own_status status = own_status_read();
    key->filter_count = seccomp_filter_count(status);
    key->forbidden_calls = key->filter_count ? probe_forbidden_calls() : 0;
    if (key->forbidden_calls & 1 << HOST_CALL_SOCKET)
        return fail(error, "a seccomp filter forbids local sockets");

    size_t random_bytes = offsetof(struct session_key, worker_uid);
    if (getrandom(key, random_bytes, 0) != (ssize_t)random_bytes)
        return fail(error, "cannot get random bytes: %m");
    key->worker_uid = geteuid();
    key->worker_pid = getpid();
    key->outer_tracer_pid = status.tracer_pid;

    struct sockaddr_un address;
    socklen_t length = session_key_address(key, &address);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && bind(fd, (struct sockaddr *)&address, length) == 0 &&
        listen(fd, longest_queue()) == 0)
        return fd;
    fail(error, "cannot listen on a local socket: %m");
    if (fd >= 0)
        close(fd);
    return -1;
}
