"""A whole LSTM fit against two epochs of the first paper's recipe, both in JAX and Optax.

Each runs once in a new process with the compilation cache off, so compilation is included.
The recipe is that of Tax, van Zelst and Teinemaa: one left-padded, one-hot sample per prefix with
a position feature, 64 units, L1 and L2 penalties, default Adam, batches as large as the padded
length, and 20% of the samples for validation. They train for 125 to 250 epochs.
"""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import optax
from harness import DATA, PAPER_LOGS, TIMING, print_header, print_row

from casecast import read_log
from casecast.eventlog.splits import random_split
from casecast.predictors.neural.network import CELLS
from casecast.predictors.neural.predictor import NeuralPredictor

UNITS = 64
EPOCHS = 2


def our_fit(log):
    return NeuralPredictor("lstm").fit(log).summary_


def padded_samples(log):
    """Per prefix: its activities and their positions from 1, padded on the left, and its target."""
    rows = log.rows(whole_traces=False)
    length = int(log.lengths.max())
    positions = np.maximum(rows.position[:, None] - np.arange(length)[::-1], 0)
    codes = np.where(positions > 0, log.codes[log.offsets[rows.case, None] + positions - 1], -1)
    return codes, positions.astype(np.float32), log.targets(rows)


def recipe_loss(weights, codes, positions, targets):
    one_hot = jax.nn.one_hot(codes.T, len(weights["input"]) - 1)
    inputs = jnp.concatenate((one_hot, positions.T[..., None]), axis=-1)

    def step(memory, now):
        projected = now @ weights["input"] + weights["bias"]
        return CELLS["lstm"].step(jnp, projected, memory[0] @ weights["recurrent"], memory), None

    (last, _), _ = jax.lax.scan(step, (jnp.zeros((len(codes), UNITS)),) * 2, inputs)
    logits = last @ weights["output"] + weights["output_bias"]
    kernels = weights["input"], weights["recurrent"]
    penalty = sum(1e-4 * jnp.abs(kernel).sum() + 5e-4 * (kernel**2).sum() for kernel in kernels)
    return optax.softmax_cross_entropy_with_integer_labels(logits, targets).mean() + penalty


def recipe_epochs(log):
    rng = np.random.default_rng(0)
    samples = padded_samples(log)
    count, size = samples[0].shape
    outcomes = len(log.activities) + 1

    def glorot(*shape):
        return (rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape))).astype(np.float32)

    weights = {
        "input": glorot(outcomes, 4 * UNITS),
        "recurrent": glorot(UNITS, 4 * UNITS),
        "bias": np.zeros(4 * UNITS, np.float32),
        "output": glorot(UNITS, outcomes),
        "output_bias": np.zeros(outcomes, np.float32),
    }
    adam = optax.adam(1e-3)

    @jax.jit
    def update(weights, state, batch):
        change, state = adam.update(jax.grad(recipe_loss)(weights, *batch), state)
        return optax.apply_updates(weights, change), state

    def batches(chosen):
        # Leaving out the last, partial batch spares the recipe a second compilation.
        for batch in chosen[: len(chosen) // size * size].reshape(-1, size):
            yield [column[batch] for column in samples]

    state, validate = jax.jit(adam.init)(weights), jax.jit(recipe_loss)
    train, validation = np.split(np.arange(count), [round(0.8 * count)])
    for _ in range(EPOCHS):
        for batch in batches(rng.permutation(train)):
            weights, state = update(weights, state, batch)
        loss = np.mean([validate(weights, *batch) for batch in batches(validation)])
    return f"validation loss {loss:.2f}"


def timed(job, name):
    log = read_log(DATA / "logs" / f"{PAPER_LOGS[name]}.xes.gz", lifecycle="complete")
    log = log.take(random_split(len(log), seed=0).train)
    start, cpu = time.perf_counter(), time.process_time()
    result = job(log)
    return time.perf_counter() - start, time.process_time() - cpu, result


def in_new_process(job, name):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(timed, job, name).result()


def main():
    os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"
    print_header(*TIMING)
    for name in ("Sepsis", "BPI12"):
        ours, theirs = (in_new_process(job, name) for job in (our_fit, recipe_epochs))
        our_time, their_time = (f"{wall:.1f} ({cpu:.1f} CPU)" for wall, cpu, _ in (ours, theirs))
        peer, ratio = "two epochs of the authors' recipe", f"{theirs[0] / ours[0]:.1f}"
        print_row("a whole LSTM fit", name, our_time, peer, their_time, ratio)


if __name__ == "__main__":
    main()
