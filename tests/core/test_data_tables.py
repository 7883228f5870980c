import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from facerec import DataError, UsageError, load_dataset, read_faces
from facerec.files import tables

X = np.random.default_rng(3).normal(size=(12, 20)).round(4)
WHO = ["Søren", "Muñoz", "Li Wu"] * 4
HEADS = [f"e{column}" for column in range(20)]
ROWS = [[who, *row] for who, row in zip(WHO, X.tolist(), strict=True)]
CLEAN = [["person", *HEADS], *ROWS]


@pytest.fixture
def write(tmp_path):
    def write(rows, delimiter=",", encoding="utf-8", name="d.csv"):
        text = "".join(delimiter.join(map(str, row)) + "\r\n" for row in rows)
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def beside(heading, value):
    return [[*CLEAN[0], heading], *([*row, value(n)] for n, row in enumerate(ROWS))]


def in_one_cell(show):
    return [["id", "who", "vector"], *([n, r[0], f'"{show(r[1:])}"'] for n, r in enumerate(ROWS))]


FORMS = {
    "Windows": (CLEAN, ";", "cp1252"),
    "Unicode text": (CLEAN, "\t", "utf-16", "d.txt"),
    "R": ([CLEAN[0], *([f'"{n}"', f'"{r[0]}"', *r[1:]] for n, r in enumerate(ROWS))], " "),
    "pandas": (
        [["", *range(20), "Wer"], *([9 * n % 13, *r[1:], r[0]] for n, r in enumerate(ROWS))],
    ),
    "numbered headings": ([["Wer", *range(1, 21)], *ROWS],),
    "numpy.savetxt": ([["#", "who", *HEADS], *([f'"{r[0]}"', *r[1:]] for r in ROWS)], " "),
    "a total": ([*CLEAN, ["Grand Total", *X.sum(axis=0)]],),
    "subtotals": ([*CLEAN[:4], ["Li Wu Total", *X[0]], *CLEAN[4:]],),
    "sum and mean": ([*CLEAN, ["Summe", *X.sum(axis=0).round(3)], ["", *X.mean(axis=0)]],),
    "details and a footer": ([["Rows", 12], ["Name", "faces"], *CLEAN, ["(12 rows)"]],),
    "units": ([CLEAN[0], ["", *["mm"] * 20], *ROWS],),
    "groups": ([["who", "vector", *[""] * 19], *CLEAN],),
    "joined": ([*CLEAN[:3], CLEAN[0], *CLEAN[3:]],),
    "a confidence": (beside("confidence", lambda n: 0.9 + n / 1000),),
    "a time": (beside("taken", lambda n: f"2024-05-{n + 1:02} 10:00"),),
    "bare ids and times": ([[40 + 3 * n, *r, 1.7e9 - n] for n, r in enumerate(ROWS)],),
    "a Python list": (in_one_cell(json.dumps),),
    "a NumPy array": (in_one_cell(lambda row: str(np.array(row))),),
    "NumPy scalars": (in_one_cell(lambda row: list(np.array(row))),),
    "a tensor": (in_one_cell(lambda row: f"tensor([{row}])"),),
    "bare numbers": (in_one_cell(lambda row: " ".join(map(str, row))),),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_as_people_save_it_reads_like_a_clean_one(write, form):
    data = load_dataset(write(*FORMS[form]))
    np.testing.assert_array_equal(data.X, X)
    assert list(data.y) == WHO


def test_what_is_not_a_feature_or_a_sample_is_named(write, caplog):
    rows = [
        ["who", "faceId", "created_at", "brow", "nose"],
        ["a", 7, 2024, 1, 2],
        ["Total", 7, 1, 1, 2],
    ]
    assert load_dataset(write(rows)).X.tolist() == [[1, 2]]
    assert "2 faceId, 3 created_at" in caplog.text
    assert "3 (Total)" in caplog.text
    assert load_dataset(write(rows), feature_columns="2,brow:nose").X.tolist() == [[7, 1, 2]]


def test_an_id_that_repeats_is_the_person_and_a_sum_is_nobody(write):
    rows = [["pupil_id", "a", "b"], [17, 0.5, 1], [17, 0.25, 3], [42, 2, 1], ["Gesamt", 2.75, 5]]
    data = load_dataset(write(rows))
    assert (data.X.tolist(), list(data.y)) == ([[0.5, 1], [0.25, 3], [2, 1]], [17, 17, 42])


def test_columns_are_matched_by_heading(write, caplog):
    framing = load_dataset(write(CLEAN)).framing
    assert framing.headings == tuple(HEADS)

    def probes(rows):
        return list(read_faces(write(rows), framing, every_face=True, features=20))

    turned = [[str(cell).upper() for cell in row[::-1]] for row in beside("e20", float)]
    renamed = [[f"V{column}" for column in range(20)], *X]
    for rows in turned, renamed, X:
        np.testing.assert_array_equal([face.sample for face in probes(rows)], X)
    assert caplog.text.count("other headings") == 1
    np.testing.assert_array_equal(load_dataset(write(turned), framing=framing).X, X)
    assert "lacks e19" in probes([row[:-1] for row in CLEAN])[0].reason


def test_another_code_page(write, caplog):
    path = write([["name", "a"], ["Иван", 1], ["Мария", 2]], encoding="cp1251")
    load_dataset(path)
    assert "--encoding" in caplog.text
    assert list(load_dataset(path, encoding="cp1251").y) == ["Иван", "Мария"]
    with pytest.raises(UsageError, match="no encoding"):
        load_dataset(path, encoding="russian-ish")


@given(st.text(st.characters(min_codepoint=0xA1, exclude_categories=["C", "Z", "N"]), min_size=1))
def test_utf_8_is_never_taken_for_anything_else(tmp_path_factory, name):
    path = tmp_path_factory.mktemp("table") / "d.csv"
    path.write_bytes(f"name,a\n{name},1\n".encode())
    assert tables.read_table(path).y.tolist() == [name]


def test_a_table_wider_than_a_cell_may_be_long(write, rng):
    wide = rng.normal(size=(2, 9000))
    data = load_dataset(write([["a", *wide[0]], ["b", *wide[1]]]))
    np.testing.assert_array_equal(data.X, wide)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "(2.5)"], [1234.5, -2.5]),
        (["1.234,5", "2,5-"], [1234.5, -2.5]),
        (["1.250", "2.500"], [1.25, 2.5]),
    ],
)
def test_numbers_as_spreadsheets_show_them(write, cells, values):
    rows = [["label", "size"], *zip("ab", cells, strict=True)]
    assert load_dataset(write(rows, ";")).X.ravel().tolist() == values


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
        (b"a,label\n1,\x81\x8d\n", "--encoding"),
        (b"", "no rows"),
        (b"label,age,a\n,31,0.5\n,45,0.7\n", "label column .* is empty"),
        (b"age,a,b\n31,0.5,0.1\n45,0.7,0.2\n", "--label-column"),
        (b"name,class,a\nLi,CS,1\nBo,CS,2\n", "1 name, 2 class.*--label-column"),
        (b"path,label\na.png,Li\nb.png,Wu, Bo\n", "line 3, has 3 cells"),
        (b"path,label\na.png,Li,x\nb.png,Bo,y\n", "line 2, has 3 cells"),
        (b"name,a\nLi,0.5,1\nBo,-0.2,2\n", "fractions"),
        (b'a,label\n1,"Li\n2,Bo\n', "quote on line 2"),
        (b"a,b,label\n1,2,x\nb,a,label\n3,4,y\n", "line 3.*another order"),
        (b"label,v\nx,[1. 2. ... 3.]\n", "cut short"),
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
    assert "features: 3 share" in caplog.text


def test_label_column(tmp_path):
    (tmp_path / "d.csv").write_text("1,5,2\n2,7,2\n")
    data = load_dataset(tmp_path / "d.csv", label_column=1)
    assert (data.X.tolist(), list(data.y)) == ([[5, 2], [7, 2]], [1, 2])


@pytest.mark.parametrize(
    "text",
    [
        "path,label\nin/0.png,007\nin/1.png,7\nin/gone.png,7\n",
        "in\\0.png;007\nin\\1.png;7\nin\\gone.png;7\n",
        "in/0.png 007\nin/1.png 7\nin/gone.png 7\n",
        "Name,export\nRows,3\n\nfile,who\nin/0.png,007\nin/1.png,7\nin/gone.png,7\nTotal,3\n",
        "Person,Age,File\n007,31,in/0.png\n7,45,in/1.png\n7,45,in/gone.png\n",
    ],
)
def test_a_table_of_paths(tmp_path, orl, text):
    faces = np.rint(orl.X[:2] * 255).astype(np.uint8)
    (tmp_path / "in").mkdir()
    for row in range(2):
        Image.fromarray(faces[row]).save(tmp_path / "in" / f"{row}.png")
    (tmp_path / "d.csv").write_text(text)
    data = load_dataset(tmp_path / "d.csv")
    np.testing.assert_allclose(data.X, faces[:2] / 255, atol=1e-6)
    assert list(data.y) == ["007", "7"]
    assert [item.path for item in data.left_out] == ["in/gone.png"]
    found = read_faces(tmp_path / "d.csv", data.framing, every_face=True)
    np.testing.assert_array_equal(next(found).sample, data.X[0])
