#include "symbolize/protocol.h"

#include "common/macros.h"
#include "util/table.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(MAX_ROUND_FDS * sizeof(int))];
};

ssize_t protocol_send(int socket_fd, const void *bytes, size_t size, const struct fd_list *fds)
{
    union control control = {.bytes = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)bytes, size}, .msg_iovlen = 1};
    if (fds && fds->count) {
        size_t fd_bytes = fds->count * sizeof(int);
        control.header.cmsg_len = CMSG_LEN(fd_bytes);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), fds->items, fd_bytes);
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(fd_bytes);
    }
    return sendmsg(socket_fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool protocol_receive(int socket_fd, void *bytes, size_t size, struct fd_list *fds)
{
    if (fds)
        fds->count = 0;
    for (size_t done = 0; done < size;) {
        union control control;
        struct msghdr message = {.msg_iov = &(struct iovec){(char *)bytes + done, size - done},
                                 .msg_iovlen = 1,
                                 .msg_control = &control,
                                 .msg_controllen = sizeof control};
        ssize_t count = recvmsg(socket_fd, &message, 0);
        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0)
            return false;
        done += count;
        if (fds && CMSG_FIRSTHDR(&message) && control.header.cmsg_type == SCM_RIGHTS) {
            fds->count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
            memcpy(fds->items, CMSG_DATA(&control.header), fds->count * sizeof(int));
        }
    }
    return true;
}

struct file_identity file_identity_of(int fd)
{
    uint8_t head[1024]; /* holds the segments' sizes and the build ID: any other build differs */
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return (struct file_identity){0};
    ssize_t size = pread(fd, head, sizeof head, 0);
    return (struct file_identity){status.st_size, hash_bytes(head, MAX(size, 0))};
}
