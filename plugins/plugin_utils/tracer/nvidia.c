/* NVDEC and NVENC, linked or opened. The layouts are those of NVIDIA's Video Codec SDK, cut to their first members. */
#include "tracer.h"

enum { CUDA_NOT_SUPPORTED = 801, NVENC_UNSUPPORTED_PARAM = 12, NVENC_NEED_MORE_INPUT = 17, END_OF_STREAM = 8 };

struct decoder_abilities {
    uint32_t question[6];
    unsigned char supported;
};
struct decoded_picture {
    int width_in_blocks, height_in_blocks, index, is_field, is_bottom, is_second;
};
struct input_lock {
    uint32_t version, flags;
    cl_object buffer;
};
struct encoded_picture {
    uint32_t version, width, height, pitch, flags, index;
    uint64_t time, duration;
    cl_object input, output, event;
    uint32_t format;
};
struct encoder_functions {
    uint32_t version, reserved;
    void *before[11];
    int (*initialize)(void *, void *);
    void *buffers[4];
    int (*encode)(void *, struct encoded_picture *);
    void *outputs[2];
    int (*lock_input)(void *, struct input_lock *);
    int (*unlock_input)(void *, cl_object);
};

static int (*real_abilities)(struct decoder_abilities *), (*real_create_decoder)(void *, void *);
static int (*real_decode)(void *, struct decoded_picture *), (*real_create_instance)(struct encoder_functions *);
static int (*real_decode_in_stream)(void *, struct decoded_picture *, void *);
static int (*real_map_frame)(void *, int, uintptr_t *, unsigned *, void *);
static struct encoder_functions encoder;

static int abilities(struct decoder_abilities *answer) {
    int status = real_abilities(answer);
    if (!status && refuses(NVDEC)) answer->supported = false;
    return status;
}

static int create_decoder(void *out, void *shape) {
    return refuses(NVDEC) ? CUDA_NOT_SUPPORTED : real_create_decoder(out, shape);
}

static _Atomic size_t picture_rows;

static int decoded(int status, const struct decoded_picture *picture) {
    if (!picture || (picture->is_field && picture->is_second)) return status;
    picture_rows = 16 * (size_t)picture->height_in_blocks;
    note_picture(NVDEC, !status, 256 * (uint64_t)picture->width_in_blocks * picture->height_in_blocks);
    return status;
}

static int decode(void *decoder, struct decoded_picture *picture) {
    return decoded(real_decode(decoder, picture), picture);
}

static int decode_in_stream(void *decoder, struct decoded_picture *picture, void *stream) {
    return decoded(real_decode_in_stream(decoder, picture, stream), picture);
}

/* The frames that were mapped last, so that a copy of one is told from a copy of what a kernel wrote. */
static struct mapped {
    _Atomic uintptr_t address, pitch;
} mapped[16];
static _Atomic size_t map_count;

static int map_frame(void *decoder, int index, uintptr_t *address, unsigned *pitch, void *options) {
    int status = real_map_frame(decoder, index, address, pitch, options);
    if (status) return status;
    struct mapped *frame = &mapped[map_count++ % LENGTH(mapped)];
    frame->address = *address;
    frame->pitch = *pitch;
    return status;
}

/* A frame has up to three planes. */
bool is_mapped_frame(uintptr_t address, size_t pitch) {
    for (const struct mapped *each = mapped; pitch && each < mapped + LENGTH(mapped); each++)
        if (each->pitch == pitch && address - each->address < 3 * pitch * picture_rows) return true;
    return false;
}

static int initialize(void *session, void *options) {
    return refuses(NVENC) ? NVENC_UNSUPPORTED_PARAM : encoder.initialize(session, options);
}

/* A program locks an input buffer to write a frame from the host into it. */
static memo filled;
static struct locked {
    cl_object buffer;
    uint64_t since;
} locked[64];
static size_t lock_count;

static int lock_input(void *session, struct input_lock *input) {
    int status = encoder.lock_input(session, input);
    if (status) return status;
    remember(filled, input->buffer, true);
    lock();
    locked[lock_count++ % LENGTH(locked)] = (struct locked){input->buffer, now()};
    unlock();
    return status;
}

static int unlock_input(void *session, cl_object buffer) {
    int status = encoder.unlock_input(session, buffer);
    lock();
    for (struct locked *each = locked; buffer && each < locked + LENGTH(locked); each++) {
        if (each->buffer != buffer) continue;
        record->engines[NVENC].copied.ns += now() - each->since;
        each->buffer = NULL;
    }
    unlock();
    return status;
}

static unsigned bits_per_pixel(uint32_t format) {
    switch (format) {
    case 0x1: case 0x10: case 0x100: return 12; /* NV12, YV12 and IYUV. */
    case 0x1000: case 0x10000: return 24;       /* 4:4:4, and 4:2:0 in ten bits. */
    case 0x100000: return 48;                   /* 4:4:4 in ten bits. */
    default: return 32;
    }
}

static int encode(void *session, struct encoded_picture *picture) {
    int status = encoder.encode(session, picture);
    if (!picture || picture->flags & END_OF_STREAM) return status;
    uint64_t pixels = (uint64_t)picture->width * picture->height;
    note_picture(NVENC, !status || status == NVENC_NEED_MORE_INPUT, pixels);
    if (recall(filled, picture->input))
        note_copy(&record->engines[NVENC].copied, pixels * bits_per_pixel(picture->format) / 8, 0);
    forget(filled, picture->input);
    return status;
}

static int create_instance(struct encoder_functions *functions) {
    int status = real_create_instance(functions);
    if (status) return status;
    encoder = *functions;
    functions->initialize = initialize, functions->encode = encode;
    functions->lock_input = lock_input, functions->unlock_input = unlock_input;
    return status;
}

/* Whether calls into this library are of interest. */
bool note_nvidia_library(const char *path) {
    bool decodes = strstr(path, "/libnvcuvid.so"), encodes = strstr(path, "/libnvidia-encode.so");
    if (decodes || encodes) note_library(decodes ? NVDEC : NVENC, path);
    return decodes || encodes || strstr(path, "/libcuda.so");
}

void *wrap_nvidia_video(const char *name, void *address) {
    record->engines[name[0] == 'c' ? NVDEC : NVENC].hooked++;
    if (!strcmp(name, "cuvidGetDecoderCaps")) return real_abilities = address, abilities;
    if (!strcmp(name, "cuvidCreateDecoder")) return real_create_decoder = address, create_decoder;
    if (!strcmp(name, "cuvidDecodePicture")) return real_decode = address, decode;
    if (!strcmp(name, "cuvidDecodePictureAsync")) return real_decode_in_stream = address, decode_in_stream;
    if (!strcmp(name, "cuvidMapVideoFrame64") && wanted(COPIES)) return real_map_frame = address, map_frame;
    if (!strcmp(name, "NvEncodeAPICreateInstance")) return real_create_instance = address, create_instance;
    return address;
}
