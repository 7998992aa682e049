"""Writing a tree of draws, with data and a record, to one file in one step; and reading it."""

import dataclasses
import json
from numbers import Real
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import xarray as xr

from bayes_srt.data import DataError, ResponseData
from bayes_srt.storage.atomic import check_target, replacing
from bayes_srt.storage.values import Encoder, decode

FORMAT = 2
_GROUP = "bayes_srt"
_BY_RESPONSE = ("person_index", "item_index", "correct", "rt", "order")


def write_file(
    path: Path, idata: xr.DataTree, data: ResponseData, record: dict[str, Any]
) -> set[str]:
    """Write the file, and name the types of any values that became text."""
    check_target(path, "saved fit", path.suffix == ".nc" or (path.is_file() and h5py.is_hdf5(path)))
    groups, exact = {}, {}
    for node in idata.subtree:
        if node.name != _GROUP:  # draws that ArviZ read from a saved fit have an old one
            groups[node.path], exact[node.path] = _writable(node.to_dataset(inherit=False))
    groups["/"].attrs["bayes_srt_format"] = FORMAT

    fields, encode = {f.name: getattr(data, f.name) for f in dataclasses.fields(data)}, Encoder()
    arrays = {name: v for name in _BY_RESPONSE if (v := fields.pop(name)) is not None}
    text = json.dumps(encode(record | {"data": fields, "exact": exact}))
    groups[f"/{_GROUP}"] = xr.Dataset(
        {name: ("response", values) for name, values in arrays.items()}, attrs={"record": text}
    )
    # With checksums, a damaged file gives an error, and not other draws.
    encoding = {
        group: {
            name: {"fletcher32": True, "zlib": group.endswith((_GROUP, "_data"))}
            for name, v in own.data_vars.items()
            if v.dtype.kind in "biuf" and v.ndim and v.size
        }
        for group, own in groups.items()
    }
    with replacing(path) as draft:
        xr.DataTree.from_dict(groups).to_netcdf(draft, engine="h5netcdf", encoding=encoding)
    return encode.as_text


def _writable(group: xr.Dataset) -> tuple[xr.Dataset, dict[str, Any]]:
    """Take out the labels and attributes that NetCDF has no type for."""
    labels = {
        name: values.to_numpy().tolist()
        for name, values in group.coords.items()
        if values.dtype.kind == "O" and pd.api.types.infer_dtype(values.to_numpy()) != "string"
    }
    plain = group.drop_encoding().assign_coords(
        {name: (group[name].dims, list(map(str, own))) for name, own in labels.items()}
    )
    plain.attrs = {
        name: value
        for name, value in group.attrs.items()
        if isinstance(value, str | Real) and not isinstance(value, bool)
    }
    others = {name: value for name, value in group.attrs.items() if name not in plain.attrs}
    return plain, {"labels": labels, "attrs": others}


def read_file(path: Path) -> tuple[xr.DataTree, ResponseData, dict[str, Any]]:
    """Undo `write_file`, and add the ``format`` to the record. The file is closed afterwards."""
    # Given a path, xarray may answer from an earlier file of that name that is still open.
    file = path.open("rb")
    try:
        with file, xr.open_datatree(file, engine="h5netcdf") as stored:
            _check_format(path, stored.attrs.get("bayes_srt_format"))
            groups = {node.path: node.to_dataset(inherit=False).load() for node in stored.subtree}
        own = groups.pop(f"/{_GROUP}")
        record = json.loads(own.attrs["record"], object_hook=decode)
        arrays = {name: own[name].to_numpy() if name in own else None for name in _BY_RESPONSE}
        data = _data(record.pop("data") | arrays)
        for name, exact in record.pop("exact").items():
            labels = {
                key: (groups[name][key].dims, np.fromiter(values, object))
                for key, values in exact["labels"].items()
            }
            groups[name] = groups[name].drop_encoding().assign_coords(labels)
            groups[name].attrs |= exact["attrs"]
    except DataError:
        raise
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise DataError(
            f"{path.name} is cut short, damaged, or no file from fit.save ({error}). "
            "Copy it again from where it was saved, or fit the model anew."
        ) from error
    record["format"] = groups["/"].attrs.pop("bayes_srt_format")
    return xr.DataTree.from_dict(groups), data, record


def _check_format(path: Path, version: Any) -> None:
    if version is None:
        raise DataError(
            f"{path.name} was not written by fit.save. For draws from elsewhere, use "
            "bayes_srt.Fit(model, arviz.from_netcdf(path))."
        )
    if version > FORMAT:
        raise DataError(
            f"{path.name} has format {version}, and this version of bayes_srt reads up to format "
            f"{FORMAT}. Upgrade bayes_srt."
        )


def _data(fields: dict[str, Any]) -> ResponseData:
    if fields["deadline"] is not None:
        fields["deadline"] = np.array(fields["deadline"], float)
    fields["notes"] = {
        rule: np.array(pairs, np.int32).reshape(-1, 2) for rule, pairs in fields["notes"].items()
    }
    return ResponseData(**fields)
