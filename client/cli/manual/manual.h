/* The parts of c32ctl-manual, a single-threaded build tool that makes the man pages and the bash
 * completion from c32ctl's tables. Each function writes to standard output. */
#pragma once

void write_command_page(void);
/* Made from the text of c32d --help, which it overwrites. */
void write_daemon_page(char *help);
void write_completion(void);
