/* What the dynamic linker calls: see rtld-audit(7). */
#include "tracer.h"

#include <link.h>

#define EXPORT __attribute__((visibility("default")))

static char **arguments;

__attribute__((constructor)) static void keep_arguments(int count, char **words) { arguments = count ? words : NULL; }

/* What is used here is the same in every version, and on aarch64 glibc takes none but its own. */
EXPORT unsigned la_version(unsigned offered) { return offered; }

/* The record is opened only once the linker has accepted the tracer, so that whoever maps it is really traced. */
static bool is_recording(void) {
    static enum { UNTRIED, OPEN, ABSENT } state;
    if (state == UNTRIED && (state = open_record() ? OPEN : ABSENT) == OPEN) {
        record->processes++;
        if (arguments) note_program(arguments);
    }
    return state == OPEN;
}

/* GStreamer's scanner loads every plug-in there is, which says nothing of what the command uses. */
static bool only_takes_stock(void) { return arguments && strstr(arguments[0], "/gst-plugin-scanner"); }

/* What one driver asks of another is not the program's doing, or has been counted on the way in. */
static bool is_driver(const char *path) {
    return strstr(path, "/libcuda.so") || strstr(path, "/libnvcuvid.so") || strstr(path, "/libnvidia-") ||
           strstr(path, "_drv_video.so");
}

EXPORT char *la_objsearch(const char *name, uintptr_t *seeker, unsigned flag) {
    bool is_cuda = flag == LA_SER_ORIG && strstr(name, "libcuda.so");
    if (is_cuda && is_recording() && !is_driver(path_of(*seeker)) && !only_takes_stock()) record->cuda.sought++;
    return (char *)name;
}

/*
 * The linker reports each dlsym of an object with LA_FLG_BINDFROM. It reports an ordinary call only if its target has
 * LA_FLG_BINDTO too, so all others stay as they are.
 */
EXPORT unsigned la_objopen(struct link_map *library, Lmid_t space, uintptr_t *cookie) {
    (void)space;
    *cookie = (uintptr_t)library;
    if (!is_recording()) return 0;
    if (!only_takes_stock()) note_loaded(library->l_name);
    return note_nvidia_library(library->l_name) ? LA_FLG_BINDFROM | LA_FLG_BINDTO : LA_FLG_BINDFROM;
}

EXPORT unsigned la_objclose(uintptr_t *cookie) {
    library_closed(*cookie);
    cuda_closed(*cookie);
    return 0;
}

static void *wrap(uintptr_t *user, uintptr_t *owner, bool by_dlsym, const char *name, void *address) {
    if (by_dlsym && STARTS_WITH(name, "cl")) return wrap_entry_point(*owner, path_of(*owner), name, address);
    if (by_dlsym && STARTS_WITH(name, "__vaDriverInit_")) return wrap_va_driver(path_of(*owner), address);
    /* Before Arc, Quick Sync copies frames with kernels of its own, which it runs through this function. */
    if (by_dlsym && !strcmp(name, "vaCmExtSendReqMsg")) blind(VA_UNSEEN_COPIES);
    if (!STARTS_WITH(name, "cu") && !STARTS_WITH(name, "NvEncodeAPI")) return address;
    if (!is_driver(path_of(*owner)) || is_driver(path_of(*user))) return address;
    if (STARTS_WITH(name, "cuvid") || name[0] == 'N') return wrap_nvidia_video(name, address);
    return strstr(path_of(*owner), "/libcuda.so") ? wrap_cuda(*owner, name, address) : address;
}

EXPORT uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *user, uintptr_t *owner, unsigned *flags,
                              const char *name) {
    (void)index;
    return (uintptr_t)wrap(user, owner, *flags & LA_SYMB_DLSYM, name, (void *)symbol->st_value);
}
