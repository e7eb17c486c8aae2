#include "server/options.h"

#include <ctype.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "server/base/log.h"
#include "server/base/machine.h"

enum { HOST_MEMORY_SHARE = 4, MAX_SECONDS = 1000000 };

/* ---- Values ---- */

typedef bool parser(const char *text, void *field, struct error *error);

static bool parse_text(const char *text, void *field, struct error *error)
{
    *(const char **)field = text;
    return *text || error_set(error, STATUS_INVALID, "it cannot be empty");
}

static bool parse_list(const char *text, void *field, struct error *error)
{
    struct string_list *list = field;
    for (size_t length; *(text += strspn(text, ", ")); text += length) {
        length = strcspn(text, ",");
        while (text[length - 1] == ' ')
            length--;
        if (list->count == MAX_LIST_ITEMS || length >= URL_SIZE)
            return error_set(error, STATUS_LIMIT, "there may be %d items, of %d characters",
                             MAX_LIST_ITEMS, URL_SIZE - 1);
        snprintf(list->items[list->count++], URL_SIZE, "%.*s", (int)length, text);
    }
    return list->count || error_set(error, STATUS_INVALID, "it cannot be empty");
}

static bool parse_choice(const char *text, const char *const *names, int *field)
{
    for (*field = 0; names[*field]; ++*field)
        if (strcasecmp(text, names[*field]) == 0)
            return true;
    return false;
}

static bool parse_switch(const char *text, void *field, struct error *error)
{
    static const char *const names[] = {"0", "1", "false", "true", "no", "yes", "off", "on", NULL};
    int index;
    if (!parse_choice(text, names, &index))
        return error_set(error, STATUS_INVALID, "write 1 or 0");
    *(bool *)field = index % 2;
    return true;
}

static bool parse_level(const char *text, void *field, struct error *error)
{
    return parse_choice(text, log_level_names, field) ||
           error_set(error, STATUS_INVALID, "write debug, info, warning or error");
}

static bool parse_format(const char *text, void *field, struct error *error)
{
    return parse_choice(text, log_format_names, field) ||
           error_set(error, STATUS_INVALID, "write text or json");
}

static bool parse_count(const char *text, void *field, struct error *error)
{
    char *end;
    long count = strtol(text, &end, 10);
    *(int *)field = (int)count;
    return (end != text && !*end && count >= 0 && count <= INT_MAX) ||
           error_set(error, STATUS_INVALID, "write a whole number");
}

/* The descriptor must be inherited. Otherwise its number would soon belong to one of the daemon's
 * own files. */
static bool parse_descriptor(const char *text, void *field, struct error *error)
{
    return parse_count(text, field, error) &&
           (fcntl(*(int *)field, F_GETFD) >= 0 ||
            error_set(error, STATUS_INVALID, "that descriptor is not open"));
}

static bool parse_seconds(const char *text, void *field, struct error *error)
{
    char *end;
    double seconds = strtod(text, &end);
    if (end == text || (*end && strcmp(end, "s") != 0) || !(seconds >= 0 && seconds <= MAX_SECONDS))
        return error_set(error, STATUS_INVALID, "write a number of seconds, up to %d", MAX_SECONDS);
    *(uint64_t *)field = (uint64_t)ceil(seconds * 1000);
    return true;
}

/* K, KB, Ki and KiB all mean 1024. */
static bool parse_size(const char *text, void *field, struct error *error)
{
    static const char units[] = "KMGT";
    char *end;
    double size = strtod(text, &end);
    end += strspn(end, " ");
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        size *= (double)(UINT64_C(1) << 10 * (unit - units + 1));
        end += 1 + (tolower((unsigned char)end[1]) == 'i');
    }
    if ((*end && strcasecmp(end, "B") != 0) || !(size >= 1 && size < 0x1p62))
        return error_set(error, STATUS_INVALID, "write a size such as 512M or 1.5G");
    *(size_t *)field = (size_t)size;
    return true;
}

/* ---- The table ---- */

#define AT(member) offsetof(struct options, member)

static const struct flag {
    const char *name, *value; /* no value for a switch */
    parser *parse;
    size_t offset;
    const char *help;
} flags[] = {
    {"listen", "URL", parse_list, AT(listen),
     "ipc://PATH, tcp://HOST:PORT or tls+tcp://HOST:PORT; may repeat (a private socket)"},
    {"devices", "LIST", parse_list, AT(devices),
     "such as cuda:0,cuda:1,cpu (auto: every GPU, or else the CPU)"},
    {"memory", "SIZE", parse_size, AT(memory), "the cap on each device (15/16 of what is free)"},
    {"quota", "SIZE", parse_size, AT(service.quota),
     "device memory for each token, or else each client (no limit)"},
    {"host-memory", "SIZE", parse_size, AT(service.host_memory),
     "for requests, replies and shared memory, and as much again for plans (a quarter of the "
     "machine's)"},
    {"threads", "N", parse_count, AT(threads), "of each CPU device (every core)"},
    {"data-dir", "DIR", parse_text, AT(service.data_dir), "where saved arrays are kept (nowhere)"},
    {"cache-dir", "DIR", parse_text, AT(cache_dir),
     "where compiled kernels are kept, or none ($XDG_CACHE_HOME/c32)"},
    {"token-file", "FILE", parse_text, AT(service.token_file),
     "clients need one of its tokens; each line is TOKEN [read-only]"},
    {"tls-cert", "FILE", parse_text, AT(security.tls_cert), "the server's certificate, in PEM"},
    {"tls-key", "FILE", parse_text, AT(security.tls_key), "its key (in the same file)"},
    {"tls-ca", "FILE", parse_text, AT(security.tls_ca),
     "TLS clients need a certificate from this authority"},
    {"insecure", NULL, parse_switch, AT(security.insecure),
     "serve other users and machines with neither tokens nor client certificates"},
    {"allow-kernels", NULL, parse_switch, AT(service.allow_kernels),
     "run clients' own CUDA code, in helper processes"},
    {"http", "HOST:PORT", parse_text, AT(http), "serve /healthz, /readyz and /metrics"},
    {"lease", "SECONDS", parse_seconds, AT(service.lease_ms),
     "how long a silent client on another machine keeps its handles (30)"},
    {"reconnect", "SECONDS", parse_seconds, AT(service.reconnect_ms),
     "how long a disconnected client keeps them (3)"},
    {"job-timeout", "SECONDS", parse_seconds, AT(service.job_timeout_ms),
     "how long any request for new work may take (no limit)"},
    {"grace", "SECONDS", parse_seconds, AT(grace_ms),
     "how long running jobs may take after a signal to stop (25)"},
    {"log-level", "LEVEL", parse_level, AT(log_level), "debug, info, warning or error (info)"},
    {"log-format", "FORMAT", parse_format, AT(log_format), "text or json (text)"},
    {"ready-fd", "N", parse_descriptor, AT(ready_fd),
     "once serving, write each URL to this descriptor and close it"},
    {"lifeline-fd", "N", parse_descriptor, AT(lifeline_fd), "stop when this pipe is closed"},
};

enum { FLAG_COUNT = sizeof flags / sizeof *flags, FIRST_FLAG = 256 };

void options_print_help(FILE *out)
{
    fputs("Usage: c32d [FLAG]...\n"
          "Computes on complex arrays for c32ctl, libc32 and Python clients.\n\n",
          out);
    for (const struct flag *flag = flags; flag < flags + FLAG_COUNT; flag++)
        fprintf(out, "  --%s%s%s\n        %s\n", flag->name, flag->value ? " " : "",
                flag->value ? flag->value : "", flag->help);
    fputs("  --help, --version\n\n"
          "Defaults are in brackets. Each flag has a variable: --data-dir is C32_DATA_DIR.\n"
          "Exit status: 0 stopped as asked, 1 could not start, 2 bad setting,\n"
          "3 a saved name's latest value could not be written, 4 a device was lost.\n",
          out);
}

/* ---- Parsing ---- */

static bool set(struct options *options, const struct flag *flag, const char *prefix,
                const char *name, const char *text, struct error *error)
{
    if (flag->parse(text, (char *)options + flag->offset, error))
        return true;
    error_prefix(error, "%s%s '%s'", prefix, name, text);
    return false;
}

static bool read_variable(struct options *options, const struct flag *flag, struct error *error)
{
    char name[32];
    snprintf(name, sizeof name, "C32_%s", flag->name);
    for (char *c = name; *c; c++)
        *c = *c == '-' ? '_' : (char)toupper(*c);
    const char *text = getenv(name);
    return !text || !*text || set(options, flag, "", name, text, error);
}

static bool read_arguments(struct options *options, int argc, char **argv, bool *given,
                           struct error *error)
{
    struct option table[FLAG_COUNT + 3] = {{"help", no_argument, NULL, 'h'},
                                           {"version", no_argument, NULL, 'V'}};
    for (int i = 0; i < FLAG_COUNT; i++)
        table[i + 2] = (struct option){flags[i].name, flags[i].value != NULL, NULL, FIRST_FLAG + i};
    for (int at = optind, index = -1, found;
         (found = getopt_long(argc, argv, "+:h", table, &index)) != -1; at = optind, index = -1) {
        int length = (int)strcspn(argv[at], "=");
        /* An abbreviation would stop working when a later release adds a flag. */
        bool shortened = index >= 0 && (size_t)length != strlen("--") + strlen(table[index].name);
        if (found == ':' || found == '?' || shortened)
            return error_set(error, STATUS_INVALID, "%.*s %s", length, argv[at],
                             found == ':'                         ? "needs a value"
                             : !shortened && optopt >= FIRST_FLAG ? "takes no value"
                                                                  : "is not a flag of c32d");
        options->help |= found == 'h';
        options->version |= found == 'V';
        if (found < FIRST_FLAG)
            continue;
        const struct flag *flag = &flags[found - FIRST_FLAG];
        given[found - FIRST_FLAG] = true;
        if (!set(options, flag, "--", flag->name, flag->value ? optarg : "1", error))
            return false;
    }
    return optind == argc || error_set(error, STATUS_INVALID, "'%s' is not a flag", argv[optind]);
}

bool options_parse(struct options *options, int argc, char **argv, struct error *error)
{
    *options = (struct options){
        .service = {.host_memory = machine_memory() / HOST_MEMORY_SHARE,
                    .lease_ms = 30000,
                    .reconnect_ms = 3000},
        .grace_ms = 25000,
        .ready_fd = -1,
        .lifeline_fd = -1,
        .log_level = LOG_INFO,
    };
    bool given[FLAG_COUNT] = {0};
    if (!read_arguments(options, argc, argv, given, error))
        return false;
    for (int i = 0; i < FLAG_COUNT; i++)
        if (!given[i] && !read_variable(options, &flags[i], error))
            return false;
    options->security.has_tokens = options->service.token_file != NULL;
    options->service.insecure = options->security.insecure;
    return options->service.lease_ms || error_set(error, STATUS_INVALID, "--lease cannot be 0");
}
