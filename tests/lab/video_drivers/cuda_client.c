/*
 * A CUDA program whose arguments are its steps. It exits 1 at the first that fails, unless that starts with "?": then
 * it ends there with 0, as if it had done the rest on the CPU. Functions are linked until "open" or "lookup".
 */
#include "common.h"

#include <dlfcn.h>
#include <ffnvcodec/dynlink_cuda.h>
#include <ffnvcodec/dynlink_cuviddec.h>

#define IS(name) !strcmp(step, name)
#define CU(name, ...) (route == LINKED ? name(__VA_ARGS__) : ((int (*)())find(#name))(__VA_ARGS__))
int cuInit(), cuModuleGetFunction(), cuLaunchKernel(), cuLaunchKernelEx(), cuLaunchCooperativeKernel();
int cuLaunchKernel_ptsz(), cuStreamBeginCapture_v2(), cuStreamEndCapture(), cuGraphInstantiateWithFlags();
int cuGraphLaunch(), cuGetProcAddress_v2(), cuMemAlloc_v2(), cuMemcpy(), cuMemAllocManaged();

static enum { LINKED, OPENED, LOOKED_UP } route;

static void *find(const char *name) {
    char stem[100];
    void *found = NULL;
    if (route == OPENED) return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    snprintf(stem, strcspn(name, "_") + 1, "%s", name);
    cuGetProcAddress_v2(stem, &found, strcmp(stem, "cuInit") ? 12000 : 2000, strstr(name, "_ptsz") ? 2L : 0L, NULL);
    return found;
}

static void *kernel(const char *name) {
    void *function;
    return cuModuleGetFunction(&function, NULL, name), function;
}

#define SHAPE 2, 1, 1, 32, 1, 1, 0
static void *const STREAM = (void *)0x10;

static int launch(const char *name, void *stream) {
    return CU(cuLaunchKernel, kernel(name), SHAPE, stream, NULL, NULL);
}

/* Four launches of 64 threads each, in every way that there is. */
static int launch_each_way(void) {
    struct {
        unsigned shape[7];
        void *stream, *attributes;
        unsigned count;
    } config = {{SHAPE}};
    void *function = kernel("_Z6detectPf");
    return launch("_Z6detectPf", NULL) || CU(cuLaunchKernel_ptsz, function, SHAPE, NULL, NULL, NULL) ||
           CU(cuLaunchKernelEx, &config, function, NULL, NULL) ||
           CU(cuLaunchCooperativeKernel, function, SHAPE, STREAM, NULL);
}

/* Two kernels, captured once and launched five times. */
static int replay(void) {
    void *graph, *executable;
    int status = CU(cuStreamBeginCapture_v2, STREAM, 0) || launch("blur", STREAM) || launch("track", STREAM) ||
                 CU(cuStreamEndCapture, STREAM, &graph) || CU(cuGraphInstantiateWithFlags, &executable, graph, 0L);
    for (int count = 0; count < 5; count++) status = status || CU(cuGraphLaunch, executable, STREAM);
    return status;
}

/* An upload, a round trip between two kernels, and a download. None of the copies names its direction. */
static int round_trip(void) {
    static unsigned char host[6000];
    void *device;
    paint(host, sizeof host);
    return cuMemAlloc_v2(&device, sizeof host) || CU(cuMemcpy, device, host, sizeof host) || launch("blur", NULL) ||
           CU(cuMemcpy, host, device, sizeof host) || CU(cuMemcpy, device, host, sizeof host) ||
           launch("track", NULL) || CU(cuMemcpy, host, device, sizeof host);
}

static int decode(void) {
    void *library = dlopen("libnvcuvid.so.1", RTLD_NOW), *decoder;
    if (!library) return 1;
    int (*create)() = dlsym(library, "cuvidCreateDecoder"), (*picture)() = dlsym(library, "cuvidDecodePictureAsync");
    return create(&decoder, &(CUVIDDECODECREATEINFO){0}) || picture(decoder, &(CUVIDPICPARAMS){0}, STREAM);
}

static int take(const char *step) {
    if (IS("open") || IS("lookup")) return route = IS("open") ? OPENED : LOOKED_UP, 0;
    if (IS("init")) return CU(cuInit, 0);
    if (IS("launch")) return launch_each_way();
    if (IS("graph")) return replay();
    if (IS("trip")) return round_trip();
    if (IS("managed")) return CU(cuMemAllocManaged, &(void *){0}, 8L, 1);
    if (IS("decode")) return decode();
    return !dlopen(step, RTLD_NOW);
}

int main(int count, char **steps) {
    while (*++steps)
        if (take(*steps + (**steps == '?'))) return **steps != '?';
}
