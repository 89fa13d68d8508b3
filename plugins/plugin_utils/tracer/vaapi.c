/*
 * VA-API. libva finds a driver's entry point with dlsym, and the driver fills in a table of functions, in which the
 * tracer then puts its hooks. So it does not matter how the program came by libva. The layouts are va_backend.h's.
 */
#include "tracer.h"

typedef uint32_t va_id;
struct va_driver {
    void *data, **table;
};
struct va_image {
    va_id id;
    uint32_t fourcc, rest_of_format[11];
    va_id buffer;
    uint16_t width, height;
    uint32_t size;
}; /* Its first members. */
struct va_attribute {
    int type, flags;
    struct {
        int type;
        union {
            int32_t number;
            void *pointer;
        };
    } value;
};
struct va_copied {
    int type;
    va_id id;
};

enum { VA_SUCCESS = 0, VA_UNSUPPORTED_PROFILE = 12, VA_MAP_READ = 1, VA_MAP_WRITE = 2, VA_SLOTS = 60 };
enum { VA_PIXEL_FORMAT = 1, VA_MEMORY_TYPE = 6, VA_USER_POINTER = 4, VA_COPY_OF_SURFACE = 0 };
enum { ENTRY_DECODE = 1, ENTRY_ENCODE = 6, ENTRY_ENCODE_PICTURE = 7, ENTRY_ENCODE_LOW_POWER = 8 };

#define DRIVER struct va_driver *driver
FUNCTION(0, int, vaTerminate, DRIVER);
FUNCTION(4, int, vaCreateConfig, DRIVER, int, int, void *, int, va_id *);
FUNCTION(5, int, vaDestroyConfig, DRIVER, va_id);
FUNCTION(8, int, vaDestroySurfaces, DRIVER, va_id *, int);
FUNCTION(9, int, vaCreateContext, DRIVER, va_id, int, int, int, va_id *, int, va_id *);
FUNCTION(10, int, vaDestroyContext, DRIVER, va_id);
FUNCTION(13, int, vaMapBuffer, DRIVER, va_id, void **);
FUNCTION(14, int, vaUnmapBuffer, DRIVER, va_id);
FUNCTION(16, int, vaBeginPicture, DRIVER, va_id, va_id);
FUNCTION(18, int, vaEndPicture, DRIVER, va_id);
FUNCTION(24, int, vaCreateImage, DRIVER, void *, int, int, struct va_image *);
FUNCTION(25, int, vaDeriveImage, DRIVER, va_id, struct va_image *);
FUNCTION(26, int, vaDestroyImage, DRIVER, va_id);
FUNCTION(28, int, vaGetImage, DRIVER, va_id, int, int, unsigned, unsigned, va_id);
FUNCTION(29, int, vaPutImage, DRIVER, va_id, va_id, int, int, unsigned, unsigned, int, int, unsigned, unsigned);
FUNCTION(45, int, vaCreateSurfaces2, DRIVER, unsigned, unsigned, unsigned, va_id *, unsigned, struct va_attribute *,
         unsigned);
FUNCTION(58, int, vaCopy, DRIVER, struct va_copied *, struct va_copied *, uint32_t);
FUNCTION(59, int, vaMapBuffer2, DRIVER, va_id, void **, uint32_t);

/* One for each display that is open. */
static struct display {
    struct va_driver *_Atomic driver;
    void *original[VA_SLOTS];
} displays[256];

static struct display *display_of(DRIVER) {
    for (struct display *display = displays; display < displays + LENGTH(displays); display++)
        if (display->driver == driver) return display;
    return NULL;
}
#define VA(name, ...) ((name##_fn *)display_of(driver)->original[name##_slot])(driver, ##__VA_ARGS__)

/* Who wrote a surface last. Its id may be 0, which a memo cannot hold. */
enum writer { NOBODY, DRIVER_ITSELF, A_KERNEL };
static memo surfaces;
#define SURFACE(id) ((cl_object)((uintptr_t)(id) + 1))

enum kind { CONFIG, CONTEXT, IMAGE, HOST_SURFACE };
static struct object {
    struct va_driver *driver;
    enum kind kind;
    va_id id, buffer, surface;
    enum engine_kind engine; /* ENGINES for what neither decodes nor encodes. */
    bool derived;
    uint32_t map_flags;
    uint64_t pixels, bytes, mapped_at;
} objects[1024];
static size_t object_count;

/* These two need the lock. */
static struct object *find(DRIVER, enum kind kind, va_id id) {
    for (struct object *object = objects; object < objects + object_count; object++)
        if (object->driver == driver && object->kind == kind && object->id == id) return object;
    return NULL;
}

static struct object *derived_image(DRIVER, va_id buffer) {
    for (struct object *object = objects; object < objects + object_count; object++)
        if (object->driver == driver && object->derived && object->buffer == buffer) return object;
    return NULL;
}

static struct object copy_of(DRIVER, enum kind kind, va_id id) {
    lock();
    const struct object *found = find(driver, kind, id);
    struct object copy = found ? *found : (struct object){.engine = ENGINES};
    unlock();
    return copy;
}

static void keep(struct object object) {
    lock();
    struct object *place = find(object.driver, object.kind, object.id);
    if (!place && object_count < LENGTH(objects)) place = &objects[object_count++];
    if (place) *place = object;
    unlock();
    if (!place) blind(DRIVER_NOT_HOOKED);
}

static void drop(DRIVER, enum kind kind, va_id id) {
    lock();
    struct object *found = find(driver, kind, id);
    if (found) *found = objects[--object_count];
    unlock();
}

static int create_config(DRIVER, int profile, int entry, void *attributes, int count, va_id *id) {
    bool encodes = entry == ENTRY_ENCODE || entry == ENTRY_ENCODE_PICTURE || entry == ENTRY_ENCODE_LOW_POWER;
    enum engine_kind engine = entry == ENTRY_DECODE ? VA_DECODE : encodes ? VA_ENCODE : ENGINES;
    if (engine != ENGINES && refuses(engine)) return VA_UNSUPPORTED_PROFILE;
    int status = VA(vaCreateConfig, profile, entry, attributes, count, id);
    if (status == VA_SUCCESS) keep((struct object){.driver = driver, .kind = CONFIG, .id = *id, .engine = engine});
    return status;
}

static int destroy_config(DRIVER, va_id id) {
    drop(driver, CONFIG, id);
    return VA(vaDestroyConfig, id);
}

static int create_context(DRIVER, va_id config, int width, int height, int flag, va_id *targets, int count, va_id *id) {
    struct object context = copy_of(driver, CONFIG, config);
    int status = VA(vaCreateContext, config, width, height, flag, targets, count, id);
    if (status != VA_SUCCESS) return status;
    context.driver = driver, context.kind = CONTEXT, context.id = *id, context.pixels = (uint64_t)width * height;
    keep(context);
    return status;
}

static int destroy_context(DRIVER, va_id id) {
    drop(driver, CONTEXT, id);
    return VA(vaDestroyContext, id);
}

static int begin_picture(DRIVER, va_id context, va_id target) {
    if (copy_of(driver, CONTEXT, context).engine != VA_ENCODE) remember(surfaces, SURFACE(target), DRIVER_ITSELF);
    return VA(vaBeginPicture, context, target);
}

static int end_picture(DRIVER, va_id id) {
    struct object context = copy_of(driver, CONTEXT, id);
    int status = VA(vaEndPicture, id);
    if (context.engine != ENGINES) note_picture(context.engine, status == VA_SUCCESS, context.pixels);
    return status;
}

/* Without padding, where the format is a common one. Not every driver gives its bits per pixel. */
static uint64_t bytes_of(const struct va_image *image) {
    static const struct {
        const char *fourcc;
        unsigned bits;
    } formats[] = {{"NV12", 12}, {"I420", 12}, {"YV12", 12}, {"P010", 24}, {"P012", 24}, {"P016", 24}, {"YUY2", 16},
                   {"UYVY", 16}, {"444P", 24}, {"Y800", 8},  {"BGRA", 32}, {"BGRX", 32}, {"RGBA", 32}, {"RGBX", 32}};
    for (size_t index = 0; index < LENGTH(formats); index++)
        if (!memcmp(formats[index].fourcc, &image->fourcc, 4))
            return (uint64_t)image->width * image->height * formats[index].bits / 8;
    return image->size;
}

static int image_made(DRIVER, int status, const struct va_image *image, const va_id *surface) {
    if (status == VA_SUCCESS)
        keep((struct object){
            .driver = driver,
            .kind = IMAGE,
            .id = image->id,
            .buffer = image->buffer,
            .surface = surface ? *surface : 0,
            .derived = surface,
            .pixels = (uint64_t)image->width * image->height,
            .bytes = bytes_of(image),
        });
    return status;
}

static int create_image(DRIVER, void *format, int width, int height, struct va_image *image) {
    return image_made(driver, VA(vaCreateImage, format, width, height, image), image, NULL);
}

static int derive_image(DRIVER, va_id surface, struct va_image *image) {
    return image_made(driver, VA(vaDeriveImage, surface, image), image, &surface);
}

static int destroy_image(DRIVER, va_id id) {
    drop(driver, IMAGE, id);
    return VA(vaDestroyImage, id);
}

static void note_download(va_id surface, uint64_t bytes, uint64_t start) {
    struct engine *engine = &record->engines[VA_DECODE];
    note_copy(recall(surfaces, SURFACE(surface)) == A_KERNEL ? &engine->computed : &engine->copied, bytes,
              now() - start);
}

static void note_upload_to(va_id surface, uint64_t bytes, uint64_t start) {
    forget(surfaces, SURFACE(surface));
    note_copy(&record->engines[VA_ENCODE].copied, bytes, now() - start);
}

static uint64_t part_of(DRIVER, va_id id, unsigned width, unsigned height) {
    struct object image = copy_of(driver, IMAGE, id);
    return image.pixels ? image.bytes * width * height / image.pixels : 0;
}

static int get_image(DRIVER, va_id surface, int x, int y, unsigned width, unsigned height, va_id image) {
    uint64_t start = now();
    int status = VA(vaGetImage, surface, x, y, width, height, image);
    if (status == VA_SUCCESS) note_download(surface, part_of(driver, image, width, height), start);
    return status;
}

static int put_image(DRIVER, va_id surface, va_id image, int x, int y, unsigned width, unsigned height, int to_x,
                     int to_y, unsigned to_width, unsigned to_height) {
    uint64_t start = now();
    int status = VA(vaPutImage, surface, image, x, y, width, height, to_x, to_y, to_width, to_height);
    if (status == VA_SUCCESS) note_upload_to(surface, part_of(driver, image, width, height), start);
    return status;
}

/* While a surface is mapped, the program copies from it or into it. */
static int mapped(DRIVER, int status, va_id buffer, uint32_t flags) {
    lock();
    struct object *image = status == VA_SUCCESS ? derived_image(driver, buffer) : NULL;
    if (image) image->mapped_at = now(), image->map_flags = flags;
    unlock();
    return status;
}

static int map_buffer(DRIVER, va_id id, void **out) { return mapped(driver, VA(vaMapBuffer, id, out), id, 0); }

static int map_buffer_for(DRIVER, va_id id, void **out, uint32_t flags) {
    return mapped(driver, VA(vaMapBuffer2, id, out, flags), id, flags);
}

/* Unless the map says which way, it is taken to read what the GPU wrote, and to fill any other surface. */
static int unmap_buffer(DRIVER, va_id id) {
    lock();
    struct object *found = derived_image(driver, id), image = found ? *found : (struct object){0};
    if (found) found->mapped_at = 0;
    unlock();
    int status = VA(vaUnmapBuffer, id);
    uint32_t way = image.map_flags;
    if (!way) way = recall(surfaces, SURFACE(image.surface)) ? VA_MAP_READ : VA_MAP_WRITE;
    if (image.mapped_at && way & VA_MAP_READ) note_download(image.surface, image.bytes, image.mapped_at);
    if (image.mapped_at && way & VA_MAP_WRITE) note_upload_to(image.surface, image.bytes, image.mapped_at);
    return status;
}

/* Quick Sync makes a surface of the program's own memory, and has the GPU copy into it or from it. */
static int create_surfaces(DRIVER, unsigned format, unsigned width, unsigned height, va_id *ids, unsigned count,
                           struct va_attribute *attributes, unsigned listed) {
    int status = VA(vaCreateSurfaces2, format, width, height, ids, count, attributes, listed);
    struct va_image image = {.width = width, .height = height, .size = width * height * 3 / 2};
    bool on_host = false;
    for (const struct va_attribute *each = attributes; status == VA_SUCCESS && listed--; each++) {
        if (each->type == VA_PIXEL_FORMAT) image.fourcc = each->value.number;
        if (each->type == VA_MEMORY_TYPE) on_host = each->value.number == VA_USER_POINTER;
    }
    while (on_host && count--)
        keep((struct object){.driver = driver, .kind = HOST_SURFACE, .id = ids[count], .bytes = bytes_of(&image)});
    return status;
}

static int destroy_surfaces(DRIVER, va_id *ids, int count) {
    for (int index = 0; ids && index < count; index++) drop(driver, HOST_SURFACE, ids[index]);
    return VA(vaDestroySurfaces, ids, count);
}

static int copy(DRIVER, struct va_copied *to, struct va_copied *from, uint32_t options) {
    uint64_t start = now();
    int status = VA(vaCopy, to, from, options);
    if (status != VA_SUCCESS) return status;
    if (to->type != VA_COPY_OF_SURFACE || from->type != VA_COPY_OF_SURFACE) return blind(VA_UNSEEN_COPIES), status;
    uint64_t down = copy_of(driver, HOST_SURFACE, to->id).bytes, up = copy_of(driver, HOST_SURFACE, from->id).bytes;
    if (down && !up) note_download(from->id, down, start);
    if (up && !down) note_upload_to(to->id, up, start);
    if (!up && !down) remember(surfaces, SURFACE(to->id), recall(surfaces, SURFACE(from->id)));
    return status;
}

/* OpenCL takes a surface: one that the driver has filled in order to read it, and any other to fill it. */
void note_shared(va_id surface, bool writable) {
    if (recall(surfaces, SURFACE(surface)) == DRIVER_ITSELF) {
        record->engines[VA_DECODE].shared++;
    } else if (writable) {
        record->engines[VA_ENCODE].shared++;
        remember(surfaces, SURFACE(surface), A_KERNEL);
    }
}

static int terminate(DRIVER) {
    int status = VA(vaTerminate);
    lock();
    for (size_t index = object_count; index--;)
        if (objects[index].driver == driver) objects[index] = objects[--object_count];
    display_of(driver)->driver = NULL;
    unlock();
    return status;
}

static const struct hook frame_hooks[] = {
    HOOK(vaCreateConfig, create_config),   HOOK(vaDestroyConfig, destroy_config),
    HOOK(vaCreateContext, create_context), HOOK(vaDestroyContext, destroy_context),
    HOOK(vaBeginPicture, begin_picture),   HOOK(vaEndPicture, end_picture),
    HOOK(vaTerminate, terminate),          {0},
};
static const struct hook copy_hooks[] = {
    HOOK(vaCreateImage, create_image), HOOK(vaDeriveImage, derive_image),  HOOK(vaDestroyImage, destroy_image),
    HOOK(vaGetImage, get_image),       HOOK(vaPutImage, put_image),        HOOK(vaMapBuffer, map_buffer),
    HOOK(vaUnmapBuffer, unmap_buffer), HOOK(vaMapBuffer2, map_buffer_for), HOOK(vaCreateSurfaces2, create_surfaces),
    HOOK(vaCopy, copy),                HOOK(vaDestroySurfaces, destroy_surfaces), {0},
};

static void put_in(void **table, const struct hook *hook) {
    for (; hook->name; hook++)
        if (table[hook->slot]) table[hook->slot] = hook->function;
}

/* A driver may be a wrapper that has started another, whose table is hooked already. */
static int adopt(DRIVER, int status) {
    if (status != VA_SUCCESS || driver->table[vaTerminate_slot] == (void *)terminate) return status;
    lock();
    struct display *display = display_of(driver) ? display_of(driver) : display_of(NULL);
    if (display) display->driver = driver;
    unlock();
    if (!display) return blind(DRIVER_NOT_HOOKED), status;
    memcpy(display->original, driver->table, sizeof display->original);
    put_in(driver->table, frame_hooks);
    if (wanted(COPIES)) put_in(driver->table, copy_hooks);
    record->engines[VA_DECODE].hooked++;
    record->engines[VA_ENCODE].hooked++;
    return status;
}

/* Threads may start different drivers at once, so the entry points that were found last are kept apart. */
static int (*_Atomic entry_points[4])(DRIVER);
#define DEFINE_START(n) \
    static int start_##n(DRIVER) { return adopt(driver, entry_points[n](driver)); }
DEFINE_START(0)
DEFINE_START(1)
DEFINE_START(2)
DEFINE_START(3)

void *wrap_va_driver(const char *path, void *address) {
    static void *const starts[LENGTH(entry_points)] = {start_0, start_1, start_2, start_3};
    static size_t next;
    size_t place = 0;
    lock();
    while (place < LENGTH(entry_points) && entry_points[place] != address) place++;
    if (place == LENGTH(entry_points)) entry_points[place = next++ % LENGTH(entry_points)] = address;
    unlock();
    note_library(VA_DECODE, path), note_library(VA_ENCODE, path);
    return starts[place];
}
