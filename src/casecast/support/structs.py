"""Structs: many integer arrays that a kernel takes, and hands on, as one pointer.

Numba copies a tuple of arrays word by word at every call and assignment, and spends most of its
compile time on that. Compiled code sees a struct's array as a column, which has `len` and items
and nothing else: no slices, no iteration and no negative index. An item is read as 64 bits
whatever its size, so a helper needs only one signature.
"""

import ctypes
import operator
import zlib
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, ClassVar, dataclass_transform

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.imputils import lower_builtin, lower_getattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.extending import NativeValue, infer_getattr, models, register_model, unbox

_WORD = ir.IntType(64)
_ADDRESS, _LENGTH, _WIDTH, _COLUMN_WORDS = 0, 1, 2, 3  # a column's words in its struct's header


@dataclass_transform(frozen_default=True)
class Struct:
    """A frozen dataclass of other structs, and of integer arrays with one or two dimensions.

    >>> from casecast.support.arrays import Ints
    >>> class Ragged(Struct):
    ...     items: Ints
    ...     offsets: Ints
    >>> Ragged(np.array([7, 8], np.int8), np.array([0, 2])).items.tolist()
    [7, 8]
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False)(cls)

    @classmethod
    def _names(cls) -> list[str]:
        return [*cls.__dataclass_fields__]

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has other addresses, so it needs a header of its own."""
        return type(self), tuple(getattr(self, name) for name in self._names())

    @cached_property
    def _header(self) -> tuple[list[int], Any]:
        """The words that compiled code reads, and the layout: its class, and a kind per field."""
        words: list[int] = []
        kinds = []
        for name in self.__dataclass_fields__:
            field = getattr(self, name)
            if isinstance(field, Struct):
                words += field._header[0]
                kinds.append(field._header[1])
            elif field.dtype.kind == "i" and field.flags.c_contiguous and 1 <= field.ndim <= 2:
                words += _address_of(field), len(field), field.shape[-1]
                kinds.append((8 * field.itemsize, field.ndim))
            else:
                raise TypeError(f"{name} is no contiguous array of integers")
        return words, (type(self), tuple(kinds))

    @cached_property
    def _words(self) -> Any:
        return np.array(self._header[0], np.uint64)

    @cached_property
    def _address(self) -> int:
        return _address_of(self._words)

    @property
    def _numba_type_(self) -> Any:
        return _type_of(self._header[1])


def _address_of(array: Any) -> int:
    """Small alignments would spend a tenth of their time in `array.ctypes`."""
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))
    except (TypeError, ValueError):  # read-only or empty
        return array.ctypes.data


class ColumnType(types.Type):
    words = _COLUMN_WORDS

    def __init__(self, bits: int, ndim: int) -> None:
        self.item, self.ndim = bits, ndim
        super().__init__(f"Column{self.item}x{ndim}")


class StructType(types.Type):
    def __init__(self, struct: Any, kinds: tuple[Any, ...]) -> None:
        self.instance_class, self.types = struct, kinds
        self.fields, self.words = {}, 0
        for field, kind in zip(struct._names(), kinds, strict=True):
            self.fields[field] = self.words, kind
            self.words += kind.words
        # Numba tells types apart by name, also in its cache, so the name covers the layout.
        super().__init__(f"{struct.__name__}{zlib.crc32(repr(self.fields).encode()):x}")


column_type, struct_type = cache(ColumnType), cache(StructType)


@cache
def _type_of(layout: tuple[Any, Any]) -> Any:
    if isinstance(layout[0], int):
        return column_type(*layout)
    return struct_type(layout[0], tuple(map(_type_of, layout[1])))


@register_model(ColumnType)
@register_model(StructType)
class _Pointer(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


@unbox(StructType)
def _unbox(kind: Any, struct: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(struct, "_address")
    pointer = c.builder.bitcast(c.pyapi.long_as_voidptr(address), _WORD.as_pointer())
    c.pyapi.decref(address)
    return NativeValue(pointer, is_error=c.pyapi.c_api_error())


@infer_getattr
class _Fields(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:  # type: ignore[override]
        return struct.fields[name][1] if name in struct.fields else None


@lower_getattr_generic(StructType)
def _field(context: Any, builder: Any, struct: StructType, header: Any, name: str) -> Any:
    return builder.gep(header, [_WORD(struct.fields[name][0])], inbounds=True)


class _Access(AbstractTemplate):
    """Types `len(column)`, `column[index]` and `column[index] = item`."""

    def generic(self, arguments: Any, keywords: Any) -> Any:
        column = arguments[0]
        if not isinstance(column, ColumnType):
            return None
        index = types.int64 if column.ndim == 1 else types.UniTuple(types.int64, 2)
        result = types.none if len(arguments) == 3 else types.int64
        return result(*(column, index, types.int64)[: len(arguments)])


for _operation in (len, operator.getitem, operator.setitem):
    infer_global(_operation)(_Access)


def _word(builder: Any, column: Any, word: int) -> Any:
    """Marked as constant, or else each store to an item would make the CPU read it again."""
    value = builder.load(builder.gep(column, [_WORD(word)], inbounds=True) if word else column)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _item(builder: Any, kind: ColumnType, column: Any, index: Any) -> Any:
    if kind.ndim == 2:
        row = builder.mul(builder.extract_value(index, 0), _word(builder, column, _WIDTH))
        index = builder.add(row, builder.extract_value(index, 1))
    items = builder.inttoptr(_word(builder, column, _ADDRESS), ir.IntType(kind.item).as_pointer())
    return builder.gep(items, [index], inbounds=True)


@lower_builtin(len, ColumnType)
def _length(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _word(builder, values[0], _LENGTH)


@lower_builtin(operator.getitem, ColumnType, types.Any)
def _get(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.sext(builder.load(_item(builder, signature.args[0], *values)), _WORD)


@lower_builtin(operator.setitem, ColumnType, types.Any, types.Any)
def _set(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    item = _item(builder, signature.args[0], *values[:2])
    builder.store(builder.trunc(values[2], ir.IntType(signature.args[0].item)), item)
    return context.get_dummy_value()
