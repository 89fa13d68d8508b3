/*
 * Makes the stand-in runtime fail as public reports say that real ones do. REPORTED names how:
 *
 *     uvm        a device needs /dev/nvidia-uvm to have the major number 1
 *     libcuda    a device needs a libcuda.so.1 whose cuInit succeeds
 *     igc        it aborts without libigc.so.1
 *     helper     a device needs help() of libhelper.so.1 to return 0
 *     scratch    no queue can be made without HSA_SCRATCH_SINGLE_LIMIT
 */
#include <sys/stat.h>
#include <sys/sysmacros.h>

static cl_icd_dispatch plain;

static int reported(const char *word) { return getenv("REPORTED") && !strcmp(getenv("REPORTED"), word); }

static cl_int devices(cl_platform_id id, cl_device_type type, cl_uint room, cl_device_id *out, cl_uint *count) {
    struct stat node;
    if (reported("igc") && !dlopen("libigc.so.1", RTLD_NOW))
        fputs("Abort was called at 99 line in file:\nbuilt_ins.cpp\n", stderr), abort();
    int (*help)(void) = reported("helper") ? dlsym(dlopen("libhelper.so.1", RTLD_NOW), "help") : NULL;
    if (reported("helper") && (!help || help() || getenv("HSA_OVERRIDE_GFX_VERSION"))) return CL_OUT_OF_RESOURCES;
    int stub = reported("libcuda") && ((int (*)(void))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit"))();
    if (!stub && !(reported("uvm") && (stat("/dev/nvidia-uvm", &node) || major(node.st_rdev) != 1)))
        return plain.clGetDeviceIDs(id, type, room, out, count);
    if (count) *count = 0;
    return CL_DEVICE_NOT_FOUND;
}

static cl_command_queue queue(cl_context context, cl_device_id device, cl_command_queue_properties how, cl_int *error) {
    if (reported("scratch") && !getenv("HSA_SCRATCH_SINGLE_LIMIT")) return *error = CL_OUT_OF_HOST_MEMORY, NULL;
    return plain.clCreateCommandQueue(context, device, how, error);
}

static void extend(cl_icd_dispatch *table) {
    plain = *table;
    table->clGetDeviceIDs = devices, table->clCreateCommandQueue = queue;
}
