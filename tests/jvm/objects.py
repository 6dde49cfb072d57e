"""Python values as the objects that a Java program would hold, and back, with no help from the product."""

from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import jpype
import ml_dtypes
import numpy as np

from tests.jvm.jdk import api, java


def to_java(value: Any) -> Any:
    match value:
        case None:
            return None
        case bool():
            return jpype.JObject(value, java("java.lang.Boolean"))
        case int() if -(1 << 63) <= value < 1 << 63:
            return jpype.JObject(value, java("java.lang.Long"))
        case int():
            return java("java.math.BigInteger")(str(value))
        case float():
            return jpype.JObject(value, java("java.lang.Double"))
        case complex():
            return api("Complex")(value.real, value.imag)
        case str():
            return java("java.lang.String")(_byte_array(value.encode()), "UTF-8")
        case bytes():
            return _byte_array(value)
        case Decimal():
            return java("java.math.BigDecimal")(str(value))
        case datetime():
            return _time_to_java(value)
        case date():
            return java("java.time.LocalDate").of(value.year, value.month, value.day)
        case timedelta():
            return java("java.time.Duration").ofSeconds(value.days * 86400 + value.seconds, value.microseconds * 1000)
        case np.ndarray():
            return array_over(heap_buffer(value.tobytes("A")), value)
        case tuple():
            return api("Value").tuple(arguments(*map(to_java, value)))
        case list() | set():
            items = java("java.util.ArrayList" if isinstance(value, list) else "java.util.HashSet")()
            for item in value:
                items.add(to_java(item))
            return items
        case dict():
            entries = java("java.util.LinkedHashMap")()
            for key, item in value.items():
                entries.put(to_java(key), to_java(item))
            return entries
    raise TypeError(f"Java has no {type(value).__name__}")


def from_java(value: Any) -> Any:
    """Reads a `Value` through the accessor for its kind."""
    match str(value.kind().name()):
        case "BOOL":
            return bool(value.asBoolean())
        case "INT":
            return int(str(value.asBigInteger().toString()))
        case "FLOAT":
            return float(value.asDouble())
        case "STR":
            return _plain(value.asString())
        case "BYTES":
            return bytes(value.asBytes())
        case "ARRAY":
            return _array_from_java(value.asArray())
        case "LIST" | "TUPLE" | "SET" | "FROZENSET" as kind:
            container = {"LIST": list, "TUPLE": tuple, "SET": set, "FROZENSET": frozenset}[kind]
            return container(map(from_java, value.asList()))
        case "DICT":
            return {_plain(entry.getKey()): from_java(entry.getValue()) for entry in value.asMap().entrySet()}
    # Without the cast, JPype cannot choose between as(Class) and as(Type).
    return _plain(value.as_(java("java.lang.reflect.Type") @ java("java.lang.Object").class_))


def arguments(*items: Any) -> Any:
    """An `Object[]`, so that a lone null or array is not taken for the varargs themselves."""
    return jpype.JArray(java("java.lang.Object"))(items)


def heap_buffer(data: bytes) -> Any:
    return java("java.nio.ByteBuffer").wrap(_byte_array(data)).order(java("java.nio.ByteOrder").nativeOrder())


def dtype_of(array: np.ndarray) -> Any:
    dtype = array.dtype
    return api("array.DType").of(dtype.str[1:] if dtype.kind in "US" else dtype.name)


def shape_of(array: np.ndarray) -> Any:
    return jpype.JArray(jpype.JLong)(array.shape)


def array_over(buffer: Any, like: np.ndarray) -> Any:
    order = api("array.Order").FORTRAN if np.isfortran(like) else api("array.Order").C
    return api("array.NdArray").of(dtype_of(like), buffer, order, shape_of(like))


def _byte_array(data: bytes) -> Any:
    return jpype.JArray(jpype.JByte)(data)


def _remaining(buffer: Any) -> bytes:
    data = jpype.JArray(jpype.JByte)(int(buffer.remaining()))
    buffer.duplicate().get(data)
    return bytes(data)


def _array_from_java(array: Any) -> np.ndarray:
    name = str(array.dtype().name())
    elements = np.frombuffer(_remaining(array.buffer()), ml_dtypes.bfloat16 if name == "bfloat16" else name)
    return elements.reshape(tuple(array.shape()), order=str(array.order().name())[0])


def _time_to_java(value: datetime) -> Any:
    local = java("java.time.LocalDateTime").parse(value.replace(tzinfo=None).isoformat())
    if value.tzinfo is None:
        return local
    offset = java("java.time.ZoneOffset").ofTotalSeconds(int(value.utcoffset().total_seconds()))
    if isinstance(value.tzinfo, ZoneInfo):
        return java("java.time.ZonedDateTime").ofStrict(local, offset, java("java.time.ZoneId").of(value.tzinfo.key))
    return local.atOffset(offset)


def _plain(item: Any) -> Any:
    """A plain Java object, such as a key."""
    if item is None:
        return None
    if isinstance(item, java("java.nio.ByteBuffer")):
        return _remaining(item)
    if isinstance(item, java("java.util.List")):
        return tuple(map(_plain, item))
    match name := str(item.getClass().getSimpleName()):
        case "Boolean":
            return bool(item.booleanValue())
        case "Long" | "BigInteger":
            return int(str(item.toString()))
        case "Double":
            return float(item.doubleValue())
        case "String":
            return bytes(item.getBytes("UTF-8")).decode()
        case "Complex":
            return complex(item.real(), item.imaginary())
        case "BigDecimal":
            return Decimal(str(item.toString()))
        case "Duration":
            return timedelta(seconds=int(item.getSeconds()), microseconds=item.getNano() // 1000)
        case "LocalDate":
            return date.fromisoformat(str(item.toString()))
        case "LocalDateTime":
            return datetime.fromisoformat(str(item.toString()))
        case "OffsetDateTime":
            offset = timedelta(seconds=int(item.getOffset().getTotalSeconds()))
            return _plain(item.toLocalDateTime()).replace(tzinfo=timezone(offset))
        case "ZonedDateTime":
            return _plain(item.toOffsetDateTime()).astimezone(ZoneInfo(str(item.getZone().getId())))
    raise TypeError(f"no value should come as a {name}")
