"""Rows in order of arrival."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


class Fifo:
    """An array that grows at its end and shrinks at its start, in amortised constant time per row."""

    def __init__(self) -> None:
        self._buffer: NDArray[Any] = np.empty(0)
        self._start = self._stop = 0
        self.rows: NDArray[Any] = self._buffer
        """A view of what is held. It is valid until the next push."""

    def __len__(self) -> int:
        return self._stop - self._start

    def push(self, rows: NDArray[Any], forget: int = 0) -> None:
        """Append `rows`, then drop the oldest `forget`."""
        if self._stop + len(rows) >= len(self._buffer):
            held = len(self)
            self._buffer = np.empty((2 * held + len(rows) + 16, *rows.shape[1:]), dtype=rows.dtype)
            if held:
                self._buffer[:held] = self.rows
            self._start, self._stop = 0, held
        stop = self._stop + len(rows)
        self._buffer[self._stop : stop] = rows
        self._start, self._stop = self._start + forget, stop
        self.rows = self._buffer[self._start : stop]

    def slide(self, rows: NDArray[Any], most: int) -> None:
        """Append `rows`, and keep the latest `most`."""
        rows = rows[-most:]
        self.push(rows, max(len(self) + len(rows) - most, 0))
