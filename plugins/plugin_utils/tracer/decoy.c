/*
 * The decoy: for one run, every device calls itself a CPU of no known make. A program that still takes one does not
 * insist on a GPU. Unlike a made-up runtime, this keeps the number of platforms and devices, by which loose programs
 * choose, and gives a true answer to every other question. A decoy refuses a queue, so no work reaches it.
 */
#include "tracer.h"

static const char NAME[] = "Decoy";

static cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *size_out) {
    if (out && room < size) return CL_INVALID_VALUE;
    if (out) memcpy(out, value, size);
    if (size_out) *size_out = size;
    return CL_SUCCESS;
}
#define ANSWER(value) answer(&(value), sizeof(value), room, out, size_out)

cl_int decoy_platform_info(struct runtime *runtime, cl_object platform, QUERY) {
    if (what == CL_PLATFORM_NAME || what == CL_PLATFORM_VENDOR) return ANSWER(NAME);
    return ORIGINAL(runtime, clGetPlatformInfo)(platform, what, room, out, size_out);
}

static cl_int device_info(cl_object device, QUERY) {
    static const cl_bits type = CL_DEVICE_TYPE_CPU;
    static const cl_uint vendor = 0;
    switch (what) {
    case CL_DEVICE_TYPE: return ANSWER(type);
    case CL_DEVICE_VENDOR_ID: return ANSWER(vendor);
    case CL_DEVICE_NAME:
    case CL_DEVICE_VENDOR: return ANSWER(NAME);
    default: return CALL(clGetDeviceInfo, device, what, room, out, size_out);
    }
}

static cl_object refuse(cl_object device, cl_int *error) {
    if (device) record->devices[device_row(device)].queues++;
    if (error) *error = CL_INVALID_DEVICE;
    return NULL;
}

static cl_object create_queue(cl_object context, cl_object device, cl_bits properties, cl_int *error) {
    (void)context, (void)properties;
    return refuse(device, error);
}

static cl_object create_queue_with(cl_object context, cl_object device, const cl_bits *properties, cl_int *error) {
    (void)context, (void)properties;
    return refuse(device, error);
}

const struct hook decoy_hooks[] = {
    HOOK(clGetDeviceInfo, device_info),
    HOOK(clCreateCommandQueue, create_queue),
    HOOK(clCreateCommandQueueWithProperties, create_queue_with),
    {0},
};
