/* libnvidia-encode. Every picture becomes the same few bytes. */
#include "common.h"

#include <ffnvcodec/nvEncodeAPI.h>

static NVENCSTATUS open_session(NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS *options, void **session) {
    return fault("no_encoder") ? NV_ENC_ERR_UNSUPPORTED_DEVICE : (*session = malloc(1), NV_ENC_SUCCESS);
}

static NVENCSTATUS count_codecs(void *session, uint32_t *count) { return *count = 2, NV_ENC_SUCCESS; }

static NVENCSTATUS codecs(void *session, GUID *out, uint32_t room, uint32_t *count) {
    out[0] = NV_ENC_CODEC_H264_GUID, out[1] = NV_ENC_CODEC_HEVC_GUID;
    return count_codecs(session, count);
}

static NVENCSTATUS ability(void *session, GUID codec, NV_ENC_CAPS_PARAM *question, int *answer) {
    NV_ENC_CAPS what = question->capsToQuery;
    int is_hevc = !memcmp(&codec, &NV_ENC_CODEC_HEVC_GUID, sizeof codec);
    int is_size = what == NV_ENC_CAPS_WIDTH_MAX || what == NV_ENC_CAPS_HEIGHT_MAX;
    *answer = is_size ? 4096 : what == NV_ENC_CAPS_SUPPORT_10BIT_ENCODE && is_hevc;
    *answer |= what == 59 && fault("yuv422"); /* Newer than these headers. */
    return NV_ENC_SUCCESS;
}

struct input {
    uint32_t pitch;
    unsigned char pixels[];
};

static NVENCSTATUS create_input(void *session, NV_ENC_CREATE_INPUT_BUFFER *buffer) {
    struct input *input = buffer->inputBuffer = calloc(1, sizeof *input + 4 * buffer->width * buffer->height);
    return input->pitch = buffer->width, NV_ENC_SUCCESS;
}

static NVENCSTATUS lock_input(void *session, NV_ENC_LOCK_INPUT_BUFFER *lock) {
    struct input *input = lock->inputBuffer;
    return lock->bufferDataPtr = input->pixels, lock->pitch = input->pitch, NV_ENC_SUCCESS;
}

static NVENCSTATUS enrol(void *session, NV_ENC_REGISTER_RESOURCE *resource) {
    return resource->registeredResource = resource->resourceToRegister, NV_ENC_SUCCESS;
}

static NVENCSTATUS map_input(void *session, NV_ENC_MAP_INPUT_RESOURCE *map) {
    return map->mappedResource = map->registeredResource, map->mappedBufferFmt = NV_ENC_BUFFER_FORMAT_NV12, 0;
}

/* An output holds the time of its picture. */
static NVENCSTATUS create_output(void *session, NV_ENC_CREATE_BITSTREAM_BUFFER *buffer) {
    return buffer->bitstreamBuffer = calloc(1, sizeof(uint64_t)), NV_ENC_SUCCESS;
}

static NVENCSTATUS encode(void *session, NV_ENC_PIC_PARAMS *picture) {
    if (picture->outputBitstream) *(uint64_t *)picture->outputBitstream = picture->inputTimeStamp;
    return fault("pictures") ? NV_ENC_ERR_GENERIC : NV_ENC_SUCCESS;
}

static NVENCSTATUS lock_output(void *session, NV_ENC_LOCK_BITSTREAM *lock) {
    lock->bitstreamBufferPtr = (void *)PACKET, lock->bitstreamSizeInBytes = sizeof PACKET;
    lock->outputTimeStamp = *(uint64_t *)lock->outputBitstream, lock->pictureType = NV_ENC_PIC_TYPE_IDR;
    return NV_ENC_SUCCESS;
}

static const char *last_error(void *session) { return "the stand-in failed"; }

NVENCSTATUS NvEncodeAPIGetMaxSupportedVersion(uint32_t *version) {
    return *version = (fault("old_api") ? 11 : 13) << 4, NV_ENC_SUCCESS;
}

NVENCSTATUS NvEncodeAPICreateInstance(NV_ENCODE_API_FUNCTION_LIST *list) {
    for (void **slot = (void **)&list->nvEncOpenEncodeSession; slot < list->reserved2; slot++) *slot = succeed;
    list->nvEncOpenEncodeSessionEx = open_session, list->nvEncGetEncodeCaps = ability;
    list->nvEncGetEncodeGUIDCount = count_codecs, list->nvEncGetEncodeGUIDs = codecs;
    list->nvEncCreateInputBuffer = create_input, list->nvEncLockInputBuffer = lock_input;
    list->nvEncRegisterResource = enrol, list->nvEncMapInputResource = map_input;
    list->nvEncCreateBitstreamBuffer = create_output, list->nvEncLockBitstream = lock_output;
    list->nvEncEncodePicture = encode, list->nvEncGetLastErrorString = last_error;
    return NV_ENC_SUCCESS;
}
