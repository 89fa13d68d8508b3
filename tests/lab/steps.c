/*
 * steps STEP...: an OpenCL program that does as it is told, and fails at the first step that it cannot take.
 *
 *     gpu, cpu, any   take the first such device     NxM    launch N kernels of M work items on it
 *     fork            go on in two workers           serve  launch a kernel now and then, for ever
 *     spin            use two seconds of CPU time    abort  abort rather than exit, on a later failure
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static cl_command_queue queue;
static cl_kernel kernel;
static int aborts;

static void must(int holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "cannot %s\n", what);
    aborts ? abort() : exit(1);
}

static void take(cl_device_type type) {
    cl_platform_id platforms[8];
    cl_device_id device = NULL;
    cl_uint count = 0;
    clGetPlatformIDs(8, platforms, &count);
    for (cl_uint index = 0; index < count && !device; index++) clGetDeviceIDs(platforms[index], type, 1, &device, NULL);
    must(device != NULL, "find a device");
    const char *source = "kernel void work(void) {}";
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    must((queue = clCreateCommandQueue(context, device, 0, NULL)) != NULL, "make a queue");
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    must(!clBuildProgram(program, 1, &device, "", NULL, NULL), "build");
    kernel = clCreateKernel(program, "work", NULL);
}

static void launch(size_t count, size_t items) {
    while (count--)
        must(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &(size_t){1}, 0, NULL, NULL), "launch");
    clFinish(queue);
}

static void fork_workers(void) {
    int status, worst = 0;
    if (!fork() || !fork()) return;
    while (wait(&status) > 0) worst |= status;
    exit(worst != 0);
}

int main(int count, char **steps) {
    size_t launches, items;
    for (char **step = steps + 1; step < steps + count; step++) {
        if (!strcmp(*step, "gpu")) take(CL_DEVICE_TYPE_GPU);
        if (!strcmp(*step, "cpu")) take(CL_DEVICE_TYPE_CPU);
        if (!strcmp(*step, "any")) take(CL_DEVICE_TYPE_ALL);
        if (!strcmp(*step, "fork")) fork_workers();
        if (!strcmp(*step, "abort")) aborts = 1;
        if (sscanf(*step, "%zux%zu", &launches, &items) == 2) launch(launches, items);
        for (clock_t start = clock(); !strcmp(*step, "spin") && clock() - start < 2 * CLOCKS_PER_SEC;)
            for (volatile int turn = 0; turn < 1000000;) turn++;
        while (!strcmp(*step, "serve")) launch(1, 1), usleep(50000);
    }
}
