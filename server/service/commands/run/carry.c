#include "server/service/commands/run/carry.h"

bool carry_is_steady(const struct invocation *invocation, const struct lowered *lowered)
{
    for (int i = 0; i < invocation->graph->inputs.count; i++) {
        const struct binding *binding = &invocation->bindings[i];
        if (binding->loop_variance != LOOP_CARRIED)
            continue;
        const struct description *next = &lowered->outputs[binding->carried_from];
        if (binding->kind != BINDING_ARRAY || binding->weak != next->weak ||
            (next->weak && binding->origin != next->origin) ||
            binding->type.dtype != next->type.dtype || binding->type.scaled != next->type.scaled ||
            !shape_equal(&binding->type.shape, &next->type.shape))
            return false;
    }
    return true;
}

void carry_rebind(struct job *job, struct carry *carry, struct invocation *invocation,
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

void carry_release(const struct carry *carry)
{
    for (int i = 0; i < carry->count; i++)
        refcount_release(carry->arrays[i]);
}
