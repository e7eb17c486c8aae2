#include "client/lib/connection/releases.h"

#include <stdlib.h>

void releases_add(c32_conn *conn, uint64_t handle)
{
    struct releases *releases = &conn->releases;
    pthread_mutex_lock(&conn->mutex);
    if (releases->count == releases->capacity) {
        size_t capacity = 2 * releases->capacity + 16;
        uint64_t *handles = realloc(releases->handles, capacity * sizeof *handles);
        if (handles) {
            releases->handles = handles;
            releases->capacity = capacity;
        }
    }
    if (releases->count < releases->capacity) /* otherwise the end of the lease frees it */
        releases->handles[releases->count++] = handle;
    if (!releases->watched)
        pthread_cond_signal(&conn->wake_keepalive);
    releases->recent = releases->watched = true;
    pthread_mutex_unlock(&conn->mutex);
}

size_t releases_take(c32_conn *conn, bool is_latest, uint64_t **handles)
{
    struct releases *releases = &conn->releases;
    *handles = NULL;
    pthread_mutex_lock(&conn->mutex);
    size_t count = is_latest || !conn->open_ordered ? releases->count : 0;
    if (count) {
        *handles = releases->handles;
        releases->handles = NULL;
        releases->count = releases->capacity = 0;
        releases->flushes++;
    }
    pthread_mutex_unlock(&conn->mutex);
    return count;
}
