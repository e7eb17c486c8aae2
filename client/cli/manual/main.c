/* A tool of the build: c32ctl-manual c32ctl|c32d|completion. */
#include "client/cli/manual/manual.h"

#include <string.h>

#include "client/cli/base/session.h"

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_USAGE;
    if (strcmp(argv[1], "c32ctl") == 0)
        write_command_page();
    else if (strcmp(argv[1], "c32d") == 0)
        write_daemon_page(read_text("-"));
    else
        write_completion();
    session_finish();
    return 0;
}
