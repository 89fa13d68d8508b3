/*
 * A made-up NVML with one GPU, on PCI bus BUS. A process is on it while it lives and /run/lab-gpu/PID exists, which
 * holds its compute, decode and encode load. /run/lab-gpu/fault may say hang, crash, lost, reset, mig, fabric, full
 * or exclusive. The first process of a container knows itself as 1, and keeps that file in its own /dev/shm.
 */
#include <dirent.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define FOLDER "/run/lab-gpu"
enum { UNSUPPORTED = 3, NOT_FOUND = 6, TOO_SMALL = 7, LOST = 15, RESET = 16, MOST = 256 };

typedef struct { uint32_t pid; uint64_t memory; uint32_t gpu_instance, compute_instance; } process;
typedef struct { uint32_t pid; uint64_t at; uint32_t sm, memory, enc, dec; } sample;
typedef struct { char old[16]; uint32_t domain, bus, device, id, subsystem; char text[32]; } pci;
typedef struct { char cluster[16]; uint32_t status, clique; unsigned char state; } fabric;
typedef struct { uint64_t total, free, used; } memory;

static int fault(const char *name) {
    char word[16] = "";
    FILE *file = fopen(FOLDER "/fault", "r");
    if (file) fscanf(file, "%15s", word), fclose(file);
    return !strcmp(word, name);
}

static unsigned present(sample *found, int only_busy) {
    unsigned count = 0;
    struct timeval now;
    gettimeofday(&now, NULL);
    DIR *folder = opendir("/proc");
    for (struct dirent *entry; folder && count < MOST && (entry = readdir(folder));) {
        sample own = {.pid = atoi(entry->d_name), .at = now.tv_sec * 1000000ull + now.tv_usec};
        char path[300];
        sprintf(path, FOLDER "/%u", own.pid);
        if (access(path, F_OK)) sprintf(path, "/proc/%u/root/dev/shm/1", own.pid);
        if (!own.pid || access(path, F_OK)) continue;
        FILE *file = fopen(path, "r");
        if (file) fscanf(file, "%u %u %u", &own.sm, &own.dec, &own.enc), fclose(file);
        if (!only_busy || own.sm || own.dec || own.enc) found[count++] = own;
    }
    if (folder) closedir(folder);
    return count;
}

int nvmlInit_v2(void) {
    while (fault("hang")) sleep(1);
    return fault("crash") ? raise(SIGSEGV) : 0;
}

int nvmlDeviceGetCount_v2(unsigned *count) { return *count = 1, 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) { return *device = FOLDER, fault("lost") ? LOST : 0; }
int nvmlDeviceGetComputeMode(void *device, unsigned *mode) { return *mode = fault("exclusive") ? 3 : 0, 0; }
int nvmlDeviceGetPciInfo_v3(void *device, pci *info) { return *info = (pci){.bus = BUS}, 0; }
int nvmlDeviceGetMigMode(void *device, unsigned *now, unsigned *next) { return *now = *next = fault("mig"), 0; }
int nvmlDeviceGetMaxMigDeviceCount(void *device, unsigned *count) { return *count = 7, 0; }
int nvmlDeviceGetMigDeviceHandleByIndex(void *device, unsigned index, void **instance) { return NOT_FOUND; }
int nvmlDeviceGetGpuFabricInfo(void *device, fabric *out) { return *out = (fabric){.state = 3 - fault("fabric")}, 0; }

int nvmlDeviceGetMemoryInfo(void *device, memory *out) {
    uint64_t total = 16ull << 30, free = fault("full") ? 9 << 20 : total;
    return *out = (memory){total, free, total - free}, fault("reset") ? RESET : 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count, process *out) {
    sample found[MOST];
    unsigned room = *count;
    if ((*count = present(found, 0)) > room) return TOO_SMALL;
    for (unsigned index = 0; index < *count; index++) out[index] = (process){found[index].pid, 1 << 20, ~0u, ~0u};
    return 0;
}

int nvmlDeviceGetProcessUtilization(void *device, sample *out, unsigned *count, uint64_t since) {
    if (fault("mig")) return UNSUPPORTED;
    if (!out || *count < MOST) return *count = MOST, TOO_SMALL;
    return (*count = present(out, 1)) ? 0 : NOT_FOUND;
}
