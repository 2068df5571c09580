"""What holds for the whole Python interface, and for every message."""

import ast
import inspect
import re
import typing
from pathlib import Path

import pytest

import casecast as cc
from casecast.cli import COMMANDS, make_app
from casecast.support.wording import as_flags

PACKAGE = Path(cc.__file__).parent
# These run only behind a command, so their messages name its flags.
COMMAND_ONLY = ("cli", "server/running.py")
# No command sets these keywords.
PYTHON_ONLY = {"groups", "max_cost", "prefix", "threshold"}


def messages():
    """Every text in the package that is no docstring."""
    for path in PACKAGE.rglob("*.py"):
        if not path.relative_to(PACKAGE).as_posix().startswith(COMMAND_ONLY):
            nodes = list(ast.walk(ast.parse(path.read_text())))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            for node in set(nodes) - docstrings:
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    yield node.value


def flags_of(command):
    if names := [name for name in command if not name.startswith("-")]:
        return {flag for name in names for flag in flags_of(command[name])}
    return {name for argument in command.assemble_argument_collection() for name in argument.names}


def public_functions():
    for name in cc.__all__:
        value = getattr(cc, name)
        if inspect.isfunction(value):
            yield value
    for _, method in inspect.getmembers(cc.Forecaster, inspect.isfunction):
        if method.__qualname__.startswith("Forecaster.") and method.__name__[0] != "_":
            yield method


def classes_in(hint):
    if inspect.isclass(hint) and hint.__module__.startswith("casecast"):
        yield hint
    for argument in hint if isinstance(hint, list) else typing.get_args(hint):
        yield from classes_in(argument)


def test_messages_name_a_flag_only_inside_a_command():
    prose = [re.sub(r"`casecast [^`]*`|var\(--", "", text) for text in messages()]
    assert [text for text in prose if re.search(r"(^|\s)--[a-z]", text)] == []


def test_a_keyword_in_a_message_is_a_flag_on_the_command_line():
    flags = {flag for name in COMMANDS for flag in flags_of(make_app()[name])}
    named = {word for text in messages() for word in re.findall(r"`([a-z_]+)[`=]", text)}
    assert "risk_of" in named
    assert {word for word in named if as_flags(f"`{word}`") not in flags} <= PYTHON_ONLY


def test_a_column_in_backticks_stays_as_it_is():
    assert (
        as_flags("It has '`case`'; name it with `case`.") == "It has '`case`'; name it with --case."
    )


@pytest.mark.parametrize(
    "function", list(public_functions()), ids=lambda function: function.__name__
)
def test_signatures_hold_exported_types_and_typed_keywords(function):
    hints = typing.get_type_hints(function, localns={"EventLog": cc.EventLog})
    exported = [getattr(cc, name) for name in cc.__all__]
    assert [c for hint in hints.values() for c in classes_in(hint) if c not in exported] == []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            assert typing.get_origin(hints[parameter.name]) is typing.Unpack
