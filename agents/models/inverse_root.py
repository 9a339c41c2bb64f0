"""Square roots W of inverses, WᵀW = A⁻¹. Working with W loses half as many digits as working with A⁻¹."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from driftsim.simulator.arrays import Floats

_ROWS_IN_CACHE = 48


def inverse_root(matrix: Floats) -> Floats:
    """The inverse of the Cholesky factor of a positive definite matrix, which is overwritten."""
    factor, failed = dpotrf(matrix.T, False, True, True)  # Upper, cleaned below, in place.
    if failed:
        raise np.linalg.LinAlgError("the fit is singular; use a larger alpha")
    return np.asarray(dtrtri(factor, False, False, True)[0].T)


class InverseRoots:
    """W for a stack of g matrices A, as rows and columns join at the end and leave from the start."""

    def __init__(self, matrices: Floats) -> None:
        self._buffer = self.root = self._roots(matrices)
        """W, (g, n, n): a view that slides along the buffer's diagonal."""
        self._offset = 0

    @staticmethod
    def _roots(matrices: Floats) -> Floats:
        if matrices.shape[1] == 1:
            return np.asarray(matrices**-0.5)
        for matrix in matrices:
            matrix[:] = inverse_root(matrix)
        return matrices

    def append(self, whitened: Floats, solved: Floats, corner: Floats) -> Floats:
        """Border A with b rows [k, corner], given kWᵀ and kA⁻¹. Return W's new rows, (g, b, n + b)."""
        stack, added, count = whitened.shape
        total = count + added
        if self._offset + total > self._buffer.shape[1]:
            # An odd row length keeps columns from sharing cache lines.
            room = (total + total // 4 + 16) | 1
            self._buffer, self._offset = np.zeros((stack, room, room)), 0
            self._buffer[:, :count, :count] = self.root
        schur = self._roots(corner - whitened @ whitened.mT)
        self.root = self._buffer[:, self._offset : self._offset + total, self._offset : self._offset + total]
        self.root[:, count:, :count], self.root[:, count:, count:] = -schur @ solved, schur
        return self.root[:, count:]

    def remove(self, count: int) -> Floats:
        """Delete A's first rows and columns. Return how far the rest of A⁻¹'s diagonal falls, (g, n).

        A reflection H turns W's first columns into its first rows; what remains of HW is the new W.
        """
        basis = np.linalg.qr(self.root[:, :, :count]).Q
        left, cosines, right = np.linalg.svd(basis[:, :count])
        mirror = basis @ right.mT
        lost = mirror.mT @ self.root[:, :, count:]
        image = (lost + left.mT @ self.root[:, :count, count:]) / (1 + cosines[..., None])
        self.root, self._offset = self.root[:, count:, count:], self._offset + count
        for start in range(0, self.root.shape[1], _ROWS_IN_CACHE):
            rows = slice(start, start + _ROWS_IN_CACHE)
            # NumPy's matrix product is slow for an outer product.
            self.root[:, rows] -= (
                mirror[:, count:][:, rows] * image if count == 1 else mirror[:, count:][:, rows] @ image
            )
        return np.asarray(np.square(lost).sum(axis=1))
