/* c32d's settings, from flags and C32_* variables. main.c owns them, and they do not change once
 * the daemon serves. */
#pragma once

#include "server/rpc/endpoint.h"
#include "server/service/service.h"

enum { MAX_LIST_ITEMS = MAX_DEVICES };

/* A comma-separated setting, or one that is given several times. */
struct string_list {
    int count;
    char items[MAX_LIST_ITEMS][URL_SIZE];
};

struct options {
    struct string_list listen, devices;
    size_t memory;
    struct service_options service;
    struct security security;
    const char *cache_dir, *http;
    int threads, ready_fd, lifeline_fd;
    uint64_t grace_ms;
    int log_level, log_format;
    bool help, version;
};

/* Strings point into argv and the environment. A flag overrides its variable. */
bool options_parse(struct options *options, int argc, char **argv, struct error *error);
void options_print_help(FILE *out);
