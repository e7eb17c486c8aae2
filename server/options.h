/* What c32d is told, by flags and by C32_* variables. */
#pragma once

#include "server/rpc/endpoint.h"
#include "server/service/service.h"

enum { MAX_WORDS = MAX_DEVICES };

struct words {
    int count;
    char items[MAX_WORDS][URL_SIZE];
};

struct options {
    struct words listen, devices;
    size_t memory;
    struct service_options service;
    struct security security;
    const char *cache_dir, *http;
    int threads, ready_fd, lifeline_fd;
    uint64_t grace_ms;
    int log_level, log_format;
    bool help, version;
};

/* Strings point into argv and the environment. A flag outranks its variable. */
bool options_parse(struct options *options, int argc, char **argv, struct error *error);
void options_print_help(FILE *out);
