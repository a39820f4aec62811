#include "remote/wire.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/hash.h"
#include "folder/folder.h"

enum { BACKLOG = 64 };

/* The lock's contents name the process and the machine. Gives the address's length, or 0. */
static socklen_t find_address(const char *folder, struct sockaddr_un *address)
{
    struct text owner = {0};
    struct stat info;
    bool is_known =
        stat(path_join(folder, FOLDER_LOCK).text, &info) == 0 && folder_read_owner(folder, &owner);
    *address = (struct sockaddr_un){AF_UNIX};
    if (is_known)
        string_format(address->sun_path + 1, sizeof address->sun_path - 1, "stoker/%llx/%llx",
                      (unsigned long long)info.st_ino,
                      (unsigned long long)hash_of_string(text_string(&owner)));
    text_free(&owner);
    return is_known ? (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 +
                                  strlen(address->sun_path + 1))
                    : 0;
}

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static bool is_own_user(int fd)
{
    struct ucred peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.uid == geteuid();
}

enum status wire_listen(const char *folder, int *fd, struct error *err)
{
    struct sockaddr_un address;
    socklen_t length = find_address(folder, &address);
    if ((*fd = new_socket()) >= 0 && bind(*fd, (struct sockaddr *)&address, length) == 0 &&
        listen(*fd, BACKLOG) == 0)
        return STATUS_OK;
    error_system(err, ERR_IO, "cannot open the run's socket");
    if (*fd >= 0)
        close(*fd);
    return ERR_IO;
}

int wire_accept(int listener)
{
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0 || is_own_user(fd))
        return fd;
    close(fd);
    return -1;
}

int wire_connect(const char *folder)
{
    struct sockaddr_un address;
    socklen_t length = find_address(folder, &address);
    int fd = length ? new_socket() : -1;
    if (fd < 0 || (connect(fd, (struct sockaddr *)&address, length) == 0 && is_own_user(fd)))
        return fd;
    close(fd);
    return -1;
}

bool wire_receive(struct wire *wire)
{
    char block[65536];
    ssize_t count = recv(wire->fd, block, sizeof block, 0);
    if (count <= 0)
        return count < 0 && (errno == EAGAIN || errno == EINTR);
    text_consume(&wire->in, wire->taken);
    wire->taken = 0;
    text_append(&wire->in, block, (size_t)count);
    return !wire->in.failed;
}

bool wire_send(struct wire *wire)
{
    ssize_t count =
        wire->out.length ? send(wire->fd, wire->out.data, wire->out.length, MSG_NOSIGNAL) : 0;
    if (count < 0)
        return errno == EAGAIN || errno == EINTR;
    text_consume(&wire->out, (size_t)count);
    return !wire->out.failed;
}

char *wire_line(struct wire *wire)
{
    if (wire->taken == wire->in.length)
        return NULL;
    char *line = wire->in.data + wire->taken,
         *end = memchr(line, '\n', wire->in.length - wire->taken);
    if (!end)
        return NULL;
    *end = '\0';
    wire->taken += (size_t)(end + 1 - line);
    return line;
}

short wire_wants(const struct wire *wire)
{
    return wire->out.length > 0 ? POLLIN | POLLOUT : POLLIN;
}

void wire_close(struct wire *wire)
{
    if (wire->fd >= 0)
        close(wire->fd);
    text_free(&wire->in);
    text_free(&wire->out);
    *wire = (struct wire){-1};
}
