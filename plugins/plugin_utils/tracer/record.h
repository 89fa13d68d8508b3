/*
 * The record: one file of fixed size that every traced process maps and adds to. Nothing is buffered, so a process
 * that is killed loses nothing, and no lock is shared, so it blocks nobody. module_utils/trace/layout.py mirrors it.
 */
#pragma once
#include <stdint.h>

enum { DEVICES = 64, KERNELS = 2048, BOUNDARIES = 4096, SPANS = 10000, LIBRARIES = 4096 };

/* Tables are indexed from 1. Row 0 takes what does not fit, and in a boundary stands for the start or the end. */
enum { NO_ROW = 0 };

enum option {
    COPIES = 1,
    DEVICE_TIME = 2,
    TIMELINE = 4,
    DECOY = 8,
    DECODE_DECOY = 16,
    ENCODE_DECOY = 32,
    CUDA_DECOY = 64,
    CUDA_RUNTIME_DECOY = 128,
    CUDA_KERNEL_DECOY = 256,
};
enum blind_spot {
    RUNTIME_NOT_HOOKED = 1,
    COMMAND_BUFFERS = 2,
    UNIFIED_SHARED_MEMORY = 4,
    TABLE_FULL = 8,
    VA_UNSEEN_COPIES = 16,
    CUDA_UNSEEN_COPIES = 32,
    OTHER_VIDEO_API = 64,
    DRIVER_NOT_HOOKED = 128,
};
enum compute_api { OPENCL, CUDA };
enum engine_kind { VA_DECODE, VA_ENCODE, NVDEC, NVENC, ENGINES };
enum activity { H2D, D2H, D2D, ZERO_COPY, LAUNCH };

typedef _Atomic uint64_t counter;

struct tally {
    counter count, bytes, ns;
};

/* What the device's own clock said about `count` commands. */
struct device_time {
    counter count, ns;
};

struct device_identity {
    uint64_t api, type, unified_memory, shares_surfaces;
    char name[256], platform[128], library[1024];
    unsigned char bus_info[16], amd_topology[24], uuid[16];
};

struct device {
    counter key;
    struct device_identity is;
    counter queues, launches, work_items;
    struct tally moved[LAUNCH];
    struct device_time timed[LAUNCH];
    struct tally repeated; /* Uploads of what had been uploaded before. */
    struct {
        counter bytes, low_bits; /* Of the host's addresses, all or-ed together. */
    } misaligned[D2H + 1];
};

struct kernel {
    counter key;
    uint64_t device, order; /* The order of first launches. */
    char name[128];
    counter launches;
    struct device_time timed;
};

struct traffic {
    struct tally moved[D2H + 1];
    struct tally unchanged; /* Uploads of what an earlier download brought. */
    struct tally reworked;  /* Other uploads that follow a download of their size. */
};

/* What lies between two kernels that one process launched in a row on one device. */
struct boundary {
    counter key;
    uint64_t device, from, to;
    counter crossings;
    struct traffic traffic;
};

struct span {
    uint64_t activity, device, kernel, bytes, process, thread, start, ns, device_start, device_ns;
};

/* One video API in one direction. */
struct engine {
    counter loaded, hooked;
    char library[1024];
    counter asked, refused;  /* Requests for a decoder or an encoder, and those of them that a decoy turned down. */
    counter frames, failed;  /* Pictures. */
    counter pixels;          /* Of the last picture. */
    struct tally copied;     /* Downloads for a decoder, and uploads for an encoder. */
    counter shared;          /* Surfaces that OpenCL took from a decoder, or filled for an encoder. */
    struct tally computed;   /* Downloads of what OpenCL had written. */
};

/* What the program, and not another driver, wanted of CUDA's. */
struct cuda_use {
    counter sought, hooked;          /* Searches for its library, and its functions that were bound. */
    counter asked, asked_by_runtime; /* Calls that start it or count its devices; those through cuGetProcAddress. */
    counter refused, error;          /* Calls that a decoy turned down, and why it last failed to start. */
};

struct library {
    counter key;
    char name[56];
};

struct record {
    uint64_t size, options; /* Written by the module. */
    counter processes, runtimes, blind_spots, device_queries, types_asked, kernels_named, spans_wanted;
    counter ffmpegs, hwaccel_asked, hwaccel_served; /* FFmpeg's processes, those with -hwaccel, those that got it. */
    struct cuda_use cuda;
    struct engine engines[ENGINES];
    struct device devices[DEVICES];
    struct kernel kernels[KERNELS];
    struct boundary boundaries[BOUNDARIES];
    struct span spans[SPANS];
    struct library libraries[LIBRARIES];
};
