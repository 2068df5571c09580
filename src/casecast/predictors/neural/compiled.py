"""The two functions that JAX compiles: a round of training and a round of validation."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

from casecast.predictors.neural.network import START, Architecture, Array, Memory, embed, score
from casecast.predictors.neural.packing import Round, Steps

WEIGHT_DECAY = 0.15

# AdamW, less its learning rate, which changes from batch to batch.
OPTIMISER = optax.chain(
    optax.clip_by_global_norm(1.0),
    optax.scale_by_adam(b2=0.99),
    optax.add_decayed_weights(WEIGHT_DECAY),
)


class TrainState(NamedTuple):
    parameters: Array
    average: Array  # a moving average of the parameters; this is what forecasts
    optimiser: optax.OptState
    memory: Memory  # per layer and lane, carried into the next batch


class Schedule(NamedTuple):
    """What varies from batch to batch beside the data. Masks hold for a whole window."""

    learning_rate: Array
    averaging_rate: Array
    output_mask: Array  # (1 + layers) × lanes × units, for the embedding and then each layer
    recurrent_mask: Array  # layers × units × 1


@partial(jax.jit, static_argnums=0)
def train_round(
    network: Architecture, outcomes: int, state: TrainState, data: Round, schedule: Schedule
) -> TrainState:
    """One gradient step on the weighted cross-entropy of each batch."""

    def update(batch: Array, state: TrainState) -> TrainState:
        steps, now = jax.tree.map(lambda array: array[batch], (data.steps, schedule))

        def loss(parameters: Array) -> tuple[Array, Memory]:
            masks = now.output_mask, now.recurrent_mask
            logits, memory = _run(network, outcomes, parameters, state.memory, steps, *masks)
            losses = optax.softmax_cross_entropy(logits, _one_hot(steps, logits))
            return (losses * steps.weight).mean(), memory

        gradient, memory = jax.grad(loss, has_aux=True)(state.parameters)
        change, optimiser = OPTIMISER.update(gradient, state.optimiser, state.parameters)
        parameters = state.parameters - now.learning_rate * change
        average = optax.incremental_update(parameters, state.average, now.averaging_rate)
        return TrainState(parameters, average, optimiser, memory)

    return jax.lax.fori_loop(0, data.batches, update, state)


@partial(jax.jit, static_argnums=0)
def validate_round(
    network: Architecture, outcomes: int, parameters: Array, memory: Memory, data: Round
) -> tuple[Array, Memory]:
    """The weighted sum of squared errors, and the memory for the next round."""
    unmasked = jnp.ones(network.layers + 1, jnp.float32)

    def add(batch: Array, carried: tuple[Array, Memory]) -> tuple[Array, Memory]:
        steps = jax.tree.map(lambda array: array[batch], data.steps)
        logits, memory = _run(
            network, outcomes, parameters, carried[1], steps, unmasked, unmasked[1:]
        )
        errors = ((jax.nn.softmax(logits) - _one_hot(steps, logits)) ** 2).sum(axis=-1)
        return carried[0] + (errors * steps.weight).sum(), memory

    return jax.lax.fori_loop(0, data.batches, add, (jnp.float32(0), memory))


def _one_hot(steps: Steps, logits: Array) -> Array:
    return jax.nn.one_hot(steps.target, logits.shape[-1], dtype=logits.dtype)


def _run(
    network: Architecture,
    outcomes: int,
    parameters: Array,
    memory: Memory,
    steps: Steps,
    output_mask: Array,
    recurrent_mask: Array,
) -> tuple[Array, Memory]:
    """The logits of one batch, and the memory after it."""
    weights = network.unflatten(jnp, parameters)
    continues = (steps.symbol != START)[..., None]

    def layer(features: Array, own: tuple[Array, ...]) -> tuple[Array, Memory]:
        input_weights, recurrent, bias, memory, output_mask, recurrent_mask = own
        recurrent = recurrent * recurrent_mask

        def step(memory: Memory, now: tuple[Array, Array]) -> tuple[Memory, Array]:
            projected, continues = now
            memory = tuple(part * continues for part in memory)
            memory = network.cell.step(jnp, projected, memory[0] @ recurrent, memory)
            return memory, memory[0]

        memory, output = jax.lax.scan(step, memory, (features @ input_weights + bias, continues))
        return features + output * output_mask, memory

    # Scanning over the layers compiles one of them, however many there are.
    features = embed(jnp, weights, steps.symbol, steps.position) * output_mask[0]
    layers = (weights["input"], weights["recurrent"], weights["bias"], memory)
    features, memory = jax.lax.scan(layer, features, (*layers, output_mask[1:], recurrent_mask))
    exists = jnp.arange(network.width) < outcomes
    return jnp.where(exists, score(weights, features), -1e9), memory
