/* Each writes to standard output. */
#pragma once

void write_command_page(void);
/* From the text of c32d --help, which it cuts up. */
void write_daemon_page(char *help);
void write_completion(void);
