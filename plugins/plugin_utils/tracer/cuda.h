/* The part of CUDA's driver API that the tracer needs, and what the files that follow CUDA share. */
#pragma once
#include "tracer.h"

enum { CUDA_SUCCESS = 0, CUDA_NO_DEVICE = 100, CUDA_NO_BINARY_FOR_GPU = 209 };

/* CUDA's functions take only integers and pointers, each in a word of its own, and ignore any words beyond theirs. */
typedef uintptr_t word;
enum { CUDA_WORDS = 11 };
#define EACH_WORD(X) X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10)
#define PARAMETER(n) word word_##n

/* One of the driver's functions, as a program came by it. */
struct binding {
    uintptr_t library; /* 0 if it is free. */
    void *real;
    const struct cuda_hook *hook;
    bool per_thread; /* The twin for which stream 0 is the thread's own. */
    bool looked_up;  /* From cuGetProcAddress, as CUDA's runtime gets all of them. */
};

struct call {
    const struct binding *binding;
    word words[CUDA_WORDS];
};
int forward(const struct call *call);

enum { NO_STREAM = 0 };
struct cuda_hook {
    const char *name; /* Without _v2, _ptds or _ptsz. */
    int (*body)(const struct call *);
    unsigned stream; /* Which word it is. */
    bool needs_v2;   /* Its first version had sizes of 32 bits. */
};
extern const struct cuda_hook cuda_kernel_hooks[], cuda_copy_hooks[];

/* What the tracer asks the driver. An old one lacks some. */
#define EACH_QUESTION(X)                                            \
    X(cuCtxGetDevice, int *)                                        \
    X(cuDeviceGetName, char *, int, int)                            \
    X(cuDeviceGetAttribute, int *, int, int)                        \
    X(cuStreamIsCapturing, word, int *)                             \
    X(cuFuncGetName, const char **, word)                           \
    X(cuKernelGetName, const char **, word)                         \
    X(cuPointerGetAttributes, unsigned, const int *, void **, word) \
    X(cuGraphGetNodes, word, word *, size_t *)                      \
    X(cuGraphNodeGetType, word, int *)                              \
    X(cuGraphKernelNodeGetParams, word, void *)                     \
    X(cuGraphKernelNodeGetParams_v2, word, void *)                  \
    X(cuGraphMemcpyNodeGetParams, word, void *)                     \
    X(cuGraphChildGraphNodeGetGraph, word, word *)
#define DECLARE_QUESTION(name, ...) int (*name)(__VA_ARGS__);
extern struct questions {
    EACH_QUESTION(DECLARE_QUESTION)
} driver;
void question(uintptr_t library);
void stop_questioning(uintptr_t library);
#define TELLS(name, ...) (driver.name && driver.name(__VA_ARGS__) == CUDA_SUCCESS)

/* The row of the calling thread's device. */
unsigned cuda_device(void);
/* Whether this call only adds to a graph, and so does nothing yet. */
bool is_captured(const struct call *call, word stream);
static inline word stream_of(const struct call *call) {
    return call->binding->hook->stream == NO_STREAM ? 0 : call->words[call->binding->hook->stream];
}
bool node_copies_with_host(word node);
