/*
 * A service as people write them: it takes the first GPU, or else any device, or else none, and never says which.
 *
 * WORKER holds words: list (only list the platforms), cpu (take a CPU), both (a CPU and a GPU), rest (stop working after
 * the first kernel), spin (burn a core), strict (exit without a GPU), once (exit after the first kernel).
 * WORKER_LOAD is its load for the stand-in NVML, WORKER_OPEN a device node to hold
 * as descriptor 9, and WORKER_LIBRARY a library to load. When it has started it makes /run/lab-gpu/ready-PID.
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int told(const char *word) { return getenv("WORKER") && strstr(getenv("WORKER"), word); }

static void note(const char *prefix, const char *text) {
    char path[64];
    sprintf(path, "/run/lab-gpu/%s%d", prefix, getpid());
    FILE *file = fopen(path, "w");
    if (file) fputs(text, file), fclose(file);
}

static cl_device_id first(cl_device_type type) {
    cl_platform_id platforms[8];
    cl_uint count = 0;
    cl_device_id device;
    clGetPlatformIDs(8, platforms, &count);
    for (cl_uint index = 0; index < count; index++)
        if (!clGetDeviceIDs(platforms[index], type, 1, &device, NULL)) return device;
    return NULL;
}

static void compute(cl_device_id device) {
    const char *source = "kernel void blur() {}";
    size_t items = 64;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (clBuildProgram(program, 1, &device, "", NULL, NULL)) exit(1);
    if (clEnqueueNDRangeKernel(queue, clCreateKernel(program, "blur", NULL), 1, NULL, &items, NULL, 0, NULL, NULL)) exit(1);
    clFinish(queue);
}

int main(void) {
    cl_device_id gpu = first(CL_DEVICE_TYPE_GPU), cpu = first(CL_DEVICE_TYPE_CPU);
    if (getenv("WORKER_OPEN")) dup2(open(getenv("WORKER_OPEN"), O_RDWR), 9);
    if (getenv("WORKER_LIBRARY")) dlopen(getenv("WORKER_LIBRARY"), RTLD_LAZY);
    if (told("strict") && !gpu) return 1;
    if (told("list")) gpu = cpu = NULL;
    if (told("cpu")) gpu = NULL;
    if (cpu && (!gpu || told("both"))) compute(cpu);
    if (gpu) compute(gpu), note("", getenv("WORKER_LOAD") ?: told("rest") ? "0 0 0" : "40 0 0");
    note("ready-", "");
    if (told("once")) return 0;
    for (volatile int spins = told("spin");;)
        if (!spins) pause();
}
