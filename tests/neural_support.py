import numpy as np

from casecast.predictors.neural import training


def random_weights(network, log, validation, seed):
    """Stands in for `training.train` where any weights will do, so that JAX compiles nothing."""
    size = len(network.initial_parameters(rng := np.random.default_rng(seed)))
    parameters = rng.normal(0, 0.2, size).astype(np.float32)
    return training.Trained(parameters, parameters, batches=0, converged=True)
