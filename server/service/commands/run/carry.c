#include "server/service/commands/run/carry.h"

void carry_rebind(struct job *job, struct carried_arrays *carry, struct invocation *invocation,
                  const struct lowered *lowered, struct device_array *const *outputs)
{
    if (!carry->arrays) {
        carry->arrays = job_new(job, struct refcounted *, invocation->graph->inputs.count);
        carry->count = invocation->graph->inputs.count;
    }
    for (int i = 0; i < invocation->graph->inputs.count; i++) {
        struct binding *binding = &invocation->bindings[i];
        int output = binding->carried_from;
        if (binding->loop_variance != LOOP_CARRIED)
            continue;
        struct device_array *array = outputs[output];
        *binding = (struct binding){
            .type = array->type,
            .weak = lowered->outputs[output].weak,
            .origin = lowered->outputs[output].weak ? lowered->outputs[output].origin : 0,
            .keeps_range = lowered->program->outputs.items[output].keeps_range,
            .loop_variance = LOOP_CARRIED,
            .carried_from = output};
        refcount_release(carry->arrays[i]);
        invocation->objects[i] = carry->arrays[i] = refcount_retain(array);
    }
}

void carry_release(const struct carried_arrays *carry)
{
    for (int i = 0; i < carry->count; i++)
        refcount_release(carry->arrays[i]);
}
