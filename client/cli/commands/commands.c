/* The commands, and the options that they all take. */
#include <stddef.h>

#include "client/cli/base/connection.h"
#include "client/cli/base/report.h"
#include "client/cli/commands/commands.h"

const struct option help_option = {"help", 'h', .help = "show this, or a command's help"};
const struct option version_option = {"version", .help = "show the version"};

const struct option *const global_options[] = {
    &server_option, &token_file_option, &tls_ca_option, &tls_cert_option, &tls_key_option,
    &device_option, &timeout_option,    &json_option,   &help_option,     &version_option,
    NULL,
};

const struct command *const commands[] = {
    &eval_command,   &explain_command, &bench_command,  &plot_command, &info_command,
    &put_command,    &get_command,     &ls_command,     &rm_command,   &save_command,
    &status_command, &jobs_command,    &cancel_command, &ops_command,  NULL,
};
