/* Matrix products, by OpenBLAS. */
#pragma once

#include "server/backend/cpu/step.h"

struct tiled_product;

const struct tiled_product *product_prepare(struct preparation *, const struct product *);
void product_run(const struct tiled_product *, const struct execution *);
