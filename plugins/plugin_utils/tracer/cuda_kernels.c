/* CUDA's kernels, launched one by one or as a graph. */
#include "cuda.h"

#include <sys/mman.h>

enum { KERNEL_NODE = 0, COPY_NODE = 1, GRAPH_NODE = 4, CONDITIONAL_NODE = 13 };

struct shape {
    unsigned grid[3], block[3], shared_bytes;
};
struct launch_config {
    struct shape shape;
    word stream;
};
struct launch_on_device {
    word function;
    struct shape shape;
    word stream, values;
};
struct kernel_node {
    word function;
    struct shape shape;
    word values, extra, kernel, context;
};

static memo kernels;

/* A launch takes a module's function or a library's kernel. Drivers before 545 name neither. */
static unsigned kernel_row(word function, unsigned device) {
    unsigned row = recall(kernels, (cl_object)function);
    if (row && record->kernels[row].device == device) return row;
    const char *name = NULL;
    bool named = function && (TELLS(cuFuncGetName, &name, function) || TELLS(cuKernelGetName, &name, function));
    row = named_kernel(named && name ? name : UNNAMED, device);
    remember(kernels, (cl_object)function, row);
    return row;
}

/* The addresses of its functions may be other functions' next. */
static int unload(const struct call *call) {
    for (size_t index = 0; index < LENGTH(kernels); index++)
        if (kernels[index]) kernels[index] = 0;
    return forward(call);
}

/* The decoy for a program whose video needs CUDA too: a GPU for which none of its code was built. */
static bool refuses_code(void) {
    bool refused = wanted(CUDA_KERNEL_DECOY | CUDA_DECOY);
    if (refused) record->cuda.refused++;
    return refused;
}

static int load(const struct call *call) { return refuses_code() ? CUDA_NO_BINARY_FOR_GPU : forward(call); }

static uint64_t threads_of(const struct shape *shape) {
    uint64_t threads = 1;
    for (int axis = 0; axis < 3; axis++) threads *= (uint64_t)shape->grid[axis] * shape->block[axis];
    return threads;
}

static int launch(const struct call *call, word function, uint64_t threads, word stream) {
    if (refuses_code()) return CUDA_NO_BINARY_FOR_GPU;
    struct command command = {.activity = LAUNCH, .work_items = threads};
    begin(&command, NULL);
    int status = forward(call);
    if (status != CUDA_SUCCESS || is_captured(call, stream)) return status;
    command.device = cuda_device();
    command.kernel = kernel_row(function, command.device);
    return end(&command, status);
}

static int launch_with_sizes(const struct call *call) {
    const word *size = call->words + 1;
    struct shape shape = {{size[0], size[1], size[2]}, {size[3], size[4], size[5]}, 0};
    return launch(call, call->words[0], threads_of(&shape), stream_of(call));
}

static int launch_with_config(const struct call *call) {
    const struct launch_config *config = (const void *)call->words[0];
    return config ? launch(call, call->words[1], threads_of(&config->shape), config->stream) : forward(call);
}

/* It counts as one launch, on the thread's device. */
static int launch_on_several(const struct call *call) {
    const struct launch_on_device *first = (const void *)call->words[0];
    uint64_t devices = (unsigned)call->words[1];
    return first && devices ? launch(call, first->function, devices * threads_of(&first->shape), 0) : forward(call);
}

/* Its size was set by earlier calls. */
static int launch_as_of_old(const struct call *call) { return launch(call, call->words[0], 1, stream_of(call)); }

/* What a graph held when it was made ready to launch. The oldest make room for new ones. */
static struct graph {
    uint64_t launches, threads;
    bool copies;
    struct {
        unsigned kernel, launches;
    } parts[64];
} graphs[1024];
static _Atomic word executables[LENGTH(graphs)];
static _Atomic size_t graph_count;

static void add_kernel(struct graph *graph, word function, uint64_t threads) {
    unsigned row = kernel_row(function, cuda_device());
    size_t part = 0;
    graph->launches++, graph->threads += threads;
    while (part < LENGTH(graph->parts) && graph->parts[part].launches && graph->parts[part].kernel != row) part++;
    if (part == LENGTH(graph->parts)) return blind(TABLE_FULL);
    graph->parts[part].kernel = row, graph->parts[part].launches++;
}

static void add_nodes(struct graph *graph, word source);

static void add_node(struct graph *graph, word node) {
    int type = CONDITIONAL_NODE;
    struct kernel_node kernel = {0};
    word child;
    (void)TELLS(cuGraphNodeGetType, node, &type);
    if (type == KERNEL_NODE) {
        (void)(TELLS(cuGraphKernelNodeGetParams_v2, node, &kernel) || TELLS(cuGraphKernelNodeGetParams, node, &kernel));
        add_kernel(graph, kernel.function ? kernel.function : kernel.kernel, threads_of(&kernel.shape));
    } else if (type == COPY_NODE) {
        graph->copies |= wanted(COPIES) && node_copies_with_host(node);
    } else if (type == GRAPH_NODE && TELLS(cuGraphChildGraphNodeGetGraph, node, &child)) {
        add_nodes(graph, child);
    } else if (type == CONDITIONAL_NODE) { /* Only the GPU knows what it does. */
        add_kernel(graph, 0, 1);
        graph->copies = true;
    }
}

static void add_nodes(struct graph *graph, word source) {
    size_t count = 0;
    if (!TELLS(cuGraphGetNodes, source, NULL, &count) || !count) return;
    size_t bytes = count * sizeof(word);
    word *nodes = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (nodes == MAP_FAILED) return blind(DRIVER_NOT_HOOKED);
    if (TELLS(cuGraphGetNodes, source, nodes, &count))
        for (size_t index = 0; index < count; index++) add_node(graph, nodes[index]);
    munmap(nodes, bytes);
}

static struct graph *known_graph(word executable) {
    size_t count = graph_count < LENGTH(graphs) ? graph_count : LENGTH(graphs);
    for (size_t index = 0; index < count; index++)
        if (executables[index] == executable) return &graphs[index];
    return NULL;
}

static int instantiate(const struct call *call) {
    int status = forward(call);
    if (status != CUDA_SUCCESS) return status;
    word executable = *(word *)call->words[0];
    struct graph *graph = known_graph(executable);
    if (!graph) graph = &graphs[graph_count++ % LENGTH(graphs)];
    *graph = (struct graph){0};
    add_nodes(graph, call->words[1]);
    executables[graph - graphs] = executable;
    return status;
}

/* Among boundaries and spans, a graph stands as its first kernel. One that has been forgotten counts as one kernel. */
static int launch_graph(const struct call *call) {
    const struct graph *graph = known_graph(call->words[0]);
    if (wanted(COPIES) && (!graph || graph->copies)) blind(CUDA_UNSEEN_COPIES);
    if (!graph) return launch(call, 0, 1, stream_of(call));
    if (!graph->launches) return forward(call);
    if (refuses_code()) return CUDA_NO_BINARY_FOR_GPU;
    struct command command = {.activity = LAUNCH, .kernel = graph->parts[0].kernel, .work_items = graph->threads};
    begin(&command, NULL);
    int status = forward(call);
    if (status != CUDA_SUCCESS) return status;
    command.device = cuda_device();
    record->devices[command.device].launches += graph->launches - 1;
    for (size_t part = 0; part < LENGTH(graph->parts) && graph->parts[part].launches; part++)
        record->kernels[graph->parts[part].kernel].launches += graph->parts[part].launches - !part;
    return end(&command, status);
}

const struct cuda_hook cuda_kernel_hooks[] = {
    {.name = "cuLaunchKernel", launch_with_sizes, .stream = 8},
    {.name = "cuLaunchCooperativeKernel", launch_with_sizes, .stream = 8},
    {.name = "cuLaunchKernelEx", launch_with_config},
    {.name = "cuLaunchCooperativeKernelMultiDevice", launch_on_several},
    {.name = "cuLaunch", launch_as_of_old},
    {.name = "cuLaunchGrid", launch_as_of_old},
    {.name = "cuLaunchGridAsync", launch_as_of_old, .stream = 3},
    {.name = "cuGraphInstantiate", instantiate},
    {.name = "cuGraphInstantiateWithFlags", instantiate},
    {.name = "cuGraphInstantiateWithParams", instantiate},
    {.name = "cuGraphLaunch", launch_graph, .stream = 1},
    {.name = "cuModuleLoad", load},
    {.name = "cuModuleLoadData", load},
    {.name = "cuModuleLoadDataEx", load},
    {.name = "cuModuleLoadFatBinary", load},
    {.name = "cuLibraryLoadData", load},
    {.name = "cuLibraryLoadFromFile", load},
    {.name = "cuModuleUnload", unload},
    {.name = "cuLibraryUnload", unload},
    {0},
};
