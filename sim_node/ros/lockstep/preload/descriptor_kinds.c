// Tells whether the other end of a pipe or a socket takes turns too.
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "descriptors.h"

#define BIT_IN(bits, number) (bits)[(number) / 8 % sizeof(bits)]
#define HAS_BIT(bits, number) (BIT_IN(bits, number) >> (number) % 8 & 1)
#define SET_BIT(bits, number) (BIT_IN(bits, number) |= 1 << (number) % 8)

typedef union {
  struct sockaddr any;
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
} ip_address;

static ip_address address_of(int socket, bool of_peer) {
  ip_address address = {0};
  (of_peer ? getpeername : getsockname)(socket, &address.any, &(socklen_t){sizeof address});
  return address;
}

static bool is_own_address(const ip_address *address) {
  const struct in6_addr *v6 = &address->v6.sin6_addr;
  bool is_loopback = address->any.sa_family == AF_INET
                         ? ntohl(address->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
                         : IN6_IS_ADDR_LOOPBACK(v6) || (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
  return is_loopback && HAS_BIT(table->own_ports, address->v4.sin_port);
}

static bool is_ip(const struct sockaddr *address) {
  return address->sa_family == AF_INET || address->sa_family == AF_INET6;
}

static descriptor_kind kind_of_socket(int socket) {
  ip_address own = address_of(socket, false), peer = address_of(socket, true);
  if (is_ip(&own.any)) return is_ip(&peer.any) && is_own_address(&peer) ? INSIDE : OUTSIDE;
  struct ucred other = {0};
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &other, &(socklen_t){sizeof other});
  return own.any.sa_family == AF_NETLINK ? PLAIN : find_process(other.pid) ? INSIDE : OUTSIDE;
}

bool is_own_pipe(const struct stat *about) {
  return S_ISFIFO(about->st_mode) && HAS_BIT(table->own_pipes, about->st_ino);
}

descriptor_kind kind_of(int descriptor) {
  struct stat about;
  if (fstat(descriptor, &about)) return PLAIN;
  switch (about.st_mode & S_IFMT) {
    case 0:  // an eventfd, an epoll set or the like
      return INSIDE;
    case S_IFIFO:
      return is_own_pipe(&about) ? INSIDE : OUTSIDE;
    case S_IFSOCK:
      return kind_of_socket(descriptor);
    case S_IFCHR:
      if (about.st_rdev == makedev(1, 8) || about.st_rdev == makedev(1, 9)) return CHANCE;
      // The first are /dev/null and its like. The second is the end of a terminal that `ros2 launch` reads.
      return major(about.st_rdev) == 1 ? PLAIN : about.st_rdev == makedev(5, 2) ? INSIDE : OUTSIDE;
    default:
      return PLAIN;
  }
}

EXPORT int pipe2(int ends[2], int flags) {
  ENTER;
  int result = LIBC(pipe2)(ends, flags);
  struct stat about;
  if (is_held && !result && !fstat(ends[0], &about)) SET_BIT(table->own_pipes, about.st_ino);
  return result;
}

EXPORT int pipe(int ends[2]) { return pipe2(ends, 0); }

static void note_own_port(int socket) {
  int kept = errno;
  ip_address own = address_of(socket, false);
  if (is_ip(&own.any)) SET_BIT(table->own_ports, own.v4.sin_port);
  errno = kept;
}

EXPORT int listen(int socket, int backlog) {
  ENTER;
  int result = LIBC(listen)(socket, backlog);
  if (is_held) note_own_port(socket);
  return result;
}

EXPORT int connect(int socket, __CONST_SOCKADDR_ARG address, socklen_t size) {
  int result = LIBC(connect)(socket, address, size);
  ENTER;
  if (!is_held || !is_ip(address.__sockaddr__)) return result;
  if (is_own_address((const ip_address *)address.__sockaddr__))
    note_own_port(socket);
  else
    me->has_asked_outside = true;
  return result;
}
