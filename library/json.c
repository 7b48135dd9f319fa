/* Text for JSON, which must be UTF-8. */
#include "library/library.h"

json_t *json_of_text(struct arena *arena, const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    struct text valid = {.arena = arena};
    for (; *text; text++)
        text_append(&valid, *text & 0x80 ? "\xef\xbf\xbd" : text, *text & 0x80 ? 3 : 1);
    return json_string(text_string(&valid));
}
