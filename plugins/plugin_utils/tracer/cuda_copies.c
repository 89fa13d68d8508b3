/* CUDA's copies, and the waits for them. Only a profile looks at them. */
#include "cuda.h"

enum memory { HOST = 1, DEVICE = 2, ARRAY = 3, UNIFIED = 4 };
enum { MEMORY_TYPE = 2 };

struct copy_2d {
    struct side_2d {
        size_t x, y;
        unsigned kind;
        word host, device, array;
        size_t pitch;
    } from, to;
    size_t row, rows;
};
struct copy_3d {
    struct side_3d {
        size_t x, y, z, level;
        unsigned kind;
        word host, device, array, reserved;
        size_t pitch, rows;
    } from, to;
    size_t row, rows, slices;
};

/* Where one side of a copy starts. */
struct side {
    bool on_host;
    word address;
    size_t row_pitch, slice_pitch;
};

/* To boundaries.c, all of CUDA's streams are one queue. */
static void **no_table;
#define STREAMS ((cl_object)&no_table)

/* The driver knows no type for ordinary memory. */
static bool is_on_host(enum memory kind, word address) {
    if (kind != UNIFIED) return kind == HOST;
    unsigned type = DEVICE;
    if (!TELLS(cuPointerGetAttributes, 1, (int[]){MEMORY_TYPE}, (void *[]){&type}, address)) blind(CUDA_UNSEEN_COPIES);
    return type != DEVICE && type != ARRAY;
}

static struct side linear_side(enum memory kind, word address) {
    return (struct side){.on_host = is_on_host(kind, address), .address = address};
}

static struct side side_3d(const struct side_3d *side) {
    word base = side->kind == HOST ? side->host : side->kind == ARRAY ? side->array : side->device;
    size_t slice = side->pitch * side->rows, offset = side->x + side->y * side->pitch + side->z * slice;
    return (struct side){is_on_host(side->kind, base), base + offset, side->pitch, slice};
}

static struct side side_2d(const struct side_2d *s) {
    return side_3d(&(struct side_3d){s->x, s->y, 0, 0, s->kind, s->host, s->device, s->array, 0, s->pitch, 0});
}

/* FFmpeg copies each of NVDEC's frames on the GPU, and downloads that copy. */
static memo decoded;

static bool is_decoded(const struct side *side) {
    if (side->on_host) return false;
    return is_mapped_frame(side->address, side->row_pitch) || recall(decoded, (void *)side->address);
}

static int copy(const struct call *call, struct side from, struct side to, cl_vector size) {
    word stream = stream_of(call);
    bool blocking = call->binding->hook->stream == NO_STREAM, is_frame = is_decoded(&from);
    if ((from.on_host && to.on_host) || (!blocking && is_captured(call, stream))) return forward(call);
    if (!to.on_host) is_frame ? remember(decoded, (void *)to.address, true) : forget(decoded, (void *)to.address);
    if (is_frame && to.on_host) {
        uint64_t start = now(), bytes = size[0] * size[1] * size[2];
        int status = forward(call);
        if (status == CUDA_SUCCESS) note_copy(&record->engines[NVDEC].copied, bytes, now() - start);
        return status;
    }
    const struct side *host = from.on_host ? &from : to.on_host ? &to : &(struct side){0};
    struct command command = {
        .activity = from.on_host ? H2D : to.on_host ? D2H : D2D,
        .blocking = blocking,
        .memory = pitched((const void *)host->address, 1, size, host->row_pitch, host->slice_pitch),
        .device = cuda_device(),
    };
    begin(&command, NULL);
    command.queue = STREAMS;
    return end(&command, forward(call));
}

static int copy_linear(const struct call *call, enum memory from, enum memory to) {
    const word *words = call->words;
    return copy(call, linear_side(from, words[1]), linear_side(to, words[0]), (size_t[]){words[2], 1, 1});
}

static int upload(const struct call *call) { return copy_linear(call, HOST, DEVICE); }
static int download(const struct call *call) { return copy_linear(call, DEVICE, HOST); }
static int within(const struct call *call) { return copy_linear(call, DEVICE, DEVICE); }
static int either_way(const struct call *call) { return copy_linear(call, UNIFIED, UNIFIED); }

static int copy_2d(const struct call *call) {
    const struct copy_2d *it = (const void *)call->words[0];
    return it ? copy(call, side_2d(&it->from), side_2d(&it->to), (size_t[]){it->row, it->rows, 1}) : forward(call);
}

static int copy_3d(const struct call *call) {
    const struct copy_3d *it = (const void *)call->words[0];
    if (!it) return forward(call);
    return copy(call, side_3d(&it->from), side_3d(&it->to), (size_t[]){it->row, it->rows, it->slices});
}

bool node_copies_with_host(word node) {
    struct copy_3d it;
    return !TELLS(cuGraphMemcpyNodeGetParams, node, &it) || side_3d(&it.from).on_host != side_3d(&it.to).on_host;
}

static int unseen(const struct call *call) { return blind(CUDA_UNSEEN_COPIES), forward(call); }

static int wait(const struct call *call) {
    uint64_t start = now();
    int status = forward(call);
    if (status == CUDA_SUCCESS) note_wait(STREAMS, 0, NULL, now() - start);
    return status;
}

const struct cuda_hook cuda_copy_hooks[] = {
    {.name = "cuMemcpy", either_way},
    {.name = "cuMemcpyAsync", either_way, .stream = 3},
    {.name = "cuMemcpyHtoD", upload, .needs_v2 = true},
    {.name = "cuMemcpyHtoDAsync", upload, .stream = 3, .needs_v2 = true},
    {.name = "cuMemcpyDtoH", download, .needs_v2 = true},
    {.name = "cuMemcpyDtoHAsync", download, .stream = 3, .needs_v2 = true},
    {.name = "cuMemcpyDtoD", within, .needs_v2 = true},
    {.name = "cuMemcpyDtoDAsync", within, .stream = 3, .needs_v2 = true},
    {.name = "cuMemcpy2D", copy_2d, .needs_v2 = true},
    {.name = "cuMemcpy2DUnaligned", copy_2d, .needs_v2 = true},
    {.name = "cuMemcpy2DAsync", copy_2d, .stream = 1, .needs_v2 = true},
    {.name = "cuMemcpy3D", copy_3d, .needs_v2 = true},
    {.name = "cuMemcpy3DAsync", copy_3d, .stream = 1, .needs_v2 = true},
    {.name = "cuMemcpyHtoA", unseen},
    {.name = "cuMemcpyHtoAAsync", unseen},
    {.name = "cuMemcpyAtoH", unseen},
    {.name = "cuMemcpyAtoHAsync", unseen},
    {.name = "cuMemcpyBatchAsync", unseen},
    {.name = "cuMemcpy3DBatchAsync", unseen},
    {.name = "cuMemAllocManaged", unseen},
    {.name = "cuCtxSynchronize", wait},
    {.name = "cuStreamSynchronize", wait},
    {.name = "cuEventSynchronize", wait},
    {0},
};
