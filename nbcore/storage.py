"""The model file: safetensors, with a version, a JSON header and a checksum of the rest."""

import hashlib
import os
import uuid
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import safetensors.numpy

from nbcore.arrays import Array
from nbcore.errors import InputError, brief
from nbcore.family import Stats
from nbcore.labels import class_array
from nbcore.limits import MAX_CLASSES
from nbcore.reports import Label
from nbcore.summary import Summary

VERSION = 1


class Header(msgspec.Struct, forbid_unknown_fields=True):
    estimator: str
    settings: dict[str, Any]
    rows: Annotated[int, msgspec.Meta(ge=0)]
    classes: Annotated[list[Label], msgspec.Meta(max_length=MAX_CLASSES)]
    levels: list[list[list[str | int]]]  # by family and column


def encode(estimator: str, settings: dict[str, Any], summary: Summary) -> bytes:
    levels = [list(stats.levels) for stats in summary.stats]
    header = Header(estimator, settings, summary.rows, summary.classes.tolist(), levels)
    tensors: dict[str, Array] = {
        "nbcore.version": np.array([VERSION], np.int64),
        "header": np.frombuffer(msgspec.json.encode(header), np.uint8),
        "totals": summary.totals,
    }
    for at, stats in enumerate(summary.stats):
        tensors[f"stats.{at}"] = np.ascontiguousarray(stats.values)
    tensors["checksum"] = np.frombuffer(_checksum(tensors), np.uint8)
    return bytes(safetensors.numpy.save(tensors))


def decode(data: bytes) -> tuple[Header, dict[str, Array]]:
    """The header and the arrays of a file that is whole and of a version that we know."""
    try:
        tensors = safetensors.numpy.load(bytes(data))
        (version,) = tensors["nbcore.version"].tolist()
        newer = version > VERSION
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, AttributeError):
        raise InputError("this is not a model file, or it is damaged") from None
    if newer:
        raise InputError(
            f"the model file is of a newer version, {version}, and this nbcore reads up to "
            f"{VERSION}: upgrade nbswarm"
        )
    if tensors.pop("checksum", np.zeros(0)).tobytes() != _checksum(tensors):
        raise damaged("its checksum doesn't match")
    try:
        return msgspec.json.decode(tensors["header"].tobytes(), type=Header), tensors
    except (KeyError, ValueError, RecursionError) as error:
        raise damaged(f"its header is invalid: {error}") from None


def summary_of(header: Header, tensors: dict[str, Array], blank: Summary) -> Summary:
    """The file's statistics, if they are ones that the blank model's families could have made."""
    classes, totals = class_array(header.classes), tensors["totals"]
    if not (
        all(first < second for first, second in pairwise(classes.tolist()))
        and totals.dtype == np.float64
        and totals.shape == classes.shape
        and ((totals >= 0) & np.isfinite(totals)).all()
        and (header.rows > 0) == totals.any()
    ):
        raise InputError(f"the classes {brief(classes)} don't fit their counts")
    stats = [Stats(tensors[f"stats.{at}"], levels) for at, levels in enumerate(header.levels)]
    for family, own in zip(blank.families, stats, strict=True):
        if not family.holds(own, len(classes)):
            raise InputError(f"the {family.kind} statistics don't fit the columns")
    return Summary(blank.families, stats, classes, totals, header.rows)


def damaged(reason: str) -> InputError:
    return InputError(f"the model file is damaged: {reason}")


def write(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace a file in one step, so that no reader and no crash sees half of it."""
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _checksum(tensors: dict[str, Array]) -> bytes:
    digest = hashlib.sha256()
    for name, array in sorted(tensors.items()):
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.digest()
