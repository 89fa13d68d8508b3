/*
 * The tracer: a library for LD_AUDIT that records what a process does with OpenCL, CUDA and video drivers.
 *
 * Every loader finds a runtime's entry point with dlsym, which the dynamic linker lets an auditor answer. From there
 * the tracer reaches the runtime's dispatch table, and puts its hooks in it. So it does not matter which loader a
 * program has, or how it came by it.
 *
 * It lives in a foreign process, beside a C library that is not its own. So it allocates nothing, has no thread-local
 * data, writes to no stream, and never holds its lock while it calls a runtime.
 *
 * No two files need each other, even by way of others, and a test holds that.
 */
#pragma once
#define _GNU_SOURCE
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "opencl.h"
#include "record.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define STARTS_WITH(text, prefix) (!strncmp(text, prefix, sizeof prefix - 1))

/* record.c: the shared record, and this process's tools for keeping it. */

extern struct record *record;
bool open_record(void);
static inline bool wanted(enum option option) { return record->options & option; }
static inline void blind(enum blind_spot spot) { record->blind_spots |= spot; }
uint64_t now(void);
uint64_t thread_id(void);
uint64_t hash(const void *data, size_t size, uint64_t seed);
void lock(void);
void unlock(void);

/* The row of a table that has this key. Whoever finds it `fresh` fills it in. */
unsigned find_row(void *table, size_t rows, size_t row_size, uint64_t key, bool *fresh);
#define FIND_ROW(table, key, fresh) find_row(table, LENGTH(table), sizeof *(table), key, fresh)

/* A small number for each handle. It may forget, and then answers 0. */
typedef _Atomic uint64_t memo[4096];
unsigned recall(memo memo, cl_object handle);
void remember(memo memo, cl_object handle, unsigned value);
void forget(memo memo, cl_object handle);

/* libraries.c: what the process has loaded. */

const char *path_of(uintptr_t library);
void note_loaded(const char *path);
void *exported(uintptr_t library, const char *name);

/* tables.c: each runtime, and its own functions. */

struct runtime {
    uintptr_t library; /* The dynamic linker's name for it, while it is loaded. */
    char path[sizeof((struct device_identity){0}.library)];
    void *(*lookup)(const char *);
    clGetPlatformIDs_fn *platforms;
    clGetExtensionFunctionAddressForPlatform_fn *icd2_lookup;
    void **_Atomic table;
    void *original[SLOTS];
    void *sharing[3];
};

enum { RUNTIMES = 32 };
extern struct runtime runtimes[RUNTIMES];
extern void *_Atomic launch_hook; /* A hooked table is known by it. */

struct runtime *add_runtime(uintptr_t library, const char *path); /* With the lock held. */
struct runtime *runtime_in(uintptr_t library, const char *path);
bool is_hooked(void **table);
void library_closed(uintptr_t library);
struct runtime *runtime_of(cl_object object);
void **original_table(cl_object object);
void expect_hooked(cl_object object);

/* A runtime's own function, and a call of it on one of its objects. */
#define ORIGINAL(runtime, name) ((name##_fn *)(runtime)->original[name##_slot])
#define CALL(name, object, ...) ((name##_fn *)original_table(object)[name##_slot])(object, ##__VA_ARGS__)
#define ASK(name, object, what, answer) (CALL(name, object, what, sizeof(answer), &(answer), NULL) == CL_SUCCESS)

/* runtimes.c: getting between the loader and the runtimes, with the hooks of the files below. */

struct hook {
    const char *name;
    unsigned slot;
    void *function;
};
/* The conditional makes the compiler check the hook's type. */
#define HOOK(name, function) {#name, name##_slot, 1 ? function : (name##_fn *)0}
extern const struct hook device_hooks[], decoy_hooks[], kernel_hooks[], transfer_hooks[], memory_hooks[], svm_hooks[];

void *wrap_entry_point(uintptr_t library, const char *path, const char *name, void *address);

/* device_times.c: how long each command took on the device. */

void await_device_time(cl_object event, bool is_ours, struct device_time *total, struct span *span);
void collect_device_times(void);

/* devices.c and decoy.c: which devices were asked for, and which were chosen. */

unsigned identified_device(const struct device_identity *is);
unsigned device_row(cl_object device);
unsigned queue_device(cl_object queue);
unsigned context_device(cl_object context);
cl_int list_devices(struct runtime *, cl_object platform, cl_bits type, cl_uint room, cl_object *out, cl_uint *count);
cl_object context_of_type(struct runtime *, const void *properties, cl_bits type, void *notify, void *data, cl_int *);
cl_int decoy_platform_info(struct runtime *, cl_object platform, QUERY);

/* kernels.c: the row of a kernel, in any API. */

#define UNNAMED "(unnamed)"
unsigned named_kernel(const char *name, unsigned device);

/* samples.c: telling whether two transfers carry the same data. */

struct host_memory {
    const char *address; /* NULL where the program names none. */
    size_t row, rows, slices, row_pitch, slice_pitch;
};
struct sample {
    uint64_t hash;
    bool taken, flat;
};
struct host_memory linear(const void *address, size_t bytes);
struct host_memory pitched(const void *address, size_t unit, cl_vector region, size_t row_pitch, size_t slice_pitch);
static inline size_t bytes_in(const struct host_memory *memory) { return memory->row * memory->rows * memory->slices; }
struct sample take_sample(const struct host_memory *memory);
uint64_t hash_of_all(const struct host_memory *memory);

/* commands.c: one launch or transfer, from before the runtime's call to after it. */

struct command {
    enum activity activity;
    cl_object queue; /* NULL for memory that is filled as it is created. */
    bool blocking;
    struct host_memory memory;
    unsigned device, kernel;
    uint64_t work_items;
    struct sample sample;
    uint64_t whole; /* A hash of all its data, if that was wanted. */
    cl_object *event, own_event;
    uint64_t start, ns;
};
/* Returns what to pass on as `event`. */
cl_object *begin(struct command *command, cl_object *event);
cl_int end(struct command *command, cl_int status);

/* boundaries.c: what happens between two kernels. */

bool may_be_returning(const struct command *upload);
void note_transfer(const struct command *transfer);
void note_launch(const struct command *launch);
/* The process has waited this long for a queue, or for these events. */
void note_wait(cl_object queue, cl_uint count, const cl_object *events, uint64_t ns);

/* habits.c: uploads that repeat themselves, and host memory that is badly aligned. */

bool may_be_repeated(const struct command *upload);
bool wants_whole_hash(const struct command *upload);
void note_upload(const struct command *upload, bool is_round_trip); /* With the lock held. */
void note_alignment(const struct command *transfer);

/* video.c, vaapi.c, sharing.c and nvidia.c: frames that are decoded, encoded, and copied on their way. */

void note_program(char **arguments);
void note_library(enum engine_kind kind, const char *path);
bool refuses(enum engine_kind kind);
void note_picture(enum engine_kind kind, bool done, uint64_t pixels);
void note_copy(struct tally *tally, uint64_t bytes, uint64_t ns);
void *wrap_va_driver(const char *path, void *address);
void note_shared(uint32_t surface, bool writable);
void *wrap_sharing(struct runtime *runtime, const char *name, void *address);
bool note_nvidia_library(const char *path);
void *wrap_nvidia_video(const char *name, void *address);
bool is_mapped_frame(uintptr_t address, size_t pitch);

/* cuda.c: see cuda.h. */

void *wrap_cuda(uintptr_t library, const char *name, void *address);
void cuda_closed(uintptr_t library);

/* memory.c: where memory lives, and what a map of it does. */

struct host_memory image_region(cl_object image, const void *address, cl_vector region, size_t row, size_t slice);
enum activity copy_between(cl_object queue, cl_object source, cl_object target);
struct command map_command(cl_object queue, cl_uint blocking, cl_bits flags, bool in_place);
cl_int end_map(struct command *map, cl_bits flags, bool in_place, struct host_memory memory);
struct command unmap_command(cl_object queue, const void *address);
static inline bool shares_memory(unsigned device) { return record->devices[device].is.unified_memory; }
