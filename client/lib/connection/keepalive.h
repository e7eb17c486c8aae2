/* Each connection's background thread. It renews the lease while the program is idle, cancels
 * abandoned calls, and frees the handles that their replies bring. */
#pragma once

/* The thread's function. `context` is the c32_conn. It returns once conn->closing is set. */
void *keepalive_main(void *context);
