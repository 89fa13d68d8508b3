/*
 * Getting between a program and CUDA's driver, whether it links the functions, opens them or looks them up.
 *
 * A function has several versions, and a twin for the per-thread default stream. One process may use them all, through
 * several copies of CUDA's runtime. So each address gets a hook of its own.
 */
#include "cuda.h"

enum { PER_THREAD_FLAG = 2, FIRST_VERSION_OF_V2 = 3020 };

#define ARGUMENT(n) word_##n

/* clang-format off */
#define SIXTEEN(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) \
                      X(n##8) X(n##9) X(n##a) X(n##b) X(n##c) X(n##d) X(n##e) X(n##f)
#define EACH_BINDING(X) SIXTEEN(X, 0x0) SIXTEEN(X, 0x1) SIXTEEN(X, 0x2) SIXTEEN(X, 0x3) SIXTEEN(X, 0x4) \
                        SIXTEEN(X, 0x5) SIXTEEN(X, 0x6) SIXTEEN(X, 0x7) SIXTEEN(X, 0x8) SIXTEEN(X, 0x9) \
                        SIXTEEN(X, 0xa) SIXTEEN(X, 0xb)
/* clang-format on */
static struct binding bindings[0xc0];

#define DEFINE_ENTRY(n)                                                                   \
    static int entry_##n(EACH_WORD(PARAMETER)) {                                          \
        return bindings[n].hook->body(&(struct call){&bindings[n], {EACH_WORD(ARGUMENT)}}); \
    }
EACH_BINDING(DEFINE_ENTRY)
#define LIST_ENTRY(n) entry_##n,
static void *const entries[LENGTH(bindings)] = {EACH_BINDING(LIST_ENTRY)};

static void *entry_for(struct binding sought) {
    struct binding *found = NULL, *vacant = NULL;
    lock();
    for (struct binding *each = bindings; each < bindings + LENGTH(bindings); each++) {
        if (!each->library)
            vacant = each;
        else if (each->real == sought.real && each->looked_up == sought.looked_up)
            found = each;
    }
    if (!found && vacant) *(found = vacant) = sought;
    unlock();
    if (!found) blind(DRIVER_NOT_HOOKED);
    return found ? entries[found - bindings] : sought.real;
}

/* The decoys: a driver that has no device, for the whole program or only for CUDA's runtime. */
static bool has_no_device(const struct call *call) {
    bool refused = wanted(CUDA_DECOY) || (wanted(CUDA_RUNTIME_DECOY) && call->binding->looked_up);
    record->cuda.asked++;
    record->cuda.asked_by_runtime += call->binding->looked_up;
    record->cuda.refused += refused;
    return refused;
}

static int initialize(const struct call *call) {
    if (has_no_device(call)) return CUDA_NO_DEVICE;
    int status = forward(call);
    if (status != CUDA_SUCCESS) record->cuda.error = (unsigned)status;
    return status;
}

static int count_devices(const struct call *call) {
    if (!has_no_device(call)) return forward(call);
    if (call->words[0]) *(int *)call->words[0] = 0;
    return CUDA_NO_DEVICE;
}

static void *hooked(const char *name, bool is_v2, struct binding binding);

static int look_up(const struct call *call) {
    int status = forward(call), version = (int)call->words[2];
    void **out = (void **)call->words[1];
    if (status != CUDA_SUCCESS || !*out) return status;
    struct binding binding = {call->binding->library, *out, NULL, call->words[3] & PER_THREAD_FLAG, true};
    *out = hooked((const char *)call->words[0], version >= FIRST_VERSION_OF_V2, binding);
    return status;
}

static const struct cuda_hook own_hooks[] = {
    {.name = "cuInit", initialize},
    {.name = "cuDeviceGetCount", count_devices},
    {.name = "cuGetProcAddress", look_up},
    {0},
};

static void *hooked(const char *name, bool is_v2, struct binding binding) {
    const struct cuda_hook *sets[] = {own_hooks, cuda_kernel_hooks, wanted(COPIES) ? cuda_copy_hooks : NULL};
    size_t stem = strcspn(name, "_");
    for (size_t set = 0; set < LENGTH(sets); set++)
        for (binding.hook = sets[set]; binding.hook && binding.hook->name; binding.hook++)
            if (!strncmp(binding.hook->name, name, stem) && !binding.hook->name[stem])
                return is_v2 || !binding.hook->needs_v2 ? entry_for(binding) : binding.real;
    return binding.real;
}

void *wrap_cuda(uintptr_t library, const char *name, void *address) {
    question(library);
    record->cuda.hooked++;
    return hooked(name, strstr(name, "_v2"), (struct binding){library, address, NULL, strstr(name, "_pt"), false});
}

void cuda_closed(uintptr_t library) {
    stop_questioning(library);
    for (struct binding *each = bindings; each < bindings + LENGTH(bindings); each++)
        if (each->library == library) each->library = 0;
}
