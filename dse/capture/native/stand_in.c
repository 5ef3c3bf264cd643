// The part of the stand-in runtime that lives in the user's program. It hands each call to `dse capture`, and does what
// that asks in the program's memory until the answer comes. dse/capture/caller.py is the other end.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cuda_runtime_api.h>

enum { RETURN, READ, WRITE, GATHER, COPY, HASH, LENGTH, CALL, PRINT };

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static int line = -1;
static pid_t owner;
static __thread cudaError_t last_error;
static __thread struct { dim3 grid, block; size_t shared; cudaStream_t stream; } pushed[16];
static __thread int depth;

static void leave(const char* why) {
    fflush(NULL);
    fputs(why, stderr);
    _exit(1);
}

static void put(const void* from, size_t size) {
    for (ssize_t done; size; from = (const char*)from + done, size -= done)
        if ((done = send(line, from, size, MSG_NOSIGNAL | MSG_WAITALL)) < 0 && (done = 0, errno != EINTR))
            leave(errno == EFAULT ? "A CUDA call was given a host address that is not the program's.\n" : "");
}

static void get(void* to, size_t size) {
    for (ssize_t done; size; to = (char*)to + done, size -= done)
        if ((done = recv(line, to, size, MSG_WAITALL)) <= 0 && (!done || (done = 0, errno != EINTR))) leave("");
}

static void attach(void) {
    const char *path = getenv("DSE_CAPTURE_SOCKET"), *memory = getenv("DSE_CAPTURE_MEMORY");
    if (!path || !memory) leave("This program was built under `dse capture`. Build it again to run it on a GPU.\n");
    struct sockaddr_un address = {AF_UNIX};
    strncpy(address.sun_path, path, sizeof address.sun_path - 1);
    line = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(line, (struct sockaddr*)&address, sizeof address)) leave("`dse capture` does not answer.\n");
    int file = open(memory, O_RDWR | O_CLOEXEC), flags = MAP_SHARED | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    if (!owner && mmap((void*)DEVICE_BASE, DEVICE_BYTES, PROT_READ | PROT_WRITE, flags, file, 0) != (void*)DEVICE_BASE)
        leave("The program has no room for the device's memory in its address space.\n");
    close(file);
    owner = getpid();
}

static uint64_t hash(const char* from, size_t size) {
    uint64_t lanes[4] = {1, 2, 3, 4}, words[4], whole = size;
    for (size_t at = 0; at < size; at += 32) {
        if (size - at >= 32) memcpy(words, from + at, 32);
        else memcpy(memset(words, 0, 32), from + at, size - at);
        for (int k = 0; k < 4; k++) lanes[k] = (lanes[k] ^ words[k]) * 0x9E3779B97F4A7C15, lanes[k] ^= lanes[k] >> 29;
    }
    for (int k = 0; k < 4; k++) whole = (whole ^ lanes[k]) * 0xBF58476D1CE4E5B9, whole ^= whole >> 31;
    return whole;
}

static void obey(const uint64_t* word) {
    char *first = (char*)word[1], *scratch = NULL;
    uint64_t size = word[2], answer = 0;
    switch (word[0]) {
        case READ: put(first, size); return;
        case WRITE: get(first, size); return;
        case PRINT: get(scratch = malloc(size), size), fwrite(scratch, 1, size, stdout), free(scratch); return;
        case GATHER: {  // `size` things, by an array of their addresses; where each goes in a whole of word[3] bytes
            uint64_t places[size][2];
            get(places, sizeof places), scratch = calloc(1, word[3]);
            for (uint64_t k = 0; k < size; k++) memcpy(scratch + places[k][0], ((void**)first)[k], places[k][1]);
            put(scratch, word[3]), free(scratch);
            return;
        }
        case COPY:
            for (uint64_t row = 0; row < word[6]; row++)
                memmove(first + row * word[2], (char*)word[3] + row * word[4], word[5]);
            break;
        case HASH: answer = hash(first, size); break;
        case LENGTH: answer = strlen(first); break;
        case CALL: ((void (*)(uint64_t, uint64_t, uint64_t))first)(word[2], word[3], word[4]); break;
    }
    put(&answer, 8);
}

// The answer is the result, an error to remember, and a value for results that are structs.
void dse_forward(int function, const void* arguments, uint32_t size, void* result, size_t result_size) {
    uint32_t message[2 + 128] = {function, size};
    uint64_t word[7];
    int before = errno;
    pthread_mutex_lock(&turn);
    if (owner != getpid()) attach();
    memcpy(message + 2, arguments, size), put(message, 8 + size);
    while (get(word, sizeof word), word[0] != RETURN) obey(word);
    pthread_mutex_unlock(&turn);
    last_error = word[1] ? word[1] : last_error, errno = before;
    memcpy(result, word + 2, result_size);
}

cudaError_t cudaPeekAtLastError(void) { return last_error; }

cudaError_t cudaGetLastError(void) {
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
    pushed[depth++ % 16] = (__typeof__(pushed[0])){grid, block, shared, stream};
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, cudaStream_t* stream) {
    __typeof__(pushed[0]) top = pushed[--depth % 16];
    *grid = top.grid, *block = top.block, *shared = top.shared, *stream = top.stream;
    return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPoint(const char* name, void** out, unsigned long long flags, enum cudaDriverEntryPointQueryResult* how) {
    *out = dlsym(RTLD_DEFAULT, name);
    if (how) *how = *out ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
    return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** out, unsigned version, unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult* how) {
    return cudaGetDriverEntryPoint(name, out, flags, how);
}

// A kernel's handle is the address of its host function.
cudaError_t __cudaGetKernel(const void** kernel, const void* function) { return *kernel = function, cudaSuccess; }
void __cudaRegisterFatBinaryEnd(void** module) {}
void __cudaUnregisterFatBinary(void** module) {}
char __cudaInitModule(void** module) { return 1; }
