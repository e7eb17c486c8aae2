"""Creation and manipulation ops against NumPy: each program below is also valid Python."""

import re

import numpy as np
import pytest
from reference import check
from test_ops import sample_inputs

import c32

VIEWS = """
reshape(a, (6, -1), 'F'); a.reshape(3, 40, order='F'); reshape(a[:0], (0, 3), order='F')
ravel(a, 'F'); a.flatten(order='F'); ravel(a=a.T, order='C'); flip(m=a); atleast_1d(2)
atleast_2d(v); atleast_3d(v); atleast_3d(i); atleast_3d(1); atleast_3d(a); atleast_2d(1, v)[1]
stack(broadcast_arrays(a[:, :1], b[0], 2)); array(broadcast_shapes((3, 1), 4, (2, 1, 1))); fliplr(a)
flipud(v); rot90(a); rot90(a, 2); rot90(a, -1, (2, 0)); rot90(i, 4); sliding_window_view(v, 5)
sliding_window_view(a, (2, 3), (0, -1)); np.lib.stride_tricks.sliding_window_view(i, (2, 2))
sliding_window_view(v, (3, 4), (0, 0)); sliding_window_view(v, 0)
"""

JOINS = """
concatenate([r, i[0]], dtype=complex128); stack([r, r], dtype=complex64); hstack([v, r, 1])
hstack([a, b]); hstack(a); vstack([v, r]); vstack([a, b]); vstack([1, 2]); dstack([v, r])
dstack([i, i]); dstack([a, b]); column_stack([v, r]); column_stack([i, [7, 8]])
column_stack([1, 2]); block([[a[0], b[0]], [b[1], a[1]]]); block([v, 1]); block([[1], [2]])
block(v); block([[a, b[..., :2]]]); block([[[v]], [[r]]]); append(a, v); append(a, b, -1)
append(i, 2.5); stack(split(a, 3, -1)); split(v, [5, 3, -2, 99])[2]; split(v, [5, 3])[1]
split(v, [])[0]; array_split(v, 5)[1]; array_split(v, 5)[4]; array_split(i, 4, 1)[3]
stack(hsplit(a, 5)); hsplit(v, [9])[1]; vsplit(a, 2)[1]; dsplit(a, arange(1, 3))[2]
unstack(a, axis=-1)[4]; unstack(v)[2]; repeat(v, 3); repeat(a, 2, 1); repeat(a, 2)
repeat(i, [2], -1); repeat(v, 0); repeat(3, 4); resize(v, (9, 9)); resize(a, 7); resize(v[:0], 3)
tile(A=i, reps=2); insert(v, 3, 9); insert(v, -1, [1, 2]); insert(v, 37, r); insert(i, 1, [7, 8], 1)
insert(i, [1], [[7], [8]], 1); insert(v, [5, 0, 5, -1, 37], r[:5]); insert(a, (1, 3), 0, 2)
insert(i, 0, 2.7); insert(v, slice(2, 9, 3), 1); insert(v, [], 1); insert(v[:0], [0, 0], [1, 2])
delete(v, 3); delete(a, [4, 0, -1, 0], 1); delete(v, slice(None, None, -3)); delete(a, 7)
delete(i, [True, False, True], 1); delete(v, []); delete(v, slice(0, 99)); delete(v, arange(3, 9))
delete(v, i); delete(v, r > 0); delete(v, argmax(r)); insert(v, i[0], r[:3])
insert(v, argmax(r), r); insert(v, r > 0, 0); insert(v[:0], 0, r)
"""

PADS = """
pad(i, 1, constant_values=2.7); pad(r, (3, 5), 'linear_ramp'); pad(r, 2, 'empty')[2:-2]
pad(a, 2, 'linear_ramp', end_values=(1, -2)); pad(i, (3, 0), 'linear_ramp', end_values=7)
pad(real(a), 2, 'maximum'); pad(real(a), (1, 2), 'minimum', stat_length=(2, 9)); pad(a, 1, 'mean')
pad(i, 2, 'mean'); pad(real(a), 1, 'median', stat_length=3)
pad(a, 3, 'reflect', reflect_type='odd'); pad(i, (1, 11), 'reflect', reflect_type='odd')
pad(i, (13, 4), 'symmetric', reflect_type='odd'); pad(v[:1], 2, 'reflect', reflect_type='odd')
pad(array=r > 0, pad_width=1)
"""

CONSTRUCTORS = """
array(v, ndmin=3); copy(a); a.copy(order='F'); ascontiguousarray(2); empty((2, 0), order='F')
empty_like(a[:0]); zeros_like(a, shape=(2, 3)); full_like(i, 2.7); full_like(v, r)
full_like(r > 0, 2); full_like(i, 2.5, float64); arange(stop=4); arange(1, 5, None)
arange(-3, 3, 0.5, dtype=int64); arange(0.5, 9, 1.75, dtype=int32)
linspace(0, 1, 5, retstep=True)[1]; linspace(0, 1, 1, False, True)[1]
linspace(0, 1, 1, retstep=True)[1]; linspace(r[:2], 3, 4, axis=1); logspace(-2, 3, 6)
logspace(0, 1, 4, False, 2); logspace(0, r[:2], 3, base=[2, 3], axis=-1); geomspace(1, 1000, 4)
geomspace(-2, -9, 5, False); geomspace(1j, -8, 5); geomspace(3, 5, 1)
geomspace([1, 2], 64, 3, axis=1); geomspace(-1, 1, 5, dtype=complex128); bartlett(8); bartlett(1)
bartlett(0); stack(meshgrid(r, v[:3])); stack(meshgrid(i, r, [1, 2], indexing='ij'))
meshgrid(r, i, 1, sparse=True)[0]; meshgrid(r)[0]; indices((2, 3)); indices((2, 3), sparse=True)[0]
indices((3,), float32); indices(()); a[ix_([0, 2], i[0], [1])]; ix_([], [1])[0]; identity(3)
identity(2, int32); tri(3); tri(2, 4, -1, bool); tril(a); triu(a, 2); triu(i, -1); tril(v, 1)
triu(i > 0); triu(full((2, 2), nan)); diag(v); diag(i[0], 2); diag(r, -3); diag(i, 1)
diag(v[:0], 1); diagflat(i, -1); vander(r[:4]); vander(i[0], 5, True); vander(v, 3); vander(r, 0)
"""

CHOICES = """
take_along_axis(a[0, :2], i); take_along_axis(a[:, :, :3], i[None], 1)
take_along_axis(a, i[0], None); take_along_axis(a[0, :1], i, axis=1); take_along_axis(v, i[0, :0])
choose(r > 0, [v, r]); choose(i, [1, 2.5, i], mode='wrap'); choose(i, a[:3, :2, :3], mode='clip')
choose(i % 4, v[:4]); choose(i[0] % 4, a[:, :, :3]); choose(2, a); choose(i[:0], v, mode='wrap')
select(real(a) > 1, a, 7); select(real(a[:, 0]) > 0, a); select(r > 1, v, r); select(r > 9, r, 1j)
choose(1, [v, r]); take(v, i * 20, mode='wrap'); take(a, i * 2, 1, mode='clip')
stack(unravel_index(i % 4 * 7, (5, 6), 'F')); select([r > 1, r > 0], [v, r])
select([i > 0], [i], -0.5); ravel_multi_index((i % 3, 1), (3, 4))
ravel_multi_index(i, (3, 4), ('clip', 'wrap'), 'F'); ravel_multi_index((1, 2), (3, 4))
"""

DIFFERENCES = """
polyval(r[:4], v); polyval([1, 2], i); polyval([], r); polyval(s[:300], [1, -1, 1j, 0.6 + 0.8j])
polyval(arange(70) % 3, i % 2); max(a); min(a, (0, 2), keepdims=True); argmax(round(a), 1)
argmin(round(a)); max(round(a), 0); argmax(where(r > 1, complex(0, nan), v)); diff(v); diff(a, 2, 0)
diff(r > 0); diff(i, 3); diff(v, 0); diff(a, prepend=0, append=b[..., :2])
diff(i, axis=0, append=0.5); diff(v[:0]); gradient(v); stack(gradient(a)); gradient(i, axis=-1)
stack(gradient(a, 0.5, 2, axis=(2, 0))); stack(gradient(a, 3, edge_order=2)); gradient(v[:2])
gradient(v, arange(37) ** 2); gradient(v, arange(37) ** 1.5, edge_order=2); gradient(v[:2], [1, 3])
hfft(v); hfft(a, 7, 1, 'ortho'); np.fft.hfft(v, norm='forward'); ihfft(r)
ihfft(r, 8, norm='forward')
"""

PROGRAMS = [
    program.strip()
    for group in [VIEWS, JOINS, PADS, CONSTRUCTORS, CHOICES, DIFFERENCES]
    for program in re.split("[;\n]", group.strip())
]


@pytest.mark.parametrize(
    "dtype",
    ["complex64", *(pytest.param(d, marks=pytest.mark.full) for d in ("complex32", "complex128"))],
)
@pytest.mark.parametrize("program", PROGRAMS)
def test_matches_numpy(daemon, rng, program, dtype):
    check(daemon, program, sample_inputs(rng, dtype))


def names_in(package):
    names = {name: getattr(package, name) for name in dir(package)}
    names |= {"hfft": package.fft.hfft, "ihfft": package.fft.ihfft, "np": package}
    return names | {"slice": slice, "complex": complex}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "dtype",
    [
        *["int16", "float16"],
        *(pytest.param(d, marks=pytest.mark.full) for d in ("bool", "uint8", "uint64", "float32")),
    ],
)
def test_python_gives_numpys_dtypes(daemon, rng, dtype):
    inputs = {
        name: (x if name == "i" else abs(x).astype(dtype))
        for name, x in sample_inputs(rng, "complex128").items()
    }
    theirs, ours = names_in(np) | inputs, names_in(c32)
    with c32.using(daemon.connection):
        ours |= {name: c32.asarray(x) for name, x in inputs.items()}
        compared = 0
        for program in PROGRAMS:
            if "sliding_window_view" in program or "complex(" in program:
                continue  # these are not at NumPy's top level, or do not take arrays
            try:
                want = np.asarray(eval(program, theirs))
            except (TypeError, ValueError, OverflowError):
                continue
            got = eval(program, ours)
            assert (got.dtype, got.shape) == (want.dtype, want.shape), program
            compared += 1
    assert compared > 0.9 * len(PROGRAMS)


def test_nan_to_num_writes_in_place_without_a_copy(daemon):
    with c32.using(daemon.connection):
        x, y = c32.asarray([np.nan, 1]), c32.asarray([np.nan, 1])
        assert c32.nan_to_num(x, False, 7) is x
        assert c32.nan_to_num(y, copy=False) is y
        assert (x.tolist(), y.tolist()) == ([7, 1], [0, 1])


def test_a_view_whose_shape_comes_from_arrays_shares_its_elements(daemon):
    with c32.using(daemon.connection):
        x = c32.zeros(6)
        c32.split(x, c32.cumsum(c32.asarray([1, 2])))[1][:] = 1
        x.reshape(c32.sum(x > 0), -1)[1, 1:] = 2
        assert x.tolist() == [0, 1, 1, 0, 2, 2]


@pytest.mark.parametrize("op", ["vstack", "hstack", "dstack", "column_stack"])
@pytest.mark.parametrize("shape", [(3,), (20000, 2), (3, 4, 5), (2, 3, 4, 5)])
def test_an_array_stands_for_its_rows_however_many(daemon, op, shape):
    x = np.arange(np.prod(shape)).reshape(shape)
    np.testing.assert_array_equal(daemon.eval(f"{op}(x)", x=x), getattr(np, op)(x), strict=True)


@pytest.mark.parametrize("bound", [-(2**63), -1, 0, 1, 1024, 1500, 2**63 - 1])
def test_positions_are_compared_with_a_constant(daemon, bound):
    """The CPU decides these for a block at a time."""
    for i in "arange(3000)", "arange(-9, 2991)", "arange(3000)[::-1]", "arange(0, 9000, 3)":
        got = daemon.eval(f"where({i} < {bound}, x, 0)", x=np.ones((3, 3000)))
        assert np.array_equal(got[2], eval(f"np.{i}") < bound), i


@pytest.mark.parametrize("mode", ["constant", "edge"])
def test_padding_has_blocks_inside_outside_and_on_the_edge(daemon, rng, mode):
    x = rng.standard_normal((37, 301), np.float32)
    got = daemon.eval(f"pad(x, ((20, 3), (150, 70)), '{mode}')", x=x)
    assert np.array_equal(got, np.pad(x, ((20, 3), (150, 70)), mode))
