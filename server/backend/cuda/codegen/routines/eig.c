/* General eigenproblems, by cuSOLVER. */
#include "server/backend/cuda/codegen/routines/spectral.h"

void routine_write_eig(struct routine_writer *routine)
{
    struct linalg_call call = spectral_library_call(routine, LINALG_EIG);
    call.a = spectral_workspace(routine, &call, call.n);
    call.b = spectral_result(routine, &call, 2);
    spectral_library_run(routine, &call);
}
