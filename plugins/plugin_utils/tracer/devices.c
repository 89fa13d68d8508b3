/* Which devices were asked for, and which were chosen. */
#include "tracer.h"

static memo devices, queues;

static void describe(cl_object device, struct device_identity *is) {
    cl_object platform = NULL;
    cl_uint unified = 0;
    char extensions[8192];
    (void)ASK(clGetDeviceInfo, device, CL_DEVICE_TYPE, is->type);
    (void)ASK(clGetDeviceInfo, device, CL_DEVICE_NAME, is->name);
    (void)ASK(clGetDeviceInfo, device, CL_DEVICE_HOST_UNIFIED_MEMORY, unified);
    is->unified_memory = unified || is->type & CL_DEVICE_TYPE_CPU;
    if (ASK(clGetDeviceInfo, device, CL_DEVICE_PLATFORM, platform) && platform)
        (void)ASK(clGetPlatformInfo, platform, CL_PLATFORM_NAME, is->platform);
    const struct runtime *runtime = runtime_of(device);
    if (runtime) memcpy(is->library, runtime->path, sizeof is->library);
    if (!ASK(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS, extensions)) return;
    is->shares_surfaces = strstr(extensions, "cl_intel_va_api_media_sharing") != NULL;
    if (strstr(extensions, "cl_khr_pci_bus_info"))
        (void)ASK(clGetDeviceInfo, device, CL_DEVICE_PCI_BUS_INFO_KHR, is->bus_info);
    if (strstr(extensions, "cl_khr_device_uuid")) (void)ASK(clGetDeviceInfo, device, CL_DEVICE_UUID_KHR, is->uuid);
    if (strstr(extensions, "cl_amd_device_attribute_query"))
        (void)ASK(clGetDeviceInfo, device, CL_DEVICE_TOPOLOGY_AMD, is->amd_topology);
    memset(is->amd_topology + 4, 0, 17); /* Unused, so it may hold anything. */
}

/* Handles differ between processes, so a device is known by what it says about itself. */
unsigned identified_device(const struct device_identity *is) {
    bool fresh;
    unsigned row = FIND_ROW(record->devices, hash(is, sizeof *is, 0), &fresh);
    if (fresh) record->devices[row].is = *is;
    return row;
}

unsigned device_row(cl_object device) {
    unsigned row = recall(devices, device);
    if (row) return row;
    struct device_identity is = {.api = OPENCL};
    describe(device, &is);
    row = identified_device(&is);
    remember(devices, device, row);
    return row;
}

unsigned queue_device(cl_object queue) {
    unsigned row = recall(queues, queue);
    cl_object device = NULL;
    if (row || !ASK(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, device) || !device) return row;
    row = device_row(device);
    remember(queues, queue, row);
    return row;
}

/* The first, if it has several. */
unsigned context_device(cl_object context) {
    cl_object members[DEVICES] = {0};
    return ASK(clGetContextInfo, context, CL_CONTEXT_DEVICES, members) && members[0] ? device_row(members[0]) : NO_ROW;
}

/* Whether any device can have this type. Under decoy.c, it becomes what the runtime must be asked for. */
static bool decoy_matches(cl_bits *type) {
    if (!wanted(DECOY)) return true;
    bool matches = *type & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_DEFAULT);
    *type = *type & CL_DEVICE_TYPE_CPU ? CL_DEVICE_TYPE_ALL : CL_DEVICE_TYPE_DEFAULT;
    return matches;
}

cl_int list_devices(struct runtime *runtime, cl_object platform, cl_bits type, cl_uint room, cl_object *out,
                    cl_uint *count) {
    clGetDeviceIDs_fn *list = ORIGINAL(runtime, clGetDeviceIDs);
    record->device_queries++;
    if (out) record->types_asked |= type; /* ocl-icd counts the devices of each type on its own account. */
    if (!decoy_matches(&type)) {
        if (count) *count = 0;
        return CL_DEVICE_NOT_FOUND;
    }
    cl_int status = list(platform, type, room, out, count);
    cl_uint found = 0;
    if (status == CL_SUCCESS && out) list(platform, type, 0, NULL, &found);
    for (cl_uint index = 0; index < found && index < room; index++) {
        expect_hooked(out[index]);
        if (out[index]) device_row(out[index]);
    }
    return status;
}

cl_object context_of_type(struct runtime *runtime, const void *properties, cl_bits type, void *notify, void *data,
                          cl_int *error) {
    record->device_queries++;
    record->types_asked |= type;
    if (!decoy_matches(&type)) {
        if (error) *error = CL_DEVICE_NOT_FOUND;
        return NULL;
    }
    cl_object context = ORIGINAL(runtime, clCreateContextFromType)(properties, type, notify, data, error);
    expect_hooked(context);
    return context;
}

static cl_object chosen(cl_object queue) {
    if (!queue) return NULL;
    expect_hooked(queue);
    forget(queues, queue);
    record->devices[queue_device(queue)].queues++;
    return queue;
}

static cl_object create_queue(cl_object context, cl_object device, cl_bits properties, cl_int *error) {
    if (wanted(DEVICE_TIME)) properties |= CL_QUEUE_PROFILING_ENABLE;
    return chosen(CALL(clCreateCommandQueue, context, device, properties, error));
}

static cl_object create_queue_with(cl_object context, cl_object device, const cl_bits *properties, cl_int *error) {
    cl_bits timed[32] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE};
    const cl_bits *pair = properties;
    for (size_t used = 2; pair && pair[0] && used + 2 < LENGTH(timed); pair += 2) {
        if (pair[0] == CL_QUEUE_PROPERTIES) {
            timed[1] |= pair[1];
        } else {
            timed[used++] = pair[0];
            timed[used++] = pair[1];
        }
    }
    if (wanted(DEVICE_TIME) && !(pair && pair[0])) properties = timed;
    return chosen(CALL(clCreateCommandQueueWithProperties, context, device, properties, error));
}

static cl_int release_queue(cl_object queue) {
    collect_device_times();
    forget(queues, queue);
    return CALL(clReleaseCommandQueue, queue);
}

const struct hook device_hooks[] = {
    HOOK(clCreateCommandQueue, create_queue),
    HOOK(clCreateCommandQueueWithProperties, create_queue_with),
    HOOK(clReleaseCommandQueue, release_queue),
    {0},
};
