# Generated from the op table by tests/surface/test_stubs.py.
# ruff: noqa
# fmt: off
from typing import Any

from .._array import Array

__all__ = [
    'cholesky',
    'cond',
    'cross',
    'det',
    'diagonal',
    'eig',
    'eigh',
    'eigvals',
    'eigvalsh',
    'inv',
    'lstsq',
    'mT',
    'matmul',
    'matrix_norm',
    'matrix_power',
    'matrix_rank',
    'matrix_transpose',
    'multi_dot',
    'norm',
    'outer',
    'pinv',
    'qr',
    'slogdet',
    'solve',
    'solve_triangular',
    'svd',
    'svdvals',
    'tensordot',
    'tensorinv',
    'tensorsolve',
    'trace',
    'vecdot',
    'vector_norm',
]

def cholesky(a: Any, upper: Any = False, **keywords: Any) -> Array:
    'The triangular factor of a Hermitian, positive definite matrix. Any other is reported.'
def cond(x: Any, p: Any = None, **keywords: Any) -> Any:
    'The condition number, in the norm of order p.'
def cross(x1: Any, x2: Any, axis: Any = -1, **keywords: Any) -> Array:
    'The cross product of vectors with 3 components.'
def det(a: Any, **keywords: Any) -> Any:
    'The determinant.'
def diagonal(x: Any, offset: Any = 0, **keywords: Any) -> Array:
    'The diagonal of the last two axes.'
def eig(a: Any, **keywords: Any) -> Any:
    'The eigenvalues of a square matrix, and its eigenvectors as columns. Both are complex.'
def eigh(a: Any, UPLO: Any = 'L', **keywords: Any) -> Any:
    'The ascending eigenvalues of a Hermitian matrix, and its eigenvectors as columns.'
def eigvals(a: Any, **keywords: Any) -> Any:
    'The eigenvalues of a square matrix, which are complex.'
def eigvalsh(a: Any, UPLO: Any = 'L', **keywords: Any) -> Any:
    'The ascending eigenvalues of a Hermitian matrix.'
def inv(a: Any, **keywords: Any) -> Array:
    'The inverse. A singular matrix is reported.'
def lstsq(a: Any, b: Any, rcond: Any = None, **keywords: Any) -> Any:
    '(x, residuals, rank, singular values), for the least x that minimises norm(a @ x - b).'
def mT(x: Any, **keywords: Any) -> Array:
    'Swaps the last two axes.'
def matmul(a: Any, b: Any, precision: Any = None, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    "The matrix product a @ b. precision='tf32' trades complex64's accuracy for speed."
def matrix_norm(x: Any, keepdims: Any = False, ord: Any = 'fro', **keywords: Any) -> Array:
    "The norm of each matrix in the last two axes: 'fro', 'nuc', 1, -1, 2, -2, inf or -inf."
def matrix_power(a: Any, n: Any, **keywords: Any) -> Any:
    'a @ a @ ... with n factors, or for a negative n those of the inverse.'
def matrix_rank(A: Any, tol: Any = None, hermitian: Any = False, rtol: Any = None, **keywords: Any) -> Any:
    'How many singular values are over tol, or over rtol times the greatest.'
def matrix_transpose(x: Any, **keywords: Any) -> Array:
    'Swaps the last two axes.'
def multi_dot(arrays: Any, **keywords: Any) -> Any:
    'The product of a chain of matrices, in the cheapest order.'
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False, **keywords: Any) -> Array:
    'A vector or matrix norm, by default the root of the sum of squares.'
def outer(a: Any, b: Any, **keywords: Any) -> Array:
    'The matrix of all products a[i] * b[j].'
def pinv(a: Any, rcond: Any = None, hermitian: Any = False, rtol: Any = 1e-15, **keywords: Any) -> Any:
    'The pseudo-inverse. Singular values up to rtol times the greatest count as zero.'
def qr(a: Any, mode: Any = 'reduced', **keywords: Any) -> Any:
    "(Q, R), with orthonormal columns and an upper triangle. Other modes: 'complete', 'r', 'raw'."
def slogdet(a: Any, **keywords: Any) -> Any:
    '(sign, logabsdet) of the determinant, which cannot overflow.'
def solve(a: Any, b: Any, **keywords: Any) -> Array:
    'The x for which a @ x is b. A singular matrix is reported.'
def solve_triangular(a: Any, b: Any, trans: Any = 0, lower: Any = False, unit_diagonal: Any = False, overwrite_b: Any = False, check_finite: Any = True, **keywords: Any) -> Any:
    'solve, with one triangle of a, as in SciPy. The last two options have no effect.'
def svd(a: Any, full_matrices: Any = True, compute_uv: Any = True, hermitian: Any = False, **keywords: Any) -> Any:
    'The singular value decomposition: U, the descending values S, and Vh.'
def svdvals(x: Any, **keywords: Any) -> Any:
    'The singular values, in descending order.'
def tensordot(a: Any, b: Any, axes: Any = 2, **keywords: Any) -> Array:
    'Sums of products over the given axes of a and b.'
def tensorinv(a: Any, ind: Any = 2, **keywords: Any) -> Any:
    'The inverse for tensordot over `ind` axes.'
def tensorsolve(a: Any, b: Any, axes: Any = None, **keywords: Any) -> Any:
    'The x for which tensordot(a, x, x.ndim) is b.'
def trace(x: Any, offset: Any = 0, dtype: Any = None, **keywords: Any) -> Array:
    'The sum along a diagonal of the last two axes.'
def vecdot(x1: Any, x2: Any, axis: Any = -1, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The sum of conj(x1) * x2 along an axis.'
def vector_norm(x: Any, axis: Any = None, keepdims: Any = False, ord: Any = 2, **keywords: Any) -> Array:
    'The norm of the values along any axes, taken as one vector.'
