/* Running sums: the scan with the Element of kernels/routines/element.cuh. */
#include "server/backend/cuda/codegen/routines/scan.h"

void routine_write_cumsum(struct routine_writer *writer)
{
    scan_write_rows(writer, "scan", routine_element_type(writer), SUM_BYTES);
}
