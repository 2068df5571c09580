"""Adam with decoupled weight decay, for models that are trained on minibatches in kernels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from casecast.support.jit import kernel

VARIANCE_DECAY = 0.99
# Keeps the variance of unused weights from decaying into slow subnormal numbers.
VARIANCE_FLOOR = 1e-12

Reals = NDArray[np.floating[Any]]


class Adam:
    """Updates `weights` in place. Add to `gradient`, then call `step`, which clears it.

    The mean is not corrected for starting at zero, so the first steps are short. Without
    momentum this is RMSProp.

    >>> adam = Adam(weights := np.zeros(1), momentum=0.8, epsilon=1e-7)
    >>> for _ in range(200):
    ...     adam.gradient += weights - 3
    ...     adam.step(0.1)
    >>> weights.round(3).tolist()
    [3.0]
    """

    def __init__(
        self, weights: Reals, *, momentum: float, epsilon: float, weight_decay: float = 0.0
    ) -> None:
        self.gradient: NDArray[Any] = np.zeros_like(weights)
        mean, variance = np.zeros_like(weights), np.zeros_like(weights)
        self.steps = 0
        self._arrays = [each.ravel() for each in (weights, self.gradient, mean, variance)]
        self._settings = float(momentum), epsilon, weight_decay

    def step(self, rate: float) -> None:
        self.steps += 1
        weights, gradient, mean, variance = self._arrays
        correction = 1 / (1 - VARIANCE_DECAY**self.steps)
        _update(weights, gradient, mean, variance, (rate, correction, *self._settings))


@kernel
def _update(
    weights: Reals, gradient: Reals, mean: Reals, variance: Reals, settings: tuple[float, ...]
) -> None:
    real = weights.dtype.type  # a double among singles would halve the speed
    rate, correction = real(settings[0]), real(settings[1])
    momentum, epsilon, weight_decay = real(settings[2]), real(settings[3]), real(settings[4])
    for n in range(len(weights)):
        slope, gradient[n] = gradient[n], 0
        mean[n] = slope + momentum * (mean[n] - slope)
        square = slope * slope + real(VARIANCE_FLOOR)
        variance[n] += real(1 - VARIANCE_DECAY) * (square - variance[n])
        change = np.divide(mean[n], np.sqrt(variance[n] * correction) + epsilon)
        weights[n] -= rate * (change + weight_decay * weights[n])
