#include "server/backend/cpu/fftw/module.h"

#include <fftw3.h>
#include <pthread.h>
#include <stdalign.h>

#include "server/compiler/plan/plan.h"

/* FFTW's planner has global state. Running a plan does not touch it. */
static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

static fftw_iodim64 dimension_of(struct fftw_axis axis)
{
    return (fftw_iodim64){axis.count, axis.from_stride, axis.to_stride};
}

static void *plan(const struct fftw_problem *problem)
{
    fftw_iodim64 along = dimension_of(problem->along), across[FFTW_MOST_ACROSS];
    int count = problem->across_count;
    for (int a = 0; a < count; a++)
        across[a] = dimension_of(problem->across[a]);

    /* FFTW_ESTIMATE reads no data and times nothing, so a shape always gets the same algorithm
     * and the same bits. Forgetting the wisdom keeps the planner's memory bounded. */
    static alignas(ARRAY_ALIGNMENT) char stand_ins[2][ARRAY_ALIGNMENT];
    void *from = stand_ins[0], *to = stand_ins[1], *made;
    int sign = problem->inverse ? FFTW_BACKWARD : FFTW_FORWARD;
    unsigned flags = FFTW_ESTIMATE | FFTW_DESTROY_INPUT;
    pthread_mutex_lock(&planner);
    if (problem->single) {
        made = fftwf_plan_guru64_dft(1, &along, count, across, from, to, sign, flags);
        fftwf_forget_wisdom();
    } else {
        made = fftw_plan_guru64_dft(1, &along, count, across, from, to, sign, flags);
        fftw_forget_wisdom();
    }
    pthread_mutex_unlock(&planner);
    return made;
}

static void run(void *plan, bool single, void *from, void *to)
{
    if (single)
        fftwf_execute_dft(plan, from, to);
    else
        fftw_execute_dft(plan, from, to);
}

static void destroy(void *plan, bool single)
{
    pthread_mutex_lock(&planner);
    if (single)
        fftwf_destroy_plan(plan);
    else
        fftw_destroy_plan(plan);
    pthread_mutex_unlock(&planner);
}

const struct fftw_module c32_fftw = {plan, run, destroy};
