"""The Open Inference Protocol's tensors, as JSON and in its binary extension."""

import json
import math
import struct
from itertools import chain
from types import NoneType
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from nbcore.arrays import Array
from nbswarm.errors import BadInput, TooLarge
from nbswarm.tables.limits import MAX_COLUMNS
from nbswarm.tables.names import counted, quoted

JSON_LENGTH = "Inference-Header-Content-Length"  # when binary tensors follow the JSON
MAX_VALUES = 2**24  # in all of a request's inputs
MAX_PROBABILITIES = 2**23

DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype("?"),
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
    "BF16": np.dtype("<f2"),  # as wide, but it is the upper half of an FP32
    "BYTES": np.dtype(object),
}
_NUMBERS = {int, float, NoneType}
_JSON_TYPES: dict[str, set[type]] = {"b": {bool, int, NoneType}, "O": {str, NoneType}}
_LENGTH = struct.Struct("<I")

Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class Parameters(Struct, frozen=True):
    """Those that mean something here. Clients send others, which are ignored."""

    binary_data_size: Count | None = None
    binary_data: bool | None = None
    binary_data_output: bool = False
    classification: int = 0


class Input(Struct):
    name: str
    shape: Annotated[list[Count], Meta(max_length=8)]
    datatype: str
    data: list[Any] | None = None
    parameters: Parameters | None = None


class Wanted(Struct):
    name: str
    parameters: Parameters | None = None


class Query(Struct):
    inputs: Annotated[list[Input], Meta(min_length=1, max_length=MAX_COLUMNS + 1)]
    outputs: list[Wanted] | None = None
    id: str | None = None
    parameters: Parameters | None = None


class Output(Struct, omit_defaults=True):
    name: str
    datatype: str
    shape: list[int]
    data: list[Any] | None = None
    parameters: dict[str, Any] = {}


_decode = msgspec.json.Decoder(Query).decode


def read(body: bytes, json_length: str | None) -> tuple[Query, list[Array]]:
    """A request, and each input's values in their shape."""
    end = len(body)
    if json_length is not None:
        if not (json_length.isdecimal() and len(json_length) < 12 and int(json_length) <= end):
            raise BadInput(f"{JSON_LENGTH} is {quoted(json_length)}; the body has {end:,} bytes")
        end = int(json_length)
    query = _parse(body[:end])
    if sum(math.prod(tensor.shape) for tensor in query.inputs) > MAX_VALUES:
        raise BadInput(f"the inputs' shapes hold over {MAX_VALUES:,} values; send fewer rows")
    arrays = []
    for tensor in query.inputs:
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        try:
            arrays.append(_values(tensor, None if size is None else body[end : end + size]))
        except BadInput as error:
            raise BadInput(f"input {quoted(tensor.name)} {error}") from None
        end += size or 0
    if end != len(body):
        raise BadInput(f"with its binary_data_size values the body would have {end:,} bytes")
    return query, arrays


def check_answer(rows: int, classes: int) -> None:
    if rows * classes > MAX_PROBABILITIES:
        raise TooLarge(f"send this model at most {MAX_PROBABILITIES // classes:,} rows at a time")


def as_bytes(values: Array | list[Any], datatype: str) -> bytes:
    if datatype == "BYTES":
        return b"".join(_LENGTH.pack(len(text)) + text for text in map(str.encode, values))
    return np.asarray(values, DTYPES[datatype]).tobytes()


def _parse(text: bytes) -> Query:
    try:
        try:
            return _decode(text)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            # Python's own encoder writes NaN, and Windows tools a byte-order mark or UTF-16.
            return _decode(json.dumps(json.loads(text, parse_constant=_constant)))
    except msgspec.ValidationError as error:
        raise BadInput(f"this is not an inference request: {error}") from None
    except RecursionError:
        raise BadInput("the body is nested too deeply") from None
    except ValueError as error:
        raise BadInput(f"the body is not valid JSON: {error}") from None


def _constant(word: str) -> None:
    if word != "NaN":
        raise ValueError(f"{word} is not a finite number")


def _values(tensor: Input, binary: bytes | None) -> Array:
    if tensor.datatype not in DTYPES:
        raise BadInput(f"has the datatype {quoted(tensor.datatype)}; use {', '.join(DTYPES)}")
    if not 1 <= len(tensor.shape) <= 2 or 0 in tensor.shape:
        raise BadInput(f"has the shape {tensor.shape}, not [rows] or [rows, columns] of 1 or more")
    if tensor.data is not None and binary is None:
        values = _from_json(_flat(tensor.data, tensor.shape), tensor.datatype)
    elif tensor.data is None and binary is not None:
        values = _from_binary(binary, tensor.datatype, math.prod(tensor.shape))
    else:
        raise BadInput("needs either data or the parameter binary_data_size")
    return values.reshape(tensor.shape)


def _flat(data: list[Any], shape: list[int]) -> list[Any]:
    if data and type(data[0]) is list and len(shape) == 2:
        if not all(type(row) is list and len(row) == shape[1] for row in data):
            raise BadInput(f"has the shape {shape}, so each row needs {counted(shape[1], 'value')}")
        data = list(chain.from_iterable(data))
    if len(data) != math.prod(shape):
        raise BadInput(f"has the shape {shape}, but {counted(len(data), 'value')}")
    return data


def _from_json(data: list[Any], datatype: str) -> Array:
    dtype = DTYPES[datatype]
    allowed = _JSON_TYPES.get(dtype.kind, _NUMBERS)
    if not allowed.issuperset(map(type, data)):
        stray = next(value for value in data if type(value) not in allowed)
        hint = "; send text as BYTES" if type(stray) is str else ""
        raise BadInput(f"is {datatype}, but holds {quoted(stray)}{hint}")
    if dtype.kind == "O":
        return np.array(data, object)
    if dtype.kind == "f":
        try:
            return np.array(data, np.float64)  # with all the digits that were written
        except OverflowError:
            raise BadInput("holds a number that is too large") from None
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    for value in set(data) - {None}:
        if value % 1 or not low <= value <= high:
            raise BadInput(f"is {datatype}, but holds {quoted(value)}")
    if None not in data:
        return np.array(data, dtype)
    cast = bool if dtype.kind == "b" else int
    return np.array([None if value is None else cast(value) for value in data], object)


def _from_binary(data: bytes, datatype: str, count: int) -> Array:
    if datatype == "BYTES":
        return np.array(_texts(data, count), object)
    dtype = DTYPES[datatype]
    if len(data) != count * dtype.itemsize:
        raise BadInput(f"has {len(data):,} bytes, but its shape needs {count * dtype.itemsize:,}")
    if datatype == "BF16":
        return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32)
    if datatype == "BOOL":
        return np.frombuffer(data, np.uint8).astype(bool)
    return np.frombuffer(data, dtype)


def _texts(data: bytes, count: int) -> list[str]:
    texts: list[str] = []
    end = 0
    while len(texts) < count and (start := end + _LENGTH.size) <= len(data):
        end = start + _LENGTH.unpack_from(data, end)[0]
        try:
            texts.append(data[start:end].decode())
        except UnicodeDecodeError:
            raise BadInput(f"is not UTF-8 text in its value {len(texts) + 1:,}") from None
    if len(texts) < count or end != len(data):
        raise BadInput(f"does not hold exactly {counted(count, 'text')}, each after its length")
    return texts
