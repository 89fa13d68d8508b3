/* A VA-API driver with NV12 surfaces in ordinary memory. Its ids are places in one table. */
#include "common.h"

#include <va/va_backend.h>

#ifndef DECODE
#define DECODE VAProfileH264ConstrainedBaseline, VAProfileH264Main, VAProfileH264High, VAProfileHEVCMain
#endif
#ifndef ENCODE
#define ENCODE VAProfileH264ConstrainedBaseline, VAProfileH264Main, VAProfileH264High
#endif
#define DRIVER VADriverContextP driver

static const VAProfile decoded[] = {VAProfileNone, DECODE}, encoded[] = {VAProfileNone, ENCODE};
static const VAImageFormat NV12 = {.fourcc = VA_FOURCC_NV12};

static struct object {
    VAProfile profile;
    VAEntrypoint entrypoint;
    unsigned width, height, link; /* An image's buffer, or a context's target. */
    void *data;
    int owns_data, is_used;
} objects[1 << 16];
static _Atomic unsigned object_count;

static VAStatus add(unsigned *id, struct object object) {
    while (objects[*id = 1 + object_count++ % (LENGTH(objects) - 1)].is_used) continue;
    objects[*id] = object, objects[*id].is_used = 1;
    return VA_STATUS_SUCCESS;
}

static size_t size_of(unsigned id) { return objects[id].width * objects[id].height * 3 / 2; }

/* For the OpenCL runtime that shares its surfaces. */
void standin_surface_size(VASurfaceID id, size_t *width, size_t *height) {
    *width = objects[id].width, *height = objects[id].height;
}

static int has(const VAProfile *list, size_t length, VAProfile profile) {
    if (fault("no_profile") && profile != VAProfileHEVCMain) return 0;
    while (--length)
        if (list[length] == profile) return 1;
    return 0;
}

static VAStatus entrypoints(DRIVER, VAProfile profile, VAEntrypoint *out, int *count) {
    *count = 0;
    if (has(decoded, LENGTH(decoded), profile)) out[(*count)++] = VAEntrypointVLD;
    if (has(encoded, LENGTH(encoded), profile) && !fault("no_encoder")) out[(*count)++] = VAEntrypointEncSlice;
    return *count ? VA_STATUS_SUCCESS : VA_STATUS_ERROR_UNSUPPORTED_PROFILE;
}

static VAStatus profiles(DRIVER, VAProfile *out, int *count) {
    *count = 0;
    for (VAProfile profile = 0; profile < 40; profile++)
        if (!entrypoints(driver, profile, (VAEntrypoint[2]){0}, &(int){0})) out[(*count)++] = profile;
    return VA_STATUS_SUCCESS;
}

static unsigned largest(void) { return fault("small") ? 64 : 4096; }

static VAStatus attributes(DRIVER, VAProfile profile, VAEntrypoint entrypoint, VAConfigAttrib *list, int count) {
    int deep = profile == VAProfileHEVCMain10 || profile == VAProfileVP9Profile2;
    unsigned formats = VA_RT_FORMAT_YUV420 | (deep ? VA_RT_FORMAT_YUV420_10 : 0);
    if (profile == 39) formats = VA_RT_FORMAT_YUV420_12 | VA_RT_FORMAT_YUV422_10; /* AV1's 2, newer than the headers. */
    for (; count--; list++) switch (list->type) {
        case VAConfigAttribRTFormat: list->value = formats; break;
        case VAConfigAttribRateControl: list->value = VA_RC_CQP | VA_RC_CBR | VA_RC_VBR; break;
        case VAConfigAttribEncMaxRefFrames: list->value = 1; break;
        case VAConfigAttribMaxPictureWidth:
        case VAConfigAttribMaxPictureHeight: list->value = largest(); break;
        default: list->value = VA_ATTRIB_NOT_SUPPORTED;
        }
    return VA_STATUS_SUCCESS;
}

static VAStatus create_config(DRIVER, VAProfile profile, VAEntrypoint entrypoint, VAConfigAttrib *list, int count,
                              VAConfigID *id) {
    return entrypoints(driver, profile, (VAEntrypoint[2]){0}, &count) ?: add(id, (struct object){profile, entrypoint});
}

static VAStatus config_of(DRIVER, VAConfigID id, VAProfile *profile, VAEntrypoint *entrypoint, VAConfigAttrib *list,
                          int *count) {
    return *profile = objects[id].profile, *entrypoint = objects[id].entrypoint, *count = 0, VA_STATUS_SUCCESS;
}

static VAStatus surface_attributes(DRIVER, VAConfigID config, VASurfaceAttrib *out, unsigned *count) {
    const VASurfaceAttrib all[] = {
        {VASurfaceAttribPixelFormat, VA_SURFACE_ATTRIB_GETTABLE | VA_SURFACE_ATTRIB_SETTABLE,
         {VAGenericValueTypeInteger, {VA_FOURCC_NV12}}},
        {VASurfaceAttribMaxWidth, VA_SURFACE_ATTRIB_GETTABLE, {VAGenericValueTypeInteger, {largest()}}},
        {VASurfaceAttribMaxHeight, VA_SURFACE_ATTRIB_GETTABLE, {VAGenericValueTypeInteger, {largest()}}},
    };
    if (out) memcpy(out, all, sizeof all);
    *count = LENGTH(all);
    return VA_STATUS_SUCCESS;
}

static VAStatus create_surfaces(DRIVER, unsigned format, unsigned width, unsigned height, VASurfaceID *out,
                                unsigned count, VASurfaceAttrib *list, unsigned listed) {
    while (count--) add(out++, (struct object){.width = width, .height = height, .data = calloc(2 * width, height)});
    return VA_STATUS_SUCCESS;
}

static VAStatus create_context(DRIVER, VAConfigID config, int width, int height, int flag, VASurfaceID *targets,
                               int count, VAContextID *id) {
    return fault("no_context") ? VA_STATUS_ERROR_ALLOCATION_FAILED : add(id, objects[config]);
}

static VAStatus create_buffer(DRIVER, VAContextID context, VABufferType type, unsigned size, unsigned count, void *data,
                              VABufferID *id) {
    static VACodedBufferSegment coded = {.size = sizeof PACKET, .buf = (void *)PACKET};
    if (type == VAEncCodedBufferType) return add(id, (struct object){.data = &coded});
    return add(id, (struct object){.data = calloc(count, size), .owns_data = 1});
}

static VAStatus destroy(DRIVER, unsigned id) {
    if (id < LENGTH(objects) && objects[id].owns_data) free(objects[id].data);
    if (id < LENGTH(objects)) objects[id] = (struct object){0};
    return VA_STATUS_SUCCESS;
}

static VAStatus destroy_image(DRIVER, VAImageID id) { return destroy(driver, objects[id].link), destroy(driver, id); }

static VAStatus map_buffer(DRIVER, VABufferID id, void **out) { return *out = objects[id].data, VA_STATUS_SUCCESS; }

static VAStatus begin_picture(DRIVER, VAContextID context, VASurfaceID target) {
    return objects[context].link = target, VA_STATUS_SUCCESS;
}

static VAStatus end_picture(DRIVER, VAContextID context) {
    unsigned target = objects[context].link;
    if (objects[context].entrypoint == VAEntrypointVLD) paint(objects[target].data, size_of(target));
    return fault("pictures") ? VA_STATUS_ERROR_OPERATION_FAILED : VA_STATUS_SUCCESS;
}

static VAStatus image_formats(DRIVER, VAImageFormat *out, int *count) { return *out = NV12, *count = 1, 0; }

static VAStatus describe(VAImage *image, unsigned width, unsigned height, void *data) {
    *image = (VAImage){.format = NV12, .width = width, .height = height, .data_size = width * height * 3 / 2,
                       .num_planes = 2, .pitches = {width, width}, .offsets = {0, width * height}};
    add(&image->buf, (struct object){.data = data});
    return add(&image->image_id, (struct object){.width = width, .height = height, .link = image->buf, .data = data});
}

static VAStatus create_image(DRIVER, VAImageFormat *format, int width, int height, VAImage *image) {
    describe(image, width, height, calloc(2 * width, height));
    return objects[image->buf].owns_data = 1, VA_STATUS_SUCCESS;
}

static VAStatus derive_image(DRIVER, VASurfaceID id, VAImage *image) {
    if (fault("no_derive")) return VA_STATUS_ERROR_OPERATION_FAILED;
    return describe(image, objects[id].width, objects[id].height, objects[id].data);
}

static VAStatus get_image(DRIVER, VASurfaceID id, int x, int y, unsigned width, unsigned height, VAImageID image) {
    return memcpy(objects[image].data, objects[id].data, size_of(image)), VA_STATUS_SUCCESS;
}

SUCCEEDS(vaCmExtSendReqMsg)

VAStatus __vaDriverInit_1_0(DRIVER) {
    start();
    if (fault("refuse")) return VA_STATUS_ERROR_UNKNOWN;
    struct VADriverVTable *table = driver->vtable;
    for (void **slot = (void **)table; slot <= (void **)&table->vaSetDisplayAttributes; slot++) *slot = succeed;
    table->vaQueryConfigProfiles = profiles, table->vaQueryConfigEntrypoints = entrypoints;
    table->vaGetConfigAttributes = attributes, table->vaCreateConfig = create_config;
    table->vaQuerySurfaceAttributes = surface_attributes, table->vaCreateSurfaces2 = create_surfaces;
    table->vaCreateContext = create_context, table->vaCreateBuffer = create_buffer, table->vaMapBuffer = map_buffer;
    table->vaDestroyBuffer = destroy, table->vaDestroyImage = destroy_image, table->vaDestroyContext = destroy;
    table->vaDestroyConfig = destroy, table->vaQueryConfigAttributes = config_of;
    table->vaBeginPicture = begin_picture, table->vaEndPicture = end_picture;
    table->vaQueryImageFormats = image_formats, table->vaCreateImage = create_image;
    table->vaDeriveImage = derive_image, table->vaGetImage = get_image, table->vaCopy = succeed;
    driver->max_profiles = 40, driver->max_entrypoints = 2, driver->max_attributes = 32;
    driver->max_image_formats = driver->max_subpic_formats = driver->max_display_attributes = 1;
    driver->str_vendor = "Stand-in VA-API driver";
    return VA_STATUS_SUCCESS;
}
