/* libcuda, for one GPU whose memory is the host's, and whose kernels do nothing. Defined when compiling: DEVICE and BUS. */
#include "common.h"

#include <dlfcn.h>
#include <ffnvcodec/dynlink_cuda.h>

int cuInit(unsigned flags) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return start(), fault("no_device") || (visible && *visible != '0') ? 100 : 0;
}

int cuDeviceGetCount(int *count) { return *count = 1, 0; }
int cuDeviceGet(CUdevice *device, int index) { return *device = 0, index ? 101 : 0; }
int cuDeviceGetName(char *name, int room, CUdevice device) { return snprintf(name, room, DEVICE), 0; }
int cuDeviceGetPCIBusId(char *id, int room, CUdevice device) { return snprintf(id, room, "0000:%02X:00.0", BUS), 0; }
int cuDeviceComputeCapability(int *major, int *minor, CUdevice device) { return *major = 9, *minor = 0, 0; }
int cuCtxCreate_v2(void **context, unsigned flags, CUdevice device) { return *context = malloc(1), 0; }
int cuDevicePrimaryCtxRetain(void **context, CUdevice device) { return *context = malloc(1), 0; }
int cuCtxGetDevice(CUdevice *device) { return *device = 0, 0; }
int cuMemFree_v2(void *memory) { return free(memory), 0; }
int cuGetErrorName(int error, const char **text) { return *text = "CUDA_ERROR", 0; }
int cuGetErrorString(int error, const char **text) { return *text = "the stand-in failed", 0; }

int cuDeviceGetAttribute(int *value, CUdevice_attribute what, CUdevice device) {
    *value = what == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID ? BUS : what == CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT ? 512 : 0;
    return 0;
}

/* Only the last allocation is known to be the GPU's. */
static void *allocated;
int cuMemAlloc_v2(void **memory, size_t size) { return *memory = allocated = calloc(1, size), 0; }
int cuMemcpy(void *to, const void *from, size_t size) { return memcpy(to, from, size), 0; }
int cuPointerGetAttributes(unsigned count, int *what, unsigned **answers, void *address) {
    return **answers = address == allocated ? CU_MEMORYTYPE_DEVICE : 0, 0;
}

/* A function is its name. There is one graph, and each of its nodes is a launch. */
static struct node {
    const char *function;
    unsigned shape[7];
} nodes[16];
static size_t node_count;
static void *capturing;

int cuModuleGetFunction(char **function, void *module, const char *name) { return *function = strdup(name), 0; }
int cuFuncGetName(const char **name, const char *function) { return *name = function, 0; }
int cuStreamBeginCapture_v2(void *stream, int mode) { return capturing = stream, node_count = 0, 0; }
int cuStreamIsCapturing(void *stream, int *status) { return *status = stream == capturing, 0; }
int cuStreamEndCapture(void *stream, void **graph) { return capturing = NULL, *graph = nodes, 0; }
int cuGraphInstantiateWithFlags(void **executable, void *graph, uint64_t flags) { return *executable = graph, 0; }
int cuGraphNodeGetType(struct node *node, int *type) { return *type = 0, 0; }
int cuGraphKernelNodeGetParams(struct node *node, struct node *out) { return *out = *node, 0; }

int cuGraphGetNodes(void *graph, struct node **out, size_t *count) {
    for (size_t index = 0; out && index < node_count; index++) out[index] = &nodes[index];
    return *count = node_count, 0;
}

int cuLaunchKernel(const char *function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
                   unsigned depth, unsigned shared, void *stream, void **values, void **extra) {
    if (stream && stream == capturing) nodes[node_count++] = (struct node){function, {x, y, z, width, height, depth}};
    return 0;
}

static int copy_2d(const CUDA_MEMCPY2D *copy) {
    const char *from = copy->srcMemoryType == CU_MEMORYTYPE_HOST ? copy->srcHost : (void *)copy->srcDevice;
    char *to = copy->dstMemoryType == CU_MEMORYTYPE_HOST ? copy->dstHost : (void *)copy->dstDevice;
    for (size_t row = 0; row < copy->Height; row++)
        memcpy(to + (copy->dstY + row) * copy->dstPitch, from + (copy->srcY + row) * copy->srcPitch,
               copy->WidthInBytes);
    return 0;
}
int cuMemcpy2D_v2(const CUDA_MEMCPY2D *copy) { return copy_2d(copy); }
int cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *copy, CUstream stream) { return copy_2d(copy); }

/* CUDA's runtime gets its functions here. */
int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *status) {
    char newest[100];
    snprintf(newest, sizeof newest, "%s_%s", name, flags & 2 ? "ptsz" : "v2");
    void *self = dlopen("libcuda.so.1", RTLD_NOW);
    return (*function = dlsym(self, newest) ?: dlsym(self, name)) ? 0 : 500;
}

SUCCEEDS(cuCtxSetLimit) SUCCEEDS(cuCtxPushCurrent_v2) SUCCEEDS(cuCtxPopCurrent_v2) SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuCtxDestroy_v2) SUCCEEDS(cuMemAllocPitch_v2) SUCCEEDS(cuMemAllocManaged) SUCCEEDS(cuMemsetD8Async)
SUCCEEDS(cuMemcpyAsync) SUCCEEDS(cuMemcpyHtoD_v2) SUCCEEDS(cuMemcpyHtoDAsync_v2)
SUCCEEDS(cuMemcpyDtoH_v2) SUCCEEDS(cuMemcpyDtoHAsync_v2) SUCCEEDS(cuMemcpyDtoD_v2) SUCCEEDS(cuMemcpyDtoDAsync_v2)
SUCCEEDS(cuDevicePrimaryCtxRelease) SUCCEEDS(cuDevicePrimaryCtxRelease_v2)
SUCCEEDS(cuDevicePrimaryCtxSetFlags) SUCCEEDS(cuDevicePrimaryCtxGetState) SUCCEEDS(cuDevicePrimaryCtxReset)
SUCCEEDS(cuStreamCreate) SUCCEEDS(cuStreamQuery) SUCCEEDS(cuStreamSynchronize) SUCCEEDS(cuStreamDestroy_v2)
SUCCEEDS(cuStreamAddCallback) SUCCEEDS(cuEventCreate) SUCCEEDS(cuEventDestroy_v2) SUCCEEDS(cuEventSynchronize)
SUCCEEDS(cuEventQuery) SUCCEEDS(cuEventRecord) SUCCEEDS(cuLinkCreate) SUCCEEDS(cuLinkAddData)
SUCCEEDS(cuLinkComplete) SUCCEEDS(cuLinkDestroy) SUCCEEDS(cuModuleLoadData) SUCCEEDS(cuModuleUnload)
SUCCEEDS(cuModuleGetGlobal) SUCCEEDS(cuTexObjectCreate) SUCCEEDS(cuTexObjectDestroy)
SUCCEEDS(cuGLGetDevices_v2) SUCCEEDS(cuGraphicsGLRegisterImage) SUCCEEDS(cuGraphicsUnregisterResource)
SUCCEEDS(cuGraphicsMapResources) SUCCEEDS(cuGraphicsUnmapResources) SUCCEEDS(cuGraphicsSubResourceGetMappedArray)
SUCCEEDS(cuGraphicsResourceGetMappedPointer_v2) SUCCEEDS(cuArray3DCreate_v2) SUCCEEDS(cuArrayDestroy)
SUCCEEDS(cuLaunchKernel_ptsz) SUCCEEDS(cuLaunchKernelEx) SUCCEEDS(cuLaunchCooperativeKernel) SUCCEEDS(cuGraphLaunch)
