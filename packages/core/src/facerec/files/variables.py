"""The named arrays in a ``.mat``, ``.npz`` or ``.npy`` file."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from facerec import memory
from facerec.errors import DataError
from facerec.kernels import Array

SUFFIXES = (".mat", ".npz", ".npy")


def read_variables(path: Path) -> dict[str, Array]:
    """Every array of numbers or text in the file. A struct's fields are named ``struct.field``."""
    try:
        if path.suffix.lower() == ".mat":
            return dict(_flatten("", _read_mat(path)))
        return _read_numpy(path)
    except DataError:
        raise
    except Exception as error:  # The readers raise errors of many types on damaged files.
        raise DataError(f"{path} is damaged, or is not a {path.suffix} file: {error}") from error


def _read_numpy(path: Path) -> dict[str, Array]:
    with path.open("rb") as stream:
        if not stream.read(6).startswith((b"PK", b"\x93NUMPY")):
            raise ValueError("it does not begin like one")
    try:
        if not zipfile.is_zipfile(path):
            return {path.stem: np.asarray(np.load(path, mmap_mode="r"))}
        with np.load(path) as arrays:
            memory.require(sum(info.file_size for info in arrays.zip.infolist()), f"Reading {path}")
            return {name: np.asarray(arrays[name]) for name in arrays}
    except ValueError as error:
        if "object" not in str(error).lower():
            raise
        raise DataError(
            f"{path} holds Python objects, and loading those could run any code. "
            "Save plain arrays instead; for names, labels.astype(str) makes one."
        ) from None


def _read_mat(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat, whosmat

    with path.open("rb") as stream:
        header = stream.read(520)
    if b"\x89HDF" in (header[:4], header[512:516]):
        return _read_hdf5(path)
    cells = sum(np.prod(shape, dtype=float) for _, shape, kind in whosmat(path) if kind != "sparse")
    memory.require(cells, f"Reading {path}")
    return dict(loadmat(path, simplify_cells=True))


def _read_hdf5(path: Path) -> dict[str, Any]:
    try:
        import h5py
    except ImportError:
        raise DataError(
            f"{path} is in MATLAB's v7.3 format, which needs the extra mat73: "
            "in a clone of facerec, run `pip install '.[mat73]'`."
        ) from None
    from scipy.sparse import csc_array

    def read(node: Any) -> Any:
        if isinstance(node, h5py.Group):
            # Links, and data kept outside the file, would read other files.
            own = [name for name in node if type(node.get(name, getlink=True)) is h5py.HardLink]
            fields = {name: read(node[name]) for name in own if not name.startswith("#")}
            if "MATLAB_sparse" not in node.attrs:
                return fields
            shape = int(node.attrs["MATLAB_sparse"]), len(fields["jc"]) - 1
            return csc_array((fields["data"], fields["ir"], fields["jc"]), shape)
        if node.external or node.is_virtual:
            return None
        memory.require(node.nbytes, f"Reading {path}")
        values = np.asarray(node).T  # MATLAB stores the axes in reverse.
        if h5py.check_ref_dtype(node.dtype):
            return [read(node.file[reference]) for reference in values.ravel()]
        if node.attrs.get("MATLAB_class") in (b"char", "char"):
            values = np.array(["".join(map(chr, line)) for line in np.atleast_2d(values)])
        return values.squeeze()

    with h5py.File(path) as file:
        return dict(read(file))


def _flatten(name: str, value: Any) -> Iterator[tuple[str, Array]]:
    if isinstance(value, dict):
        for field, inner in value.items():
            if not field.startswith("__"):
                yield from _flatten(f"{name}.{field}" if name else field, inner)
        return
    if hasattr(value, "toarray"):
        memory.require(8 * np.prod(value.shape, dtype=float), f"The sparse matrix {name}")
        value.tocsc().check_format()  # Indices out of range would be written to unchecked.
        value = value.toarray().squeeze()
    elif isinstance(value, list) or getattr(value, "dtype", None) == np.object_:
        # A cell array of names, or of images of one size.
        cells = list(value)
        if len({np.shape(cell) for cell in cells}) != 1:
            return
        value = np.array(cells)
    array = np.asarray(value)
    if array.dtype.kind in "US":
        yield name, np.strings.strip(array)  # MATLAB pads the rows of a matrix of characters.
    elif array.dtype.kind in "buifc":
        yield name, array
