// Makes Linux look like macOS to a process that preloads this. It takes away what macOS lacks, and
// offers the calls that macOS has instead, with the types of src/platform/macos/stand_in.rs.
// Other programs that inherit LD_PRELOAD, such as shells and tmux, are left as they are.

#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ({ static __typeof__(&name) real; real ? real : (real = dlsym(RTLD_NEXT, #name)); })
#define FAIL(error, result) do { errno = error; return result; } while (0)

const int panewise_macos_stand_in = 1;

static bool is_limited(void) { return strncmp(program_invocation_short_name, "panewise", 8) == 0; }

// There is no /proc. A program can still find its own file.

static bool is_hidden(const char *path) {
  return is_limited() && path && strncmp(path, "/proc", 5) == 0 && (path[5] == '/' || path[5] == 0) &&
         strcmp(path, "/proc/self/exe") != 0;
}

int open64(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  int mode = va_arg(rest, int);
  va_end(rest);
  if (is_hidden(path)) FAIL(ENOENT, -1);
  return REAL(open64)(path, flags, mode);
}

DIR *opendir(const char *path) {
  if (is_hidden(path)) FAIL(ENOENT, NULL);
  return REAL(opendir)(path);
}

ssize_t readlink(const char *path, char *buffer, size_t size) {
  if (is_hidden(path)) FAIL(ENOENT, -1);
  return REAL(readlink)(path, buffer, size);
}

int statx(int folder, const char *path, int flags, unsigned mask, struct statx *found) {
  if (is_hidden(path)) FAIL(ENOENT, -1);
  return REAL(statx)(folder, path, flags, mask, found);
}

// Once a peer has closed, its pid cannot be asked and no option can be set. Its user is still known.

static bool has_peer_closed(int socket) {
  struct pollfd asked = {.fd = socket, .events = POLLRDHUP};
  return is_limited() && poll(&asked, 1, 0) == 1 && asked.revents & POLLHUP && asked.revents & POLLRDHUP;
}

int getsockopt(int socket, int level, int name, void *value, socklen_t *size) {
  if (level == SOL_SOCKET && name == SO_PEERCRED && has_peer_closed(socket)) FAIL(ENOTCONN, -1);
  return REAL(getsockopt)(socket, level, name, value, size);
}

int setsockopt(int socket, int level, int name, const void *value, socklen_t size) {
  if (has_peer_closed(socket)) FAIL(EINVAL, -1);
  return REAL(setsockopt)(socket, level, name, value, size);
}

int getpeereid(int socket, uid_t *user, gid_t *group) {
  struct ucred peer;
  if (REAL(getsockopt)(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer})) return -1;
  *user = peer.uid;
  *group = peer.gid;
  return 0;
}

// A socket buffers 8,192 bytes, unless its owner has asked for another size.

static int buffer_size(int socket) {
  int bytes = -1;
  REAL(getsockopt)(socket, SOL_SOCKET, SO_SNDBUF, &bytes, &(socklen_t){sizeof bytes});
  return bytes;
}

static void shrink_buffer(int descriptor) {
  int bytes = is_limited() ? buffer_size(descriptor) : -1;
  if (bytes < 0) return;
  int fresh = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  // Linux doubles the size that it is given.
  if (bytes == buffer_size(fresh)) REAL(setsockopt)(descriptor, SOL_SOCKET, SO_SNDBUF, &(int){4096}, sizeof(int));
  close(fresh);
}

ssize_t send(int socket, const void *bytes, size_t size, int flags) {
  shrink_buffer(socket);
  return REAL(send)(socket, bytes, size, flags);
}

ssize_t write(int descriptor, const void *bytes, size_t size) {
  shrink_buffer(descriptor);
  return REAL(write)(descriptor, bytes, size);
}

// A write raises its event only when the file is closed.

static _Atomic bool is_event_queue[4096];

static bool is_tracked(int descriptor) { return descriptor >= 0 && descriptor < 4096; }

int inotify_add_watch(int queue, const char *path, uint32_t mask) {
  if (is_limited() && is_tracked(queue) && mask & IN_MODIFY) {
    is_event_queue[queue] = true;
    mask = (mask & ~IN_MODIFY) | IN_CLOSE_WRITE;
  }
  return REAL(inotify_add_watch)(queue, path, mask);
}

ssize_t read(int descriptor, void *buffer, size_t size) {
  ssize_t length = REAL(read)(descriptor, buffer, size);
  if (!is_tracked(descriptor) || !is_event_queue[descriptor]) return length;
  for (ssize_t at = 0; at < length;) {
    struct inotify_event *event = (void *)((char *)buffer + at);
    if (event->mask & IN_CLOSE_WRITE) event->mask ^= IN_CLOSE_WRITE | IN_MODIFY;
    at += sizeof *event + event->len;
  }
  return length;
}

int close(int descriptor) {
  if (is_tracked(descriptor)) is_event_queue[descriptor] = false;
  return REAL(close)(descriptor);
}

// libproc and sysctl, answered from the real /proc.

enum { PROC_PIDLISTFDS = 1, PROC_PIDTBSDINFO = 3, PROC_PIDVNODEPATHINFO = 9 };
enum { SRUN = 2, SSTOP = 4, PROX_FDTYPE_VNODE = 1, PROX_FDTYPE_SOCKET = 2, FREAD = 1, FWRITE = 2 };
enum { MAXPATHLEN = 1024, MOST_LISTED = 1 << 14, ARG_MAX = 1 << 16 };

struct proc_bsdinfo { uint32_t status, parent; char name[16]; uint32_t terminal, foreground; uint64_t started; };
struct proc_fdinfo { int32_t number; uint32_t kind; };
struct open_file_info { uint32_t flags, unread[5]; char path[MAXPATHLEN]; };

static const char *of_process(int pid, const char *name) {
  static _Thread_local char path[64];
  snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
  return path;
}

static const char *of_descriptor(int pid, int number) {
  char name[24];
  snprintf(name, sizeof name, "fd/%d", number);
  return of_process(pid, name);
}

static int read_file(const char *path, char *buffer, size_t size) {
  int file = REAL(open64)(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return -1;
  int length = REAL(read)(file, buffer, size);
  close(file);
  return length;
}

static int read_link(const char *path, char *buffer, size_t size) {
  int length = REAL(readlink)(path, buffer, size - 1);
  if (length < 0) return 0;
  buffer[length] = 0;
  return length;
}

static int numbers_in(const char *path, int *numbers, int most) {
  DIR *folder = REAL(opendir)(path);
  if (!folder) return 0;
  int count = 0;
  for (struct dirent *entry; count < most && (entry = readdir(folder));)
    count += sscanf(entry->d_name, "%d", &numbers[count]) == 1;
  closedir(folder);
  return count;
}

// The tests count from the same made-up boot, which no step of the clock can move.
static const uint64_t BOOTED_AT = 1780000000;

static int describe(int pid, struct proc_bsdinfo *info) {
  char stat[2048] = {0}, state;
  unsigned long long ticks;
  if (read_file(of_process(pid, "stat"), stat, sizeof stat - 1) <= 0) return 0;
  char *name = strchr(stat, '(') + 1, *after_name = strrchr(stat, ')');
  sscanf(after_name, ") %c %u %*s %*s %u %u %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %llu",
         &state, &info->parent, &info->terminal, &info->foreground, &ticks);
  if (state == 'Z' || state == 'X') return 0;
  snprintf(info->name, sizeof info->name, "%.*s", (int)(after_name - name), name);
  info->status = state == 'T' || state == 't' ? SSTOP : SRUN;
  // A real agent is still Linux's, and registers its start in ticks.
  info->started = getenv("WITH_REAL_AGENTS") ? ticks : BOOTED_AT + ticks / 100;
  if (info->terminal == 0) info->terminal = UINT32_MAX;
  return sizeof *info;
}

static int list_descriptors(int pid, struct proc_fdinfo *listed, int most) {
  int numbers[MOST_LISTED];
  int count = numbers_in(of_process(pid, "fd"), numbers, listed && most < MOST_LISTED ? most : MOST_LISTED);
  if (!listed) return (count + 20) * sizeof *listed;
  for (int index = 0; index < count; index++) {
    char start[2] = {0};
    read_link(of_descriptor(pid, numbers[index]), start, sizeof start);
    listed[index] = (struct proc_fdinfo){numbers[index], *start == '/' ? PROX_FDTYPE_VNODE : PROX_FDTYPE_SOCKET};
  }
  return count * sizeof *listed;
}

int proc_pidinfo(int pid, int flavor, uint64_t argument, void *buffer, int size) {
  (void)argument;
  if (flavor == PROC_PIDLISTFDS) return list_descriptors(pid, buffer, size / sizeof(struct proc_fdinfo));
  if (flavor == PROC_PIDTBSDINFO && size == sizeof(struct proc_bsdinfo)) return describe(pid, buffer);
  if (flavor == PROC_PIDVNODEPATHINFO && read_link(of_process(pid, "cwd"), buffer, size)) return MAXPATHLEN;
  return 0;
}

int proc_pidfdinfo(int pid, int number, int flavor, struct open_file_info *info, int size) {
  struct stat link;
  if (flavor != 2 || size != sizeof *info || lstat(of_descriptor(pid, number), &link)) return 0;
  info->flags = (link.st_mode & S_IRUSR ? FREAD : 0) | (link.st_mode & S_IWUSR ? FWRITE : 0);
  return read_link(of_descriptor(pid, number), info->path, sizeof info->path) ? size : 0;
}

int proc_pidpath(int pid, char *buffer, uint32_t size) { return read_link(of_process(pid, "exe"), buffer, size); }

int proc_listpids(uint32_t kind, uint32_t user, int *pids, int size) {
  (void)kind, (void)user;
  return (pids ? numbers_in("/proc", pids, size / sizeof *pids) : MOST_LISTED) * sizeof *pids;
}

int sysctl(int *name, unsigned parts, char *buffer, size_t *size, void *new, size_t new_size) {
  (void)parts, (void)new, (void)new_size;
  char area[sizeof(int) + MAXPATHLEN + 8 + 2 * ARG_MAX];
  char *end = area + sizeof(int);
  end += read_link(of_process(name[2], "exe"), end, MAXPATHLEN);
  end = (char *)memset(end, 0, 4) + 4;
  int length = read_file(of_process(name[2], "cmdline"), end, ARG_MAX), count = 0;
  if (length <= 0) FAIL(EINVAL, -1);
  for (; length > 0; length--) count += *end++ == 0;
  memcpy(area, &count, sizeof count);
  length = read_file(of_process(name[2], "environ"), end, ARG_MAX);
  size_t needed = end + (length > 0 ? length : 0) - area;
  if (buffer && *size < needed) FAIL(ENOMEM, -1);
  if (buffer) memcpy(buffer, area, needed);
  *size = needed;
  return 0;
}
