"""Flat views of arrays, for use inside kernels.

Numba tests every signed index for wrapping around, and describes an array by seven words. A span is
only an address and a length, so plain integers index it at full speed and it compiles faster. With
NUMBA_BOUNDSCHECK=1 every access is checked, negative indices included.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from weald.core.kernels import primitive


class SpanType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Span({dtype})")


@register_model(SpanType)
class _SpanModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, span: SpanType) -> None:
        super().__init__(manager, span, [("data", types.CPointer(span.dtype)), ("size", types.intp)])


@primitive
def flat(_: Any, bundle: Any) -> Any:
    """A contiguous array as a span, or a NamedTuple with each of its arrays as a span."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _flatten(context, builder, bundle, arguments[0])

    return _flat_type(bundle)(bundle), generate


@primitive
def after(_: Any, span: Any, offset: Any) -> Any:
    """`span[offset:]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        skipped = context.cast(builder, arguments[1], offset, types.intp)
        data = builder.gep(builder.extract_value(arguments[0], 0), [skipped])
        size = builder.sub(builder.extract_value(arguments[0], 1), skipped)
        return cgutils.make_anonymous_struct(builder, [data, size])

    return span(span, offset), generate


@primitive
def as_words(_: Any, span: Any) -> Any:
    """A span of 64-bit items as twice as many int32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data, size = cgutils.unpack_tuple(builder, arguments[0], 2)
        words = builder.bitcast(data, cgutils.int32_t.as_pointer())
        return cgutils.make_anonymous_struct(builder, [words, builder.add(size, size)])

    return SpanType(types.int32)(span), generate


@primitive
def prefetch(_: Any, span: Any, index: Any) -> Any:
    """Start loading `span[index]` into the cache. The index need not be in range."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = builder.bitcast(
            builder.gep(builder.extract_value(arguments[0], 0), arguments[1:]), cgutils.voidptr_t
        )
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        read, keep_close, data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"),
            [target, read, keep_close, data],
        )
        return context.get_dummy_value()

    return types.none(span, types.intp), generate


def address(context: Any, builder: Any, span: Any, index: Any, count: int = 1) -> Any:
    """Emit the address of `span[index]`, from which `count` items are about to be used."""
    if context.enable_boundscheck:
        for position in (index, builder.add(index, index.type(count - 1))):
            cgutils.do_boundscheck(context, builder, position, builder.extract_value(span, 1))
    return builder.gep(builder.extract_value(span, 0), [index], inbounds=True)


def _flat_type(kind: Any) -> Any:
    if isinstance(kind, types.Array):
        if kind.layout == "A":
            raise TypeError("only a contiguous array can be flattened")
        return SpanType(kind.dtype)
    if isinstance(kind, types.BaseNamedTuple):
        return types.BaseTuple.from_types([_flat_type(field) for field in kind], kind.instance_class)
    return kind


def _flatten(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        return cgutils.make_anonymous_struct(builder, [array.data, array.nitems])
    if isinstance(kind, types.BaseNamedTuple):
        fields = zip(kind, cgutils.unpack_tuple(builder, value), strict=True)
        return context.make_tuple(builder, _flat_type(kind), [_flatten(context, builder, *f) for f in fields])
    return value


def _type_get(_: Any) -> Callable[..., Any]:
    return lambda span, index: span.dtype if isinstance(span, SpanType) else None


def _type_set(_: Any) -> Callable[..., Any]:
    return lambda span, index, value: types.none if isinstance(span, SpanType) else None


def _type_len(_: Any) -> Callable[..., Any]:
    return lambda span: types.intp if isinstance(span, SpanType) else None


def _get(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return context.unpack_value(
        builder, signature.return_type, address(context, builder, arguments[0], index)
    )


def _set(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    dtype = signature.args[0].dtype
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    value = context.cast(builder, arguments[2], signature.args[2], dtype)
    context.pack_value(builder, dtype, value, address(context, builder, arguments[0], index))
    return context.get_dummy_value()


def _len(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_value(arguments[0], 1)


type_callable(operator.getitem)(_type_get)
type_callable(operator.setitem)(_type_set)
type_callable(len)(_type_len)
lower_builtin(operator.getitem, SpanType, types.Integer)(_get)
lower_builtin(operator.setitem, SpanType, types.Integer, types.Any)(_set)
lower_builtin(len, SpanType)(_len)
