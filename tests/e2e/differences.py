"""Checks gradients against finite differences of the program itself, in double precision."""

import re

import numpy as np

STEP = 1e-6


def noise(rng, like):
    x = rng.standard_normal(like.shape)
    return x + 1j * rng.standard_normal(like.shape) if like.dtype.kind == "c" else x


def inner(these, those):
    """The real inner product, and the size of its terms."""
    terms = np.concatenate([(a.conj() * b).real.ravel() for a, b in zip(these, those, strict=True)])
    return terms.sum(), np.abs(terms).sum()


def check_gradients(daemon, rng, program, inputs, *, tolerance=2e-6, twice=True):
    """Of the program's last expression, by all of its floating inputs. A linear program gets the
    dot test, to rounding. Returns whether there was anything to check."""
    inputs = {name: x for name, x in inputs.items() if re.search(rf"(?<![.'])\b{name}\b", program)}
    names = [name for name, x in inputs.items() if np.asarray(x).dtype.kind in "fc"]
    # The program may assign to its inputs' names.
    last = re.split("[;\n]", program)[-1]
    text = "".join(f"{name}_0 = {name}\n" for name in names)
    text += f"{program.removesuffix(last)}\nresult = {last.strip()}\n"
    y = daemon.run(text, inputs, ["result"]).value
    if not names or y.dtype.name not in ("float64", "complex128") or not np.isfinite(y).any():
        return False
    if not np.isfinite(y).all():
        text += "result = where(isfinite(result), result, 0)\n"

    def moved(directions, step):
        return inputs | {name: inputs[name] + step * d for name, d in zip(names, directions)}

    def value(at):
        return np.where(np.isfinite(y), daemon.run(text, at, ["result"]).value, 0)

    def pulled(seed, prefix):
        outputs = [f"{prefix}_{name}" for name in names]
        variables = ", ".join(f"{name}_0" for name in names)
        return f"{', '.join(outputs)}, = vjp({seed[0]}, ({variables},), {seed[1]})\n", outputs

    def require_close(analytic, numeric, tolerance):
        (a, a_size), (b, b_size) = analytic, numeric
        assert abs(a - b) <= tolerance * max(a_size, b_size) + 1e-9, (a, b)

    weights = np.where(np.isfinite(y), noise(rng, y), 0)
    line, outputs = pulled(("result", "weights"), "by")
    gradients = daemon.run(text + line, inputs | {"weights": weights}, outputs).values
    for name, gradient in zip(names, gradients):
        assert (gradient.dtype, gradient.shape) == (inputs[name].dtype, inputs[name].shape)
    first = [noise(rng, inputs[name]) for name in names]
    here = value(inputs)
    after, before = (value(moved(first, step)) for step in (STEP, -STEP))
    slope = (after - before) / (2 * STEP)
    require_close(inner(gradients, first), inner([weights], [slope]), tolerance)
    if is_linear(lambda: value(moved(first, 1)) - here, slope):
        require_close(
            inner(gradients, first), inner([weights], [value(moved(first, 1)) - here]), 1e-11
        )
    if not twice:
        return True

    # With the result among its own weights, even a linear program has a second derivative.
    line, outputs = pulled(("result", "weights + where(weights, result, 0)"), "by")
    text += line
    seeds = {f"along_{name}": d for name, d in zip(names, first)} | {"weights": weights}
    alongs = ", ".join(f"along_{name}" for name in names)
    line, seconds = pulled((f"({', '.join(outputs)},)", f"({alongs},)"), "twice_by")
    products = daemon.run(text + line, inputs | seeds, seconds).values
    second = [noise(rng, inputs[name]) for name in names]
    after, before = (
        daemon.run(text, moved(second, step) | {"weights": weights}, outputs).values
        for step in (STEP, -STEP)
    )
    slopes = [(a - b) / (2 * STEP) for a, b in zip(after, before)]
    require_close(inner(products, second), inner(slopes, first), tolerance)
    return True


def is_linear(change, slope):
    """Whether a whole step changes the result by its slope."""
    try:
        return np.abs(change() - slope).max() <= 1e-8 * np.abs(slope).max()
    except (ValueError, np.linalg.LinAlgError):  # it has left the program's domain
        return False
