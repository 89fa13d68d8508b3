/* libnvcuvid, with the abilities of an H100. */
#include "common.h"

#include <dlfcn.h>
#include <ffnvcodec/dynlink_cuda.h>
#include <ffnvcodec/dynlink_cuviddec.h>

struct decoder {
    size_t pitch, size;
    unsigned char pixels[];
};

int cuvidGetDecoderCaps(CUVIDDECODECAPS *caps) {
    int deep = caps->nBitDepthMinus8, plain = caps->eChromaFormat == cudaVideoChromaFormat_420;
    switch (caps->eCodecType) {
    case cudaVideoCodec_H264: caps->bIsSupported = plain && !deep && !fault("no_profile"); break;
    case cudaVideoCodec_HEVC: caps->bIsSupported = plain || caps->eChromaFormat == cudaVideoChromaFormat_444; break;
    case cudaVideoCodec_VP9: caps->bIsSupported = plain; break;
    case cudaVideoCodec_MPEG2:
    case cudaVideoCodec_JPEG: caps->bIsSupported = plain && !deep; break;
    default: caps->bIsSupported = 0;
    }
    caps->nNumNVDECs = 7;
    caps->nMaxWidth = caps->nMaxHeight = fault("small") ? 64 : 4096;
    caps->nMaxMBCount = 1 << 16;
    return 0;
}

int cuvidCreateDecoder(struct decoder **out, CUVIDDECODECREATEINFO *info) {
    if (fault("no_context")) return 2;
    size_t size = info->ulTargetWidth * info->ulTargetHeight * 3 / 2;
    *out = calloc(1, sizeof **out + size);
    **out = (struct decoder){info->ulTargetWidth, size};
    return 0;
}

int cuvidDecodePicture(struct decoder *decoder, CUVIDPICPARAMS *picture) { return fault("pictures") ? 999 : 0; }

SUCCEEDS(cuvidDecodePictureAsync)

/* It converts each frame with a kernel of its own. */
int cuvidMapVideoFrame64(struct decoder *decoder, int index, void **frame, unsigned *pitch, void *options) {
    tcuLaunchKernel *launch = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel");
    launch((CUfunction) "ConvertNV12", 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
    paint(decoder->pixels, decoder->size);
    return *frame = decoder->pixels, *pitch = decoder->pitch, 0;
}

SUCCEEDS(cuvidDestroyDecoder) SUCCEEDS(cuvidGetDecodeStatus) SUCCEEDS(cuvidReconfigureDecoder)
SUCCEEDS(cuvidUnmapVideoFrame64) SUCCEEDS(cuvidCtxLockCreate) SUCCEEDS(cuvidCtxLockDestroy) SUCCEEDS(cuvidCtxLock)
SUCCEEDS(cuvidCtxUnlock) SUCCEEDS(cuvidCreateVideoSource) SUCCEEDS(cuvidCreateVideoSourceW)
SUCCEEDS(cuvidDestroyVideoSource) SUCCEEDS(cuvidSetVideoSourceState) SUCCEEDS(cuvidGetVideoSourceState)
SUCCEEDS(cuvidGetSourceVideoFormat) SUCCEEDS(cuvidGetSourceAudioFormat) SUCCEEDS(cuvidCreateVideoParser)
SUCCEEDS(cuvidParseVideoData) SUCCEEDS(cuvidDestroyVideoParser)
