"""The recurrent networks, written once for two array libraries: JAX trains, NumPy forecasts."""

import math
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple, Self

import numpy as np

Array = Any  # of NumPy or of JAX
Weights = dict[str, Array]
Memory = tuple[Array, ...]  # what a layer hands to the next step; the first part is its output

# Input symbols: these two, then the activities.
START, UNSEEN, FIRST_ACTIVITY = 0, 1, 2


def _sigmoid(xp: ModuleType, x: Array) -> Array:
    return 0.5 * xp.tanh(0.5 * x) + 0.5


def _split(x: Array, parts: int) -> list[Array]:
    units = x.shape[-1] // parts
    return [x[..., part * units : (part + 1) * units] for part in range(parts)]


def _rnn(xp: ModuleType, from_input: Array, from_hidden: Array, memory: Memory) -> Memory:
    return (xp.tanh(from_input + from_hidden),)


def _lstm(xp: ModuleType, from_input: Array, from_hidden: Array, memory: Memory) -> Memory:
    gates = _sigmoid(xp, from_input + from_hidden)
    forget_gate, input_gate, output_gate, candidate = _split(gates, 4)
    cell = forget_gate * memory[1] + input_gate * (2 * candidate - 1)  # 2σ(x) - 1 = tanh(x / 2)
    return output_gate * xp.tanh(cell), cell


def _gru(xp: ModuleType, from_input: Array, from_hidden: Array, memory: Memory) -> Memory:
    gates = 2 * memory[0].shape[-1]
    update, reset = _split(_sigmoid(xp, from_input[..., :gates] + from_hidden[..., :gates]), 2)
    candidate = xp.tanh(from_input[..., gates:] + reset * from_hidden[..., gates:])
    return (candidate + update * (memory[0] - candidate),)


class Cell(NamedTuple):
    """`step` takes the projections of a layer's input and last output, and the last memory."""

    step: Callable[[ModuleType, Array, Array, Memory], Memory]
    gates: int
    memories: int
    learning_rate: float
    recurrent_dropout: float


CELLS = {
    "rnn": Cell(_rnn, gates=1, memories=1, learning_rate=0.007, recurrent_dropout=0.0),
    "lstm": Cell(_lstm, gates=4, memories=2, learning_rate=0.012, recurrent_dropout=0.3),
    "gru": Cell(_gru, gates=3, memories=1, learning_rate=0.01, recurrent_dropout=0.3),
}


class Architecture(NamedTuple):
    """All that a compilation depends on. Each layer adds its output to its input."""

    cell: Cell
    layers: int
    units: int
    width: int  # room for the input symbols, and as much for the outcomes

    @classmethod
    def of(cls, cell: str, layers: int, activities: int, units: int | None = None) -> Self:
        # Rounded up, so that splits and logs with about as many activities compile only once.
        width = -(-(FIRST_ACTIVITY + activities) // 32) * 32
        return cls(CELLS[cell], layers, units or (64 if layers == 1 else 48), width)

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        cell, layers, units, width = self
        return {
            "embedding": (width, units),
            "position": (units,),
            "input": (layers, units, cell.gates * units),
            "recurrent": (layers, units, cell.gates * units),
            "bias": (layers, cell.gates * units),
            "output": (units, width),
            "output_bias": (width,),
        }

    def used_shapes(self, activities: int) -> dict[str, tuple[int, ...]]:
        """Without the padding of `width`."""
        return self.shapes | {
            "embedding": (FIRST_ACTIVITY + activities, self.units),
            "output": (self.units, activities + 1),
            "output_bias": (activities + 1,),
        }

    def unflatten(self, xp: ModuleType, parameters: Array) -> Weights:
        """Name the parts of one vector, which compiles and optimises quicker than many arrays."""
        ends = np.cumsum([math.prod(shape) for shape in self.shapes.values()])
        parts = zip(self.shapes.items(), xp.split(parameters, ends[:-1]), strict=True)
        return {name: part.reshape(shape) for (name, shape), part in parts}

    def initial_parameters(self, rng: np.random.Generator) -> Array:
        parameters = np.zeros(sum(map(math.prod, self.shapes.values())), np.float32)
        weights = self.unflatten(np, parameters)
        scale = self.units**-0.5
        for name, deviation in (("embedding", 0.5), ("input", scale), ("recurrent", scale / 2)):
            weights[name][:] = rng.normal(0, deviation, weights[name].shape)
        weights["embedding"][UNSEEN] = 0  # never trained, so it says nothing
        # Every cell begins by keeping its memory, or it would miss distant dependencies.
        if self.cell.gates > 1:
            weights["bias"][:, : self.units] = 1
        else:
            weights["recurrent"][:] = 0.9 * np.eye(self.units)
            weights["input"] /= 2
        return parameters

    def blank_memory(self, lanes: int) -> Memory:
        return (np.zeros((self.layers, lanes, self.units), np.float32),) * self.cell.memories


def embed(xp: ModuleType, weights: Weights, symbols: Array, positions: Array) -> Array:
    """The first layer's input: the last activity, and how many events have been seen."""
    return weights["embedding"][symbols] + xp.log1p(positions)[..., None] * weights["position"]


def score(weights: Weights, features: Array) -> Array:
    """The outcomes' logits from the last layer's output."""
    return features @ weights["output"] + weights["output_bias"]
