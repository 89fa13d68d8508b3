/* The shared record, and this process's tools for keeping it. */
#include "tracer.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

struct record *record;

bool open_record(void) {
    const char *path = getenv("GPUHOST_OPENCL_RECORD");
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0) return false;
    bool whole = lseek(file, 0, SEEK_END) == sizeof *record;
    record = whole ? mmap(NULL, sizeof *record, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
    close(file);
    return record != MAP_FAILED && record->size == sizeof *record;
}

uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

uint64_t thread_id(void) { return (uint64_t)syscall(SYS_gettid); }

/* FNV-1a. */
uint64_t hash(const void *data, size_t size, uint64_t seed) {
    uint64_t value = 0xcbf29ce484222325 + (seed << 32);
    for (const unsigned char *byte = data; size--; byte++) value = (value ^ *byte) * 0x100000001b3;
    return value;
}

static atomic_flag locked = ATOMIC_FLAG_INIT;

void lock(void) {
    while (atomic_flag_test_and_set_explicit(&locked, memory_order_acquire)) sched_yield();
}

void unlock(void) { atomic_flag_clear_explicit(&locked, memory_order_release); }

static size_t scatter(uint64_t key) { return key * 0x9e3779b97f4a7c15 >> 40; }

unsigned find_row(void *table, size_t rows, size_t row_size, uint64_t key, bool *fresh) {
    enum { PATIENCE = 128 };
    key |= (uint64_t)1 << 63;
    for (size_t step = 0; step < PATIENCE; step++) {
        unsigned row = 1 + (scatter(key) + step) % (rows - 1);
        counter *holder = (counter *)((char *)table + row * row_size);
        uint64_t found = *holder;
        *fresh = !found && atomic_compare_exchange_strong(holder, &found, key);
        if (*fresh || found == key) return row;
    }
    blind(TABLE_FULL);
    return NO_ROW;
}

/* A handle and its value share one word, so that a memo needs no lock. */
enum { VALUE_BITS = 12, VALUE_MASK = (1 << VALUE_BITS) - 1 };
_Static_assert((int)KERNELS <= (int)VALUE_MASK, "a kernel's row must fit a memo");

static _Atomic uint64_t *place(memo words, cl_object handle) {
    return &words[scatter((uintptr_t)handle) % (sizeof(memo) / sizeof *words)];
}

unsigned recall(memo words, cl_object handle) {
    uint64_t word = *place(words, handle);
    return (word & ~(uint64_t)VALUE_MASK) == (uintptr_t)handle << VALUE_BITS ? word & VALUE_MASK : 0;
}

void remember(memo words, cl_object handle, unsigned value) {
    *place(words, handle) = (uintptr_t)handle << VALUE_BITS | value;
}

void forget(memo words, cl_object handle) {
    if (recall(words, handle)) *place(words, handle) = 0;
}
