"""The coordinates in which the float32 filter works, and its margin of error."""

import math
from typing import NamedTuple

import numpy as np

from evenfold._core.threads import serial_blas, spans, thread_map
from evenfold._core.typing import Array, Floats

_CLIP = 2.0**48  # Float32 can sum the squares of millions of such values.
_CENTRE_SAMPLE = 33
_AXES_SAMPLE = 1500
_SPAN = 16_384


class Frame(NamedTuple):
    """A map that multiplies distances by `scale`, or by less for far outliers."""

    centre: Floats
    scale: float
    axes: Floats | None = None

    def project(self, points: Floats, n_jobs: int | None = 1) -> Floats:
        """Return the points in this frame."""
        projected = np.empty_like(points)

        def fill(span: tuple[int, int]) -> None:
            part = projected[slice(*span)]
            with np.errstate(over="ignore", under="ignore"):
                np.subtract(points[slice(*span)], self.centre, out=part)
                part *= self.scale
                part.clip(-_CLIP, _CLIP, out=part)
                if self.axes is not None:
                    with serial_blas:
                        part[:] = part @ self.axes

        thread_map(fill, spans(len(points), _SPAN), n_jobs)
        return projected


def centred_frame(points: Floats) -> Frame:
    """Put a typical one of these distinct points about a unit from the origin."""
    some = sample(points, _CENTRE_SAMPLE)
    centre = np.sort(some, axis=0)[len(some) // 2]
    with np.errstate(under="ignore"):
        spread = np.sort(np.abs(some / 2 - centre / 2).max(axis=1))[len(some) // 2]
    return Frame(centre, 2.0 ** -max(math.frexp(spread)[1], -1000))


def turned_frames(points: Floats, frame: Frame) -> tuple[Frame, Frame]:
    """Return the frame with its columns, and with its principal axes, in order of variance."""
    some = frame.project(sample(points, _AXES_SAMPLE))
    # Without the farthest rows, which would each claim an axis.
    some = some[np.abs(some).max(axis=1).argsort()[: len(some) - len(some) // 50]]
    some -= some.mean(axis=0)
    with serial_blas:
        scatter = some.T @ some
        principal = np.linalg.eigh(scatter).eigenvectors
    plain = np.eye(len(scatter))[:, scatter.diagonal().argsort()]
    return frame._replace(axes=plain[:, ::-1].copy()), frame._replace(
        axes=principal[:, ::-1].copy()
    )


def margin(columns: int) -> float:
    """Return m of the package's design note."""
    return (8 * columns + 64) * 2.0**-24


def least_limits(projected: Floats) -> Floats:
    """Return each point's limit at distance zero, which covers the frame's own rounding."""
    columns = projected.shape[1]
    share = 16 * (columns + 2) ** 3 * 2.0**-104 / margin(columns)
    limits: Floats = np.einsum("ij,ij->i", projected, projected) * share + 2.0**-100
    return limits


def sample(points: Array, most: int) -> Array:
    """Return up to `most` evenly spaced rows."""
    return points[:: -(-len(points) // most)]
