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


@pytest.mark.parametrize(
    "text",
    [
        "a,b,label\n0.5,-2,Zoë\n1.25,3,Bo\n",
        "0.5,-2,Zoë\n1.25,3,Bo",
        "\ufeffName;a;b\r\nZoë;0,5;-2\r\n;;\r\n Bo ;1,25;3\r\n",
        'Faces, 2024,,\n\n,a,b,who\n0,"0,5",-2,Zoë\n1,"1,25",3,Bo\n',
        "sep=\t\nid\tx\ty\tclass\t\n7\t5E-1\t\u22122\tZoë\t\n9\t1.25\t3\tBo\t\n",
    ],
)
def test_features_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "d.csv").write_bytes(text.encode())
    data = load_dataset(tmp_path / "d.csv")
    assert data.X.tolist() == [[0.5, -2], [1.25, 3]]
    assert list(data.y) == ["Zoë", "Bo"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a,b,label\n1,2,x\n3,,y\n", r"line 3, column 2 \(b\), is empty"),
        (b"a,b,label\n1,2,x\n3,n/a,y\n4,5,y", "line 3.*'n/a'"),
        (b"a,b,label\n1,2,x\n3,4,\n5,6,y\n", "line 3.*has no label"),
        (b'a,b,label\n"1,234",2,x\n3,4,y\n', "decimals or thousands"),
        (b"a;b;label\n1.234;2;x\n3;4;y\n", "decimals or thousands"),
        (b"a,label\n1,x\n2,#N/A\n", "line 3.*has no label"),
        (b"1,5,2\n2,7,2\n", "--label-column"),
        ("a,label\n1,Zoë\n".encode("cp1252"), "CSV UTF-8"),
        (b"", "two columns"),
    ],
)
def test_tables_that_cannot_be_read(tmp_path, content, message):
    (tmp_path / "d.csv").write_bytes(content)
    with pytest.raises(DataError, match=message):
        load_dataset(tmp_path / "d.csv")


def test_no_column_is_dropped_in_silence(tmp_path, caplog):
    (tmp_path / "d.csv").write_text("a;b;share;label\n1 921,5;2;5%;1E+00\n3;4;7%;2E+00\n")
    data = load_dataset(tmp_path / "d.csv")
    assert (data.X.tolist(), list(data.y)) == ([[1921.5, 2], [3, 4]], [1, 2])
    assert "not numbers: 3 share" in caplog.text


def test_label_column(tmp_path):
    (tmp_path / "d.csv").write_text("1,5,2\n2,7,2\n")
    data = load_dataset(tmp_path / "d.csv", label_column=1)
    assert (data.X.tolist(), list(data.y)) == ([[5, 2], [7, 2]], [1, 2])


@pytest.mark.parametrize(
    "text",
    [
        "path,label\nin/0.png,007\nin/1.png,7\nin/gone.png,7\n",
        "in\\0.png;007\nin\\1.png;7\nin\\gone.png;7\n",
        "Person,Age,File\n007,31,in/0.png\n7,45,in/1.png\n7,45,in/gone.png\n",
    ],
)
def test_a_table_of_paths(tmp_path, faces, text):
    (tmp_path / "in").mkdir()
    for row in range(2):
        Image.fromarray(faces[row]).save(tmp_path / "in" / f"{row}.png")
    (tmp_path / "d.csv").write_text(text)
    data = load_dataset(tmp_path / "d.csv")
    np.testing.assert_allclose(data.X, faces[:2] / 255, atol=1e-6)
    assert list(data.y) == ["007", "7"]
    assert [item.path for item in data.left_out] == ["in/gone.png"]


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
