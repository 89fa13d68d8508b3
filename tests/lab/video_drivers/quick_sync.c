/* Decodes a picture and fetches it as Quick Sync does: with vaCopy, or with any argument, by kernels of its own. */
#include <fcntl.h>
#include <va/va.h>
#include <va/va_drm.h>

#define NUMBER(type, number) {type, VA_SURFACE_ATTRIB_SETTABLE, {VAGenericValueTypeInteger, {number}}}

int main(int count, char **words) {
    VADisplay display = vaGetDisplayDRM(open("/dev/dri/renderD129", O_RDWR));
    VASurfaceAttrib own_memory[] = {NUMBER(VASurfaceAttribPixelFormat, VA_FOURCC_NV12),
                                    NUMBER(VASurfaceAttribMemoryType, VA_SURFACE_ATTRIB_MEM_TYPE_USER_PTR)};
    VACopyObject frame = {VACopyObjectSurface}, fetched = {VACopyObjectSurface};
    VAConfigID config;
    VAContextID context;
    return vaInitialize(display, &(int){0}, &(int){0}) ||
           vaCreateConfig(display, VAProfileH264High, VAEntrypointVLD, 0, 0, &config) ||
           vaCreateSurfaces(display, VA_RT_FORMAT_YUV420, 320, 240, &frame.object.surface_id, 1, 0, 0) ||
           vaCreateSurfaces(display, VA_FOURCC_NV12, 320, 240, &fetched.object.surface_id, 1, own_memory, 2) ||
           vaCreateContext(display, config, 320, 240, 0, 0, 0, &context) ||
           vaBeginPicture(display, context, frame.object.surface_id) || vaEndPicture(display, context) ||
           (count > 1 ? !vaGetLibFunc(display, "vaCmExtSendReqMsg")
                      : vaCopy(display, &fetched, &frame, (VACopyOption){0}));
}
