// Loaded into every process of the command, so that a build which names an installed nvcc by its path gets ours.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <spawn.h>
#include <string.h>
#include <unistd.h>

static const char* ours(const char* path) {
    size_t size = strlen(path);
    return size > 4 && !strcmp(path + size - 5, "/nvcc") ? TOOLKIT "/bin/nvcc" : path;
}

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
typedef char* const Words[];
typedef const posix_spawn_file_actions_t* Actions;

int execv(const char* path, Words words) { return NEXT(execv)(ours(path), words); }
int execvp(const char* path, Words words) { return NEXT(execvp)(ours(path), words); }
int execve(const char* path, Words words, Words environment) { return NEXT(execve)(ours(path), words, environment); }

int posix_spawn(pid_t* id, const char* path, Actions actions, const posix_spawnattr_t* how, Words words, Words environment) {
    return NEXT(posix_spawn)(id, ours(path), actions, how, words, environment);
}

int posix_spawnp(pid_t* id, const char* path, Actions actions, const posix_spawnattr_t* how, Words words, Words environment) {
    return NEXT(posix_spawnp)(id, ours(path), actions, how, words, environment);
}
