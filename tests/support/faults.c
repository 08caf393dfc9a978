// A library to preload, which makes the disk fail under the folder $FAULT_FOLDER.
//
// Every write, sync, rename and deletion there is counted. At number $FAULT_AT, $FAULT_KIND happens:
//   error  that one call fails
//   power  each file loses what was added to it since its last sync, and the process ends
//   full   that call and all later writes fail for want of room, until the file $FAULT_MARK is deleted
// $FAULT_MARK is made when it happens.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define MAX_UNSYNCED 512

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long calls;
static struct { ino_t inode; int descriptor; off_t synced; } unsynced[MAX_UNSYNCED];

static int is_watched(int descriptor, struct stat *file) {
    char link[32], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, getenv("FAULT_FOLDER")) == path && fstat(descriptor, file) == 0;
}

// Whether this call is to fail.
static int strikes(int writes) {
    const char *kind = getenv("FAULT_KIND"), *mark = getenv("FAULT_MARK");
    pthread_mutex_lock(&lock);
    int now = ++calls == atol(getenv("FAULT_AT"));
    if (now) close(open(mark, O_CREAT | O_WRONLY, 0600));
    if (now && strcmp(kind, "power") == 0) {
        for (int i = 0; i < MAX_UNSYNCED; i++)
            if (unsynced[i].inode && ftruncate(unsynced[i].descriptor, unsynced[i].synced) != 0) abort();
        _exit(99);
    }
    pthread_mutex_unlock(&lock);
    int full = strcmp(kind, "full") == 0;
    if (!now && !(full && writes && access(mark, F_OK) == 0)) return 0;
    errno = full ? ENOSPC : EIO;
    return 1;
}

// Notes that a file has, or no longer has, bytes that a power cut would take.
static void track(int descriptor, struct stat *file, int synced) {
    pthread_mutex_lock(&lock);
    int known = -1, vacant = -1;
    for (int i = 0; i < MAX_UNSYNCED; i++) {
        if (unsynced[i].inode == file->st_ino) known = i;
        if (!unsynced[i].inode) vacant = i;
    }
    if (synced && known >= 0) {
        close(unsynced[known].descriptor);
        unsynced[known].inode = 0;
    } else if (!synced && known < 0 && vacant >= 0) {
        unsynced[vacant].inode = file->st_ino;
        unsynced[vacant].descriptor = dup(descriptor);
        unsynced[vacant].synced = file->st_size;
    }
    pthread_mutex_unlock(&lock);
}

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

#define WRITING(name, parameters, arguments)                       \
    ssize_t name parameters {                                      \
        struct stat file;                                          \
        if (is_watched(descriptor, &file)) {                       \
            if (strikes(1)) return -1;                             \
            track(descriptor, &file, 0);                           \
        }                                                          \
        return REAL(name) arguments;                               \
    }

#define SYNCING(name)                                              \
    int name(int descriptor) {                                     \
        struct stat file;                                          \
        if (!is_watched(descriptor, &file)) return REAL(name)(descriptor); \
        if (strikes(0)) return -1;                                 \
        track(descriptor, &file, 1);                               \
        return 0;                                                  \
    }

#define RENAMING(name, parameters, arguments)                      \
    int name parameters {                                          \
        return strstr(to, getenv("FAULT_FOLDER")) && strikes(0) ? -1 : REAL(name) arguments; \
    }

WRITING(write, (int descriptor, const void *bytes, size_t count), (descriptor, bytes, count))
WRITING(writev, (int descriptor, const struct iovec *parts, int count), (descriptor, parts, count))
WRITING(pwrite, (int descriptor, const void *bytes, size_t count, off_t at), (descriptor, bytes, count, at))
WRITING(pwrite64, (int descriptor, const void *bytes, size_t count, off64_t at), (descriptor, bytes, count, at))
WRITING(copy_file_range, (int from, off64_t *a, int descriptor, off64_t *b, size_t count, unsigned flags), (from, a, descriptor, b, count, flags))
SYNCING(fsync)
SYNCING(fdatasync)
RENAMING(rename, (const char *from, const char *to), (from, to))
RENAMING(unlink, (const char *to), (to))
RENAMING(renameat, (int a, const char *from, int b, const char *to), (a, from, b, to))
