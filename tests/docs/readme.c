/* The surroundings of the README's C example. Prints the peak of a pulse's autocorrelation. */
#include <c32.h>
#include <stdio.h>

int main(void)
{
    static float samples[4096][2] = {{1, 0}, {0, 1}, {-1, 0}}, peak[2];
    c32_conn *conn = c32_conn_new();
    c32_array x, h, compressed;
    if (c32_connect_private(conn, NULL) ||
        c32_upload(conn, &(c32_type){C32_COMPLEX64, 1, {4096}}, samples, &x) ||
        c32_upload(conn, &(c32_type){C32_COMPLEX64, 1, {3}}, samples, &h))
        return 1;
#include "readme.inc"
    if (status || c32_array_read(conn, compressed, 0, peak, sizeof peak))
        return 1;
    printf("%.3f\n", peak[0]);
    c32_graph_free(graph);
    c32_conn_free(conn);
    return 0;
}
