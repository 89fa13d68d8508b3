/* The libraries that a process loads. To the dynamic linker's auditors, a library is the address of its link map. */
#include "tracer.h"

#include <link.h>

const char *path_of(uintptr_t library) { return ((const struct link_map *)library)->l_name; }

/* By these names, the module knows the program, and the APIs that the tracer does not follow. */
void note_loaded(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    size_t length = strnlen(name, sizeof record->libraries->name - 1);
    bool fresh;
    unsigned row = FIND_ROW(record->libraries, hash(name, length, 0), &fresh);
    if (fresh) memcpy(record->libraries[row].name, name, length);
}

/* The linker has added the library's address to these entries, unless they are read-only. */
static const void *dynamic_table(const struct link_map *library, Elf64_Sxword tag) {
    for (const Elf64_Dyn *entry = library->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return (const void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < library->l_addr ? library->l_addr : 0));
    return NULL;
}

/* Only a hash table tells. In GNU's, the last symbol ends the chain of the last bucket. */
static uint32_t symbol_count(const struct link_map *library) {
    const uint32_t *old = dynamic_table(library, DT_HASH), *gnu = dynamic_table(library, DT_GNU_HASH);
    if (old || !gnu) return old ? old[1] : 0;
    uint32_t bucket_count = gnu[0], first_hashed = gnu[1], last = 0;
    const uint32_t *buckets = gnu + 4 + 2 * gnu[2], *chains = buckets + bucket_count;
    for (uint32_t index = 0; index < bucket_count; index++) last = buckets[index] > last ? buckets[index] : last;
    if (last < first_hashed) return 0;
    while (!(chains[last - first_hashed] & 1)) last++;
    return last + 1;
}

/* In the place of dlsym, which allocates, and would overwrite the program's dlerror. */
void *exported(uintptr_t library, const char *name) {
    const struct link_map *map = (const struct link_map *)library;
    const Elf64_Sym *symbols = dynamic_table(map, DT_SYMTAB);
    const char *names = dynamic_table(map, DT_STRTAB);
    for (uint32_t index = symbol_count(map); index--;)
        if (symbols[index].st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbols[index].st_info) == STT_FUNC &&
            !strcmp(names + symbols[index].st_name, name))
            return (void *)(map->l_addr + symbols[index].st_value);
    return NULL;
}
