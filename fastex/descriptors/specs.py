"""Reading a descriptor's spec: its constructor call, parsed as literals and never evaluated."""

import ast
import dataclasses
import difflib
from collections.abc import Iterable, Mapping
from typing import Any

from fastex.descriptors.base import Descriptor
from fastex.errors import FastexError

_MAX_LENGTH = 4096


def _unknown(what: str, name: str, known: Iterable[str]) -> FastexError:
    by_case = {option.lower(): option for option in known}
    nearest = difflib.get_close_matches(name.lower(), by_case, n=1)
    hint = (
        f"did you mean {by_case[nearest[0]]}?"
        if nearest
        else f"there are: {', '.join(by_case.values()) or 'none'}"
    )
    return FastexError(f"unknown {what} {name!r}; {hint}")


def _literal(node: ast.expr) -> Any:
    """A bare word is text, since a shell often eats the quotes around it."""
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Tuple | ast.List):
        return tuple(map(_literal, node.elts))
    return ast.literal_eval(node)


def _read_call(text: str) -> tuple[str, list[Any], dict[str, Any]]:
    try:
        node = ast.parse(text.strip(), mode="eval").body if len(text) <= _MAX_LENGTH else None
        if isinstance(node, ast.Name):
            return node.id, [], {}
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            keywords = {word.arg: _literal(word.value) for word in node.keywords if word.arg}
            if len(keywords) == len(node.keywords):
                return node.func.id, [_literal(value) for value in node.args], keywords
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        pass
    raise FastexError(
        f"cannot read the descriptor spec {text[:80]!r}; write one name, such as lbp, "
        "or one call with literal values, such as 'LBP(points=16, radius=2)'"
    )


def parse_spec(text: str, registry: Mapping[str, type[Descriptor]], other_names: Iterable[str]) -> Descriptor:
    """The descriptor that `text` spells. `other_names` are suggested for a misspelt one too."""
    name, values, keywords = _read_call(text)
    kind = next((kind for known, kind in registry.items() if known.lower() == name.lower()), None)
    if kind is None:
        raise _unknown(
            "descriptor", name, [*registry, *(other for other in other_names if other != name.lower())]
        )
    parameters = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
    for keyword in keywords:
        if keyword not in parameters:
            raise _unknown(f"{kind.__name__} parameter", keyword, parameters)
    if len(values) > len(parameters) or keywords.keys() & parameters[: len(values)]:
        raise FastexError(
            f"too many values in {text!r}; {kind.__name__} takes ({', '.join(parameters)}), each once"
        )
    return kind(*values, **keywords)
