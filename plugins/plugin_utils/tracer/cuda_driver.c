/* Calls into CUDA's driver: those that are passed on, and the tracer's own questions. */
#include "cuda.h"

enum { PER_THREAD_STREAM = 2 };
enum { PCI_BUS = 33, PCI_DEVICE = 34, PCI_DOMAIN = 50 };

struct questions driver;
static uintptr_t questioned;
static _Atomic unsigned device_rows[DEVICES];

#define PASSED_ON(n) call->words[n]
int forward(const struct call *call) {
    return ((int (*)(EACH_WORD(PARAMETER)))call->binding->real)(EACH_WORD(PASSED_ON));
}

void question(uintptr_t library) {
    if (questioned != library) {
#define FIND_QUESTION(name, ...) driver.name = exported(library, #name);
        EACH_QUESTION(FIND_QUESTION)
        questioned = library;
    }
}

void stop_questioning(uintptr_t library) {
    if (questioned == library) questioned = 0;
}

static unsigned describe(int device) {
    struct device_identity is = {.api = CUDA, .type = CL_DEVICE_TYPE_GPU, .platform = "CUDA"};
    int place[4] = {0};
    (void)TELLS(cuDeviceGetName, is.name, sizeof is.name - 1, device);
    if (TELLS(cuDeviceGetAttribute, &place[0], PCI_DOMAIN, device) &&
        TELLS(cuDeviceGetAttribute, &place[1], PCI_BUS, device) &&
        TELLS(cuDeviceGetAttribute, &place[2], PCI_DEVICE, device))
        memcpy(is.bus_info, place, sizeof is.bus_info);
    const char *path = questioned ? path_of(questioned) : "";
    memcpy(is.library, path, strnlen(path, sizeof is.library - 1));
    return identified_device(&is);
}

unsigned cuda_device(void) {
    int device = 0;
    (void)TELLS(cuCtxGetDevice, &device);
    _Atomic unsigned *row = &device_rows[(unsigned)device % DEVICES];
    return *row ? *row : (*row = describe(device));
}

/* The old default stream cannot be captured. */
bool is_captured(const struct call *call, word stream) {
    int status = 0;
    if (!stream && call->binding->per_thread) stream = PER_THREAD_STREAM;
    return stream && TELLS(cuStreamIsCapturing, stream, &status) && status;
}
