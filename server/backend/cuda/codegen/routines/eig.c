/* General eigenproblems, by cuSOLVER. */
#include "server/backend/cuda/codegen/routines/spectral.h"

void routine_write_eig(struct routine_writer *routine)
{
    library_run(routine, spectral_library_call(routine, LINALG_EIG, false));
}
