import struct
import sys

import numpy as np
import pytest
from PIL import Image
from scipy import sparse
from scipy.io import savemat

from facerec import DataError, Framing, UsageError, load_dataset, read_faces

N = 30
Y = np.repeat([1, 2, 3], 10)
NAMES = np.repeat(["Ada", "Grace H", "Li"], 10)


@pytest.fixture(scope="module")
def faces(orl):
    return np.rint(orl.X[:N] * 255).astype(np.uint8)


def by_columns(images):
    return images.transpose(0, 2, 1).reshape(len(images), -1)


def save(path, arrays):
    savemat(path, arrays) if path.suffix == ".mat" else np.savez(path, **arrays)
    return path


LAYOUTS = {
    "fea and gnd": lambda F: {"fea": by_columns(F), "gnd": Y[:, None]},
    "samples in columns": lambda F: {"X": by_columns(F).T / 255, "Y": Y[None].astype(float)},
    "pixels row by row": lambda F: {"x": F.reshape(N, -1).astype(float), "label": Y},
    "unusual names": lambda F: {"stuff": F, "who": Y, "height": 56, "order": np.arange(N)},
    "height x width x n": lambda F: {"faces": F.transpose(1, 2, 0), "ids": Y},
    "colour": lambda F: {"X": np.stack([F] * 3, 3).transpose(1, 2, 3, 0), "y": Y},
    "channels first": lambda F: {"X": np.stack([F] * 3, 1), "y": Y, "pose": Y % 2},
    "indicators": lambda F: {"feats": by_columns(F).T, "H": np.eye(3)[Y - 1].T},
    "flat and stacked": lambda F: {"data": F.reshape(N, -1), "images": F, "target": Y},
}


@pytest.mark.parametrize("suffix", [".mat", ".npz"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(tmp_path, faces, layout, suffix):
    data = load_dataset(save(tmp_path / f"d{suffix}", LAYOUTS[layout](faces)))
    np.testing.assert_allclose(data.X, faces / 255, atol=1e-6)
    np.testing.assert_array_equal(data.y, Y)


@pytest.mark.parametrize("labels", [NAMES, NAMES.astype(object)], ids=["characters", "cells"])
def test_sparse_matrix_in_a_struct_with_names(tmp_path, faces, labels):
    fields = {"fea": sparse.csc_array(by_columns(faces).astype(float)), "gnd": labels}
    data = load_dataset(save(tmp_path / "d.mat", {"db": fields}))
    np.testing.assert_allclose(data.X, faces / 255, atol=1e-6)
    np.testing.assert_array_equal(data.y, NAMES)


@pytest.mark.parametrize(
    "names",
    [
        "x_train y_train x_test y_test",
        "NewTrain_DAT trainlabels NewTest_DAT testlabels",
        "Xtr Ytr Xte Yte",
        "tr_dat trls tt_dat ttls",
    ],
)
def test_a_training_and_a_test_pair(tmp_path, faces, names):
    rows = by_columns(faces)
    arrays = dict(zip(names.split(), [rows[::2].T, Y[::2], rows[1::2].T, Y[1::2]], strict=True))
    data = load_dataset(save(tmp_path / "d.mat", arrays))
    np.testing.assert_allclose(data.take(data.is_test).X, faces[1::2] / 255, atol=1e-6)
    np.testing.assert_allclose(data.take(~data.is_test).X, faces[::2] / 255, atol=1e-6)


@pytest.mark.parametrize("width", [256, 1024])
@pytest.mark.parametrize("kind", ["signed", "rectified", "bytes", "smooth"])
def test_features_are_never_taken_for_images(tmp_path, rng, kind, width):
    X = rng.normal(size=(N, 8)) @ rng.normal(size=(8, width))
    X = {
        "signed": X / np.abs(X).max(),
        "rectified": X.clip(0) * rng.uniform(1, 9, (N, 1)),
        "bytes": (X * 10 + 128).clip(0, 255).astype(np.uint8),
        "smooth": X.cumsum(axis=1) - X.cumsum(axis=1).min(),
    }[kind]
    path = save(tmp_path / "d.mat", {"fea": X, "gnd": Y})
    np.testing.assert_array_equal(load_dataset(path).X, X)
    with pytest.raises(DataError, match="do not look like images"):
        load_dataset(path, image_size="20x20")


def test_options_overrule_the_look_of_the_rows(tmp_path, faces, rng):
    path = save(tmp_path / "d.mat", {"fea": by_columns(faces), "gnd": Y})
    assert load_dataset(path, faces="vectors").X.shape == (N, 56 * 46)
    small = load_dataset(path, image_size="28x23").X
    assert np.abs(small - faces.reshape(N, 28, 2, 23, 2).mean(axis=(2, 4)) / 255).mean() < 0.01
    noise = save(tmp_path / "noise.npz", {"X": rng.random((N, 120)), "y": Y})
    assert load_dataset(noise, image_size=(12, 10)).X.shape == (N, 12, 10)


def test_ambiguity_names_the_variables_and_the_option(tmp_path, rng):
    square = rng.normal(size=(N, N))
    path = save(tmp_path / "d.npz", {"a": square, "b": square[:, :5], "y": Y})
    with pytest.raises(DataError, match=r"a \(30x30\), b \(30x5\).*--variables"):
        load_dataset(path)
    with pytest.raises(DataError, match="--samples-in"):
        load_dataset(path, variables="a,y")
    with pytest.raises(UsageError, match="no variable c"):
        load_dataset(path, variables="c,y")
    data = load_dataset(path, variables="a,y", samples_in="columns")
    np.testing.assert_array_equal(data.X, square.T)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": np.ones((N, 4))}, "one with a label for each"),
        ({"X": np.ones((N, 4)), "y": Y[1:]}, r"differ in number: X \(30x4\) and 29 labels"),
        ({"X": np.ones((N, 4)), "y": NAMES.astype(object)}, "Python objects"),
        ({"X": np.full((N, 1024), np.nan), "y": Y}, "NaN at sample 0"),
    ],
)
def test_unusable_files(tmp_path, arrays, message):
    with pytest.raises(DataError, match=message):
        load_dataset(save(tmp_path / "d.npz", arrays))


@pytest.mark.parametrize("name", ["d.mat", "d.npz"])
def test_truncated_files(tmp_path, faces, name):
    path = save(tmp_path / name, {"X": faces, "y": Y})
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(DataError, match="damaged"):
        load_dataset(path)


def test_matlab_v73(tmp_path, faces, monkeypatch):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "d.mat", "w", userblock_size=512) as file:
        file["fea"] = by_columns(faces).T
        cells = file.create_dataset("gnd", (1, N), h5py.ref_dtype)
        for row, name in enumerate(NAMES):
            text = file.create_dataset(f"#refs#/{row}", data=[[ord(c)] for c in name], dtype="u2")
            text.attrs["MATLAB_class"] = np.bytes_("char")
            cells[0, row] = text.ref
    data = load_dataset(tmp_path / "d.mat")
    np.testing.assert_allclose(data.X, faces / 255, atol=1e-6)
    np.testing.assert_array_equal(data.y, NAMES)
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(DataError, match="extra mat73"):
        load_dataset(tmp_path / "d.mat")


def matlab_object(name, kind):
    """The bytes of a variable such as MATLAB writes for a string or a table."""

    def element(tag, content):
        return struct.pack("<II", tag, len(content)) + content + bytes(-len(content) % 8)

    def flags(kind):
        return element(6, struct.pack("<II", kind, 0))

    reference = flags(13) + element(5, struct.pack("<ii", 6, 1)) + element(1, b"")
    reference += element(6, struct.pack("<6I", 0xDD000000, 2, 1, 1, 1, 1))
    texts = b"".join(element(1, text.encode()) for text in (name, "MCOS", kind))
    return element(14, flags(17) + texts + element(14, reference))


def test_matlab_objects_matter_only_if_they_are_the_labels(tmp_path, faces):
    path = save(tmp_path / "d.mat", {"fea": faces, "pose": Y})
    path.write_bytes(path.read_bytes() + matlab_object("made", "datetime"))
    np.testing.assert_array_equal(load_dataset(path).y, Y)
    path.write_bytes(
        path.read_bytes() + matlab_object("gnd", "string") + matlab_object("t", "table")
    )
    with pytest.raises(DataError, match=r"variable gnd .* MATLAB string.*cellstr"):
        load_dataset(path)


def test_a_struct_for_each_face(tmp_path, faces):
    people = np.empty((N, 1), [("pic", "O"), ("who", "O"), ("note", "O")])
    for row in range(N):
        people[row, 0] = faces[row], NAMES[row], np.arange(row)
    data = load_dataset(save(tmp_path / "d.mat", {"db": people}))
    np.testing.assert_allclose(data.X, faces / 255, atol=1e-6)
    np.testing.assert_array_equal(data.y, NAMES)


def test_odd_variables_in_v73(tmp_path, faces):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "d.mat", "w", userblock_size=512) as file:
        file["fea"], file["gnd"] = by_columns(faces).T, Y[None]
        file["mask/jc"] = np.zeros(4, "u8")
        file["mask"].attrs["MATLAB_sparse"] = 5
        file["pages"] = np.full((2, 3, 4), 65, "u2")
        file["pages"].attrs["MATLAB_class"] = np.bytes_("char")
    np.testing.assert_allclose(load_dataset(tmp_path / "d.mat").X, faces / 255, atol=1e-6)
    with h5py.File(tmp_path / "d.mat", "a") as file:
        file["gnd"].attrs.update(MATLAB_class=np.bytes_("string"), MATLAB_object_decode=3)
    with pytest.raises(DataError, match=r"variable gnd .* MATLAB string"):
        load_dataset(tmp_path / "d.mat")


def test_embeddings_with_their_paths(tmp_path, rng):
    X, paths = rng.normal(size=(N, N)), [f"{row}.jpg" for row in range(N)]
    data = load_dataset(save(tmp_path / "d.npz", {"X": X, "path": paths, "y": NAMES, "how": {}}))
    np.testing.assert_array_equal(data.X, X)
    assert (list(data.y), list(data.names)) == (list(NAMES), paths)
    with pytest.raises(DataError, match="a label for each"):
        load_dataset(save(tmp_path / "d.npz", {"X": X, "path": paths}))


def test_probes_for_a_model_of_vectors(tmp_path, rng):
    X = rng.normal(size=(N, 5))
    np.save(tmp_path / "p.npy", X)
    np.savetxt(tmp_path / "p.csv", X, delimiter=",")
    np.savetxt(tmp_path / "labelled.csv", np.c_[X, Y], delimiter=",")
    save(tmp_path / "p.mat", {"fea": X.T, "gnd": Y})
    for source in X, list(X), *tmp_path.iterdir():
        found = read_faces(source, Framing(), every_face=True, features=5)
        np.testing.assert_array_equal([face.sample for face in found], X)
    wrong = [X[:, :4], Image.new("L", (8, 8)), tmp_path / "absent.npy"]
    reasons = [item.reason for item in read_faces(wrong, Framing(), every_face=True, features=5)]
    for reason, expected in zip(reasons, ["vectors of 5", "an image", "no such file"], strict=True):
        assert expected in reason


def test_probes_as_rows_of_pixels_or_as_stacks(tmp_path, faces):
    path = save(tmp_path / "d.mat", {"fea": by_columns(faces), "gnd": Y})
    data = load_dataset(path, image_size="28x23")
    for source in path, faces, by_columns(faces), list(by_columns(faces)), data.X:
        found = read_faces(source, data.framing, every_face=True)
        np.testing.assert_allclose([face.sample for face in found], data.X, atol=1e-6)
