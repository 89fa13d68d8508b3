/* Kernels: their builds and their launches. */
#include "tracer.h"

static memo kernels;

unsigned named_kernel(const char *name, unsigned device) {
    bool fresh;
    unsigned row = FIND_ROW(record->kernels, hash(name, strlen(name), device), &fresh);
    if (fresh) {
        struct kernel *entry = &record->kernels[row];
        memcpy(entry->name, name, strnlen(name, sizeof entry->name - 1));
        entry->order = ++record->kernels_named;
        entry->device = device;
    }
    return row;
}

static unsigned kernel_row(cl_object kernel, unsigned device) {
    unsigned row = recall(kernels, kernel);
    if (row && record->kernels[row].device == device) return row;
    char name[2048] = "";
    if (!ASK(clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME, name)) strcpy(name, UNNAMED);
    name[sizeof name - 1] = 0;
    row = named_kernel(name, device);
    remember(kernels, kernel, row);
    return row;
}

/* The kernel is looked at only once the runtime has accepted it. */
static cl_int end_launch(struct command *launch, cl_object kernel, cl_int status) {
    if (status == CL_SUCCESS) launch->kernel = kernel_row(kernel, launch->device);
    return end(launch, status);
}

static cl_int launch_range(cl_object queue, cl_object kernel, cl_uint dimensions, cl_vector offset, cl_vector global,
                           cl_vector local, EVENTS) {
    struct command launch = {.activity = LAUNCH, .queue = queue, .work_items = global != NULL};
    event = begin(&launch, event);
    cl_int status =
        CALL(clEnqueueNDRangeKernel, queue, kernel, dimensions, offset, global, local, waits, wait_for, event);
    while (status == CL_SUCCESS && global && dimensions--) launch.work_items *= global[dimensions];
    return end_launch(&launch, kernel, status);
}

static cl_int launch_task(cl_object queue, cl_object kernel, EVENTS) {
    struct command launch = {.activity = LAUNCH, .queue = queue, .work_items = 1};
    event = begin(&launch, event);
    return end_launch(&launch, kernel, CALL(clEnqueueTask, queue, kernel, waits, wait_for, event));
}

/* Its address may be another kernel's next. */
static cl_int release_kernel(cl_object kernel) {
    forget(kernels, kernel);
    return CALL(clReleaseKernel, kernel);
}

const struct hook kernel_hooks[] = {
    HOOK(clEnqueueNDRangeKernel, launch_range), /* First: a hooked table is known by it. */
    HOOK(clEnqueueTask, launch_task),
    HOOK(clReleaseKernel, release_kernel),
    {0},
};
