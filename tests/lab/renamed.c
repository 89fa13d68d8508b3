/* Preloaded, this gives Mesa's llvmpipe another name, whenever Mesa comes to be installed. */
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

int __vsnprintf_chk(char *out, size_t room, int flag, size_t size, const char *format, va_list values);

int __snprintf_chk(char *out, size_t room, int flag, size_t size, const char *format, ...) {
    va_list values;
    va_start(values, format);
    int length = __vsnprintf_chk(out, room, flag, size, strncmp(format, "llvmpipe (", 10) ? format : NAME, values);
    va_end(values);
    return length;
}
