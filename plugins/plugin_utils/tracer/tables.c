/* The runtimes that the process has loaded, each with its dispatch table as it was before the hooks. */
#include "tracer.h"

struct runtime runtimes[RUNTIMES];
static _Atomic unsigned runtime_count;
void *_Atomic launch_hook;

bool is_hooked(void **table) { return table[clEnqueueNDRangeKernel_slot] == launch_hook; }

void expect_hooked(cl_object object) {
    if (object && !is_hooked(object->table)) blind(RUNTIME_NOT_HOOKED);
}

/* Newest first: a runtime that was unloaded may have had its table at the same address. */
struct runtime *runtime_of(cl_object object) {
    for (unsigned index = runtime_count; index--;)
        if (runtimes[index].table == object->table) return &runtimes[index];
    /* A copy of a hooked table is known by a function that is never hooked. */
    for (unsigned index = is_hooked(object->table) ? runtime_count : 0; index--;)
        if (runtimes[index].original[clGetContextInfo_slot] == object->table[clGetContextInfo_slot])
            return &runtimes[index];
    return NULL;
}

void **original_table(cl_object object) {
    struct runtime *runtime = runtime_of(object);
    return runtime ? runtime->original : object->table;
}

struct runtime *add_runtime(uintptr_t library, const char *path) {
    if (runtime_count == LENGTH(runtimes)) {
        blind(RUNTIME_NOT_HOOKED);
        return NULL;
    }
    struct runtime *runtime = &runtimes[runtime_count];
    runtime->library = library;
    memcpy(runtime->path, path, strnlen(path, sizeof runtime->path - 1));
    runtime_count++;
    return runtime;
}

struct runtime *runtime_in(uintptr_t library, const char *path) {
    struct runtime *runtime = NULL;
    lock();
    for (unsigned index = 0; index < runtime_count; index++)
        if (runtimes[index].library == library) runtime = &runtimes[index];
    if (!runtime) runtime = add_runtime(library, path);
    unlock();
    return runtime;
}

void library_closed(uintptr_t library) {
    for (unsigned index = 0; index < runtime_count; index++)
        if (runtimes[index].library == library) runtimes[index].library = 0;
}
