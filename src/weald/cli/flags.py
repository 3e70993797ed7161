"""Sets of flags that several commands share."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer

from weald.core.spelling import Opt

Command = Callable[..., None]
Repeated = list[Any] | None


def as_flag(option: Opt) -> str:
    """An option in a message, as it is typed on the command line."""
    name, values = option.name.replace("_", "-"), option.values
    if not name:
        return str(values[0])
    if values and isinstance(values[0], bool):
        return f"--{name}" if values[0] else f"--no-{name}"
    words = (
        "none" if value is None else f"'{value}'" if value in (".", ",") else str(value) for value in values
    )
    return " ".join(["-o" if name == "output" else f"--{name}", *words])


def flag(kind: Any, panel: str, name: str, metavar: str | None, text: str) -> Any:
    """The annotation of a parameter that is None unless the user gives the flag."""
    return Annotated[
        kind, typer.Option(name, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)
    ]


def with_flags(
    command: Command, parameter: str, flags: Mapping[str, Any], gather: Callable[[dict[str, Any]], Any]
) -> Command:
    """Replace a `parameter` of `command` with those `flags` that it lacks. `gather` gets the ones given."""
    signature = inspect.signature(command, eval_str=True)
    own = [one for one in signature.parameters.values() if one.name != parameter]
    names = [name for name in flags if name not in signature.parameters]

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        given = {name: value for name in names if (value := arguments.pop(name, None)) is not None}
        command(**arguments, **{parameter: gather(given)})

    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=flags[name])
        for name in names
    ]
    wrapper.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    wrapper.__annotations__ = {one.name: one.annotation for one in (*own, *added)}
    return wrapper
