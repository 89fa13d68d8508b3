/* Getting between the loader and the runtimes: from a library's entry point to hooks in its dispatch table. */
#include "tracer.h"

#include <sys/mman.h>
#include <unistd.h>

/* clang-format off */
#define EACH_RUNTIME(X) \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) \
    X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27) X(28) X(29) X(30) X(31)
/* clang-format on */

static void *lookup(struct runtime *, const char *name);
static cl_int list_platforms(struct runtime *, cl_uint room, cl_object *out, cl_uint *count);
static void *icd2_lookup(struct runtime *, cl_object platform, const char *name);
static void *extension_lookup(struct runtime *, cl_object platform, const char *name);
static cl_object create_context(struct runtime *, const void *, cl_uint, const cl_object *, void *, void *, cl_int *);

/* These calls need not name an object, which would tell whose they are. So each runtime gets hooks of its own. */
#define DEFINE_OWN_HOOKS(n)                                                                                           \
    static void *lookup_##n(const char *name) { return lookup(&runtimes[n], name); }                                  \
    static cl_int platforms_##n(cl_uint room, cl_object *out, cl_uint *count) {                                       \
        return list_platforms(&runtimes[n], room, out, count);                                                        \
    }                                                                                                                 \
    static void *icd2_##n(cl_object platform, const char *name) { return icd2_lookup(&runtimes[n], platform, name); } \
    static void *extension_##n(cl_object platform, const char *name) {                                                \
        return extension_lookup(&runtimes[n], platform, name);                                                        \
    }                                                                                                                 \
    static cl_int info_##n(cl_object platform, QUERY) {                                                               \
        return decoy_platform_info(&runtimes[n], platform, what, room, out, size_out);                                \
    }                                                                                                                 \
    static cl_int devices_##n(cl_object platform, cl_bits type, cl_uint room, cl_object *out, cl_uint *count) {       \
        return list_devices(&runtimes[n], platform, type, room, out, count);                                          \
    }                                                                                                                 \
    static cl_object context_##n(const void *properties, cl_uint count, const cl_object *devices, void *notify,       \
                                 void *data, cl_int *error) {                                                         \
        return create_context(&runtimes[n], properties, count, devices, notify, data, error);                         \
    }                                                                                                                 \
    static cl_object typed_##n(const void *properties, cl_bits type, void *notify, void *data, cl_int *error) {       \
        return context_of_type(&runtimes[n], properties, type, notify, data, error);                                  \
    }
EACH_RUNTIME(DEFINE_OWN_HOOKS)

#define LIST_OWN_HOOKS(n)                                                                                     \
    {lookup_##n, platforms_##n, icd2_##n,                                                                     \
     {HOOK(clGetDeviceIDs, devices_##n), HOOK(clCreateContext, context_##n),                                  \
      HOOK(clCreateContextFromType, typed_##n), HOOK(clGetExtensionFunctionAddressForPlatform, extension_##n)}, \
     {HOOK(clGetPlatformInfo, info_##n)}},
static const struct own_hooks {
    void *lookup, *platforms, *icd2_lookup;
    struct hook always[5], decoy[2];
} own_hooks[LENGTH(runtimes)] = {EACH_RUNTIME(LIST_OWN_HOOKS)};

static const struct own_hooks *own(const struct runtime *runtime) { return &own_hooks[runtime - runtimes]; }

/* The hook that this run wants in a slot, or NULL. */
static const struct hook *hook_for(const struct runtime *runtime, unsigned slot) {
    const struct {
        bool on;
        const struct hook *hooks;
    } sets[] = {
        {wanted(DECOY), own(runtime)->decoy}, {wanted(DECOY), decoy_hooks},   {true, own(runtime)->always},
        {true, device_hooks},                 {true, kernel_hooks},           {wanted(COPIES), transfer_hooks},
        {wanted(COPIES), memory_hooks},       {wanted(COPIES), svm_hooks},
    };
    for (size_t set = 0; set < LENGTH(sets); set++)
        for (const struct hook *hook = sets[set].hooks; sets[set].on && hook->name; hook++)
            if (hook->slot == slot) return hook;
    return NULL;
}

static unsigned slots_of(cl_object platform) {
    char version[512] = "";
    if (platform->table[clGetPlatformInfo_slot]) (void)ASK(clGetPlatformInfo, platform, CL_PLATFORM_VERSION, version);
    const char *number = version + strlen("OpenCL ");
    if (number[0] >= '3') return SLOTS;
    if (number[0] == '2') return SLOTS_2_0;
    return number[2] >= '2' ? SLOTS_1_2 : number[2] == '1' ? SLOTS_1_1 : SLOTS_1_0;
}

static bool make_writable(void **table, unsigned slots) {
    uintptr_t page = (uintptr_t)table & -(uintptr_t)getpagesize();
    return !mprotect((void *)page, (uintptr_t)(table + slots) - page, PROT_READ | PROT_WRITE);
}

/* The table is changed in place, because some runtimes know their objects by its address. */
static void adopt(struct runtime *runtime, cl_object platform) {
    void **table = platform->table;
    if (is_hooked(table)) return;
    unsigned slots = slots_of(platform);
    lock();
    if (!is_hooked(table)) {
        if (runtime->table) runtime = add_runtime(0, runtime->path);
        if (runtime && make_writable(table, slots)) {
            memcpy(runtime->original, table, slots * sizeof *table);
            runtime->table = table;
            for (unsigned slot = 0; slot < slots; slot++) {
                const struct hook *hook = hook_for(runtime, slot);
                if (hook && table[slot]) table[slot] = hook->function;
            }
            record->runtimes++;
        }
    }
    unlock();
    expect_hooked(platform);
}

/* A runtime may be a wrapper that loads another. Only the outer one is adopted, or each call would count twice. */
static cl_int list_platforms(struct runtime *runtime, cl_uint room, cl_object *out, cl_uint *count) {
    static _Atomic uint64_t thread_inside;
    uint64_t thread = thread_id(), inside = 0;
    bool first = atomic_compare_exchange_strong(&thread_inside, &inside, thread);
    cl_int status = runtime->platforms(room, out, count);
    cl_uint found = 0;
    if (status == CL_SUCCESS && out && inside != thread) runtime->platforms(0, NULL, &found);
    if (first) thread_inside = 0;
    for (cl_uint index = 0; index < found && index < room; index++)
        if (out[index] && out[index]->table) adopt(runtime, out[index]);
    return status;
}

/* Work that goes through these extensions passes the dispatch table by. */
static void *noting_blind_spots(const char *name, void *address) {
    if (address && !strcmp(name, "clEnqueueCommandBufferKHR")) blind(COMMAND_BUFFERS);
    if (address && !strcmp(name, "clEnqueueMemcpyINTEL")) blind(UNIFIED_SHARED_MEMORY);
    return address;
}

static void *wrap(struct runtime *runtime, const char *name, void *address) {
    if (!address || address == own(runtime)->platforms || address == own(runtime)->icd2_lookup) return address;
    if (!strcmp(name, "clIcdGetPlatformIDsKHR")) {
        runtime->platforms = address;
        return own(runtime)->platforms;
    }
    if (!strcmp(name, "clIcdGetFunctionAddressForPlatformKHR")) {
        runtime->icd2_lookup = address;
        return own(runtime)->icd2_lookup;
    }
    return noting_blind_spots(name, address);
}

static void *lookup(struct runtime *runtime, const char *name) {
    void *address = runtime->lookup(name);
    return name ? wrap(runtime, name, address) : address;
}

static void *extension_lookup(struct runtime *runtime, cl_object platform, const char *name) {
    void *address = ORIGINAL(runtime, clGetExtensionFunctionAddressForPlatform)(platform, name);
    return address ? wrap_sharing(runtime, name, noting_blind_spots(name, address)) : NULL;
}

/* With version 2 of cl_khr_icd, the loader builds a table of its own from these answers. */
static void *icd2_lookup(struct runtime *runtime, cl_object platform, const char *name) {
    void *address = runtime->icd2_lookup(platform, name);
    const struct runtime *adopted = address && platform ? runtime_of(platform) : NULL;
    for (unsigned slot = 0; adopted && slot < SLOTS; slot++) {
        const struct hook *hook = hook_for(adopted, slot);
        if (hook && adopted->original[slot] && !strcmp(hook->name, name)) return hook->function;
    }
    return address;
}

static cl_object create_context(struct runtime *runtime, const void *properties, cl_uint count,
                                const cl_object *devices, void *notify, void *data, cl_int *error) {
    cl_object context = ORIGINAL(runtime, clCreateContext)(properties, count, devices, notify, data, error);
    expect_hooked(context);
    return context;
}

void *wrap_entry_point(uintptr_t library, const char *path, const char *name, void *address) {
    bool is_lookup = !strcmp(name, "clGetExtensionFunctionAddress");
    if (!is_lookup && strncmp(name, "clIcd", strlen("clIcd"))) return address;
    launch_hook = kernel_hooks[0].function;
    struct runtime *runtime = runtime_in(library, path);
    if (!runtime) return address;
    if (!is_lookup) return wrap(runtime, name, address);
    runtime->lookup = address;
    return own(runtime)->lookup;
}
