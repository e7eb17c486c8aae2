#include "client/cli/formats/lines.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *written, *plain;
} spellings[] = {
    {"\r\n", "\n"},  {"\r", "\n"},    {"\x1a", ""},    {"\ufeff", ""},
    {"\u2212", "-"}, {"\u00a0", " "}, {"\u202f", " "},
};

/* Whether the no-break space between these may mark thousands, as in French. */
static bool parts_thousands(const char *text, const char *before, const char *after)
{
    const char *digits = before;
    while (digits > text && before - digits <= 3 && isdigit((unsigned char)digits[-1]))
        digits--;
    return digits < before && before - digits <= 3 && (digits == text || digits[-1] != '.') &&
           isdigit((unsigned char)after[0]) && isdigit((unsigned char)after[1]) &&
           isdigit((unsigned char)after[2]) && !isdigit((unsigned char)after[3]);
}

static void make_plain(char *text)
{
    char *out = text;
    for (const char *in = text; *in;) {
        size_t count = *in >= ' ' && *in <= '~' ? 0 : sizeof spellings / sizeof *spellings, i = 0;
        while (i < count && strncmp(in, spellings[i].written, strlen(spellings[i].written)) != 0)
            i++;
        if (i == count) {
            *out++ = *in++;
            continue;
        }
        in += strlen(spellings[i].written);
        const char *plain = spellings[i].plain;
        if (*plain == ' ' && parts_thousands(text, out, in))
            plain = DOUBTFUL_SPACE;
        out = mempcpy(out, plain, strlen(plain));
    }
    memcpy(out, "\n", 2);
}

char *lines_load(const char *path)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    char *text = NULL, *roomy = NULL;
    /* It stops at a NUL, so a large binary file is refused at once. */
    ssize_t size = file ? getdelim(&text, &(size_t){0}, '\0', file) : -1;
    if (size < 0 && file && feof(file))
        location_say(FILE_AT(path), "it is empty");
    else if (size > 0 && !text[size - 1])
        location_say(FILE_AT(path), "it is binary or UTF-16 (byte %zd is 0), and not UTF-8 text",
                     size - 1);
    else if (size < 0 || ferror(file) || !(roomy = realloc(text, size + 2)))
        location_say(FILE_AT(path), "cannot read: %s", strerror(errno));
    if (file && file != stdin)
        fclose(file);
    if (roomy)
        make_plain(roomy);
    else
        free(text);
    return roomy;
}

const char *line_after(const char *line)
{
    return strchr(line, '\n') + 1;
}
