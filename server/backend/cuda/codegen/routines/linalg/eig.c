/* General eigenproblems, by cuSOLVER. */
#include "server/backend/cuda/codegen/routines/linalg/spectral.h"

void routine_write_eig(struct routine_writer *routine)
{
    spectral_write_library(routine, LINALG_EIG);
}
