"""A short way through Numba's compiler, for functions that work on structs."""

from typing import Any, cast

from numba import types
from numba.core import ir, typed_passes, untyped_passes
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass

from casecast.support.structs import ColumnType, StructType


@register_pass(mutates_CFG=False, analysis_only=False)
class _PlainIntegers(FunctionPass):
    """Gives all whole numbers one type. Numba gives each its own, and sorts them out later."""

    _name = "casecast_plain_integers"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for assignment in block.find_insts(ir.Assign):
                given = assignment.value
                if isinstance(given, ir.Const | ir.Global) and isinstance(given.value, int):
                    assignment.value = ir.Const(given.value, given.loc, use_literal_type=False)
        return True


_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    _PlainIntegers,
    untyped_passes.IRProcessing,
    typed_passes.NopythonTypeInference,
    typed_passes.IRLegalization,
    typed_passes.AnnotateTypes,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


def _is_plain(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return all(map(_is_plain, cast(Any, kind)))
    return isinstance(kind, StructType | ColumnType | types.Integer | types.Boolean)


class Pipeline(Compiler):
    """Loops over structs and integers have no closure, array or constant for a pass to rewrite."""

    def define_pipelines(self) -> Any:
        kinds = self.state.args
        has_struct = any(isinstance(kind, StructType | ColumnType) for kind in kinds)
        if not (has_struct and all(map(_is_plain, kinds))):
            return super().define_pipelines()
        passes = PassManager("plain")
        for each in _PASSES:
            passes.add_pass(each)
        passes.finalize()
        return [passes]
