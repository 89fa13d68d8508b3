/* The part of OpenCL that the tracer needs, so that it builds without Khronos's headers. */
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef uint64_t cl_bits;

/* Every object of a runtime starts with the address of its dispatch table, through which loaders call the runtime. */
typedef struct {
    void **table;
} *cl_object;

enum {
    CL_SUCCESS = 0,
    CL_COMPLETE = 0,
    CL_DEVICE_NOT_FOUND = -1,
    CL_INVALID_VALUE = -30,
    CL_INVALID_DEVICE = -33,

    CL_DEVICE_TYPE_DEFAULT = 1,
    CL_DEVICE_TYPE_CPU = 2,
    CL_DEVICE_TYPE_GPU = 4,
    CL_QUEUE_PROFILING_ENABLE = 2,
    CL_MAP_READ = 1,
    CL_MAP_WRITE = 2,
    CL_MAP_WRITE_INVALIDATE_REGION = 4,
    CL_MEM_WRITE_ONLY = 2,
    CL_MEM_READ_ONLY = 4,
    CL_MEM_USE_HOST_PTR = 8,
    CL_MEM_ALLOC_HOST_PTR = 16,
    CL_MEM_COPY_HOST_PTR = 32,
    CL_MEM_SVM_FINE_GRAIN_BUFFER = 1024,

    CL_PLATFORM_VERSION = 0x0901,
    CL_PLATFORM_NAME = 0x0902,
    CL_PLATFORM_VENDOR = 0x0903,
    CL_DEVICE_TYPE = 0x1000,
    CL_DEVICE_VENDOR_ID = 0x1001,
    CL_DEVICE_NAME = 0x102B,
    CL_DEVICE_VENDOR = 0x102C,
    CL_DEVICE_EXTENSIONS = 0x1030,
    CL_DEVICE_PLATFORM = 0x1031,
    CL_DEVICE_HOST_UNIFIED_MEMORY = 0x1035,
    CL_DEVICE_UUID_KHR = 0x106A,
    CL_CONTEXT_DEVICES = 0x1081,
    CL_QUEUE_DEVICE = 0x1091,
    CL_QUEUE_PROPERTIES = 0x1093,
    CL_IMAGE_ELEMENT_SIZE = 0x1111,
    CL_IMAGE_WIDTH = 0x1114,
    CL_IMAGE_HEIGHT = 0x1115,
    CL_IMAGE_DEPTH = 0x1116,
    CL_IMAGE_ARRAY_SIZE = 0x1117,
    CL_KERNEL_FUNCTION_NAME = 0x1190,
    CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3,
    CL_PROFILING_COMMAND_QUEUED = 0x1280,
    CL_PROFILING_COMMAND_START = 0x1282,
    CL_PROFILING_COMMAND_END = 0x1283,
    CL_DEVICE_TOPOLOGY_AMD = 0x4037,
    CL_DEVICE_PCI_BUS_INFO_KHR = 0x410F,
};
#define CL_DEVICE_TYPE_ALL 0xFFFFFFFFu

typedef struct {
    cl_uint type;
    size_t width, height, depth, array_size, row_pitch, slice_pitch;
} cl_image_desc; /* Its first members. */

/* How many slots a runtime's table has at least, by its version. */
enum { SLOTS_1_0 = 75, SLOTS_1_1 = 89, SLOTS_1_2 = 109, SLOTS_2_0 = 136, SLOTS = 149 };

/* The parameters with which every query and every command ends. */
#define QUERY cl_uint what, size_t room, void *out, size_t *size_out
#define EVENTS cl_uint waits, const cl_object *wait_for, cl_object *event

#define FUNCTION(slot, result, name, ...) \
    enum { name##_slot = slot };          \
    typedef result name##_fn(__VA_ARGS__)

typedef const size_t *cl_vector;
FUNCTION(0, cl_int, clGetPlatformIDs, cl_uint, cl_object *, cl_uint *);
FUNCTION(1, cl_int, clGetPlatformInfo, cl_object, QUERY);
FUNCTION(2, cl_int, clGetDeviceIDs, cl_object, cl_bits, cl_uint, cl_object *, cl_uint *);
FUNCTION(3, cl_int, clGetDeviceInfo, cl_object, QUERY);
FUNCTION(4, cl_object, clCreateContext, const void *, cl_uint, const cl_object *, void *, void *, cl_int *);
FUNCTION(5, cl_object, clCreateContextFromType, const void *, cl_bits, void *, void *, cl_int *);
FUNCTION(8, cl_int, clGetContextInfo, cl_object, QUERY);
FUNCTION(9, cl_object, clCreateCommandQueue, cl_object, cl_object, cl_bits, cl_int *);
FUNCTION(11, cl_int, clReleaseCommandQueue, cl_object);
FUNCTION(12, cl_int, clGetCommandQueueInfo, cl_object, QUERY);
FUNCTION(14, cl_object, clCreateBuffer, cl_object, cl_bits, size_t, void *, cl_int *);
FUNCTION(15, cl_object, clCreateImage2D, cl_object, cl_bits, const void *, size_t, size_t, size_t, void *, cl_int *);
FUNCTION(16, cl_object, clCreateImage3D, cl_object, cl_bits, const void *, size_t, size_t, size_t, size_t, size_t,
         void *, cl_int *);
FUNCTION(21, cl_int, clGetImageInfo, cl_object, QUERY);
FUNCTION(37, cl_int, clReleaseKernel, cl_object);
FUNCTION(38, cl_int, clSetKernelArg, cl_object, cl_uint, size_t, const void *);
FUNCTION(39, cl_int, clGetKernelInfo, cl_object, QUERY);
FUNCTION(41, cl_int, clWaitForEvents, cl_uint, const cl_object *);
FUNCTION(42, cl_int, clGetEventInfo, cl_object, QUERY);
FUNCTION(43, cl_int, clRetainEvent, cl_object);
FUNCTION(44, cl_int, clReleaseEvent, cl_object);
FUNCTION(45, cl_int, clGetEventProfilingInfo, cl_object, QUERY);
FUNCTION(47, cl_int, clFinish, cl_object);
FUNCTION(48, cl_int, clEnqueueReadBuffer, cl_object, cl_object, cl_uint, size_t, size_t, void *, EVENTS);
FUNCTION(49, cl_int, clEnqueueWriteBuffer, cl_object, cl_object, cl_uint, size_t, size_t, void *, EVENTS);
FUNCTION(50, cl_int, clEnqueueCopyBuffer, cl_object, cl_object, cl_object, size_t, size_t, size_t, EVENTS);
FUNCTION(51, cl_int, clEnqueueReadImage, cl_object, cl_object, cl_uint, cl_vector, cl_vector, size_t, size_t, void *,
         EVENTS);
FUNCTION(52, cl_int, clEnqueueWriteImage, cl_object, cl_object, cl_uint, cl_vector, cl_vector, size_t, size_t, void *,
         EVENTS);
FUNCTION(53, cl_int, clEnqueueCopyImage, cl_object, cl_object, cl_object, cl_vector, cl_vector, cl_vector, EVENTS);
FUNCTION(54, cl_int, clEnqueueCopyImageToBuffer, cl_object, cl_object, cl_object, cl_vector, cl_vector, size_t, EVENTS);
FUNCTION(55, cl_int, clEnqueueCopyBufferToImage, cl_object, cl_object, cl_object, size_t, cl_vector, cl_vector, EVENTS);
FUNCTION(56, void *, clEnqueueMapBuffer, cl_object, cl_object, cl_uint, cl_bits, size_t, size_t, EVENTS, cl_int *);
FUNCTION(57, void *, clEnqueueMapImage, cl_object, cl_object, cl_uint, cl_bits, cl_vector, cl_vector, size_t *,
         size_t *, EVENTS, cl_int *);
FUNCTION(58, cl_int, clEnqueueUnmapMemObject, cl_object, cl_object, void *, EVENTS);
FUNCTION(59, cl_int, clEnqueueNDRangeKernel, cl_object, cl_object, cl_uint, cl_vector, cl_vector, cl_vector, EVENTS);
FUNCTION(60, cl_int, clEnqueueTask, cl_object, cl_object, EVENTS);
FUNCTION(82, cl_object, clCreateSubBuffer, cl_object, cl_bits, cl_uint, const void *, cl_int *);
FUNCTION(86, cl_int, clEnqueueReadBufferRect, cl_object, cl_object, cl_uint, cl_vector, cl_vector, cl_vector, size_t,
         size_t, size_t, size_t, void *, EVENTS);
FUNCTION(87, cl_int, clEnqueueWriteBufferRect, cl_object, cl_object, cl_uint, cl_vector, cl_vector, cl_vector, size_t,
         size_t, size_t, size_t, void *, EVENTS);
FUNCTION(88, cl_int, clEnqueueCopyBufferRect, cl_object, cl_object, cl_object, cl_vector, cl_vector, cl_vector, size_t,
         size_t, size_t, size_t, EVENTS);
FUNCTION(96, cl_object, clCreateImage, cl_object, cl_bits, const void *, const cl_image_desc *, void *, cl_int *);
FUNCTION(107, void *, clGetExtensionFunctionAddressForPlatform, cl_object, const char *);
FUNCTION(123, cl_object, clCreateCommandQueueWithProperties, cl_object, cl_object, const cl_bits *, cl_int *);
FUNCTION(126, void *, clSVMAlloc, cl_object, cl_bits, size_t, cl_uint);
FUNCTION(127, void, clSVMFree, cl_object, void *);
FUNCTION(128, cl_int, clEnqueueSVMFree, cl_object, cl_uint, void **, void *, void *, EVENTS);
FUNCTION(129, cl_int, clEnqueueSVMMemcpy, cl_object, cl_uint, void *, const void *, size_t, EVENTS);
FUNCTION(131, cl_int, clEnqueueSVMMap, cl_object, cl_uint, cl_bits, void *, size_t, EVENTS);
FUNCTION(132, cl_int, clEnqueueSVMUnmap, cl_object, void *, EVENTS);
FUNCTION(146, cl_object, clCreateBufferWithProperties, cl_object, const void *, cl_bits, size_t, void *, cl_int *);
FUNCTION(147, cl_object, clCreateImageWithProperties, cl_object, const void *, cl_bits, const void *,
         const cl_image_desc *, void *, cl_int *);
