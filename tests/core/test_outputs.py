import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from facerec import DataError, UsageError
from facerec.files.outputs import check_output, writing

posix = pytest.mark.skipif(os.name != "posix", reason="needs links and permissions")


def write(path, content, **options):
    with writing(path, **options) as stream:
        stream.write(content)


def is_ours(path):
    return path.read_text(encoding="utf-8") == "ours"


@pytest.fixture
def old(tmp_path):
    (tmp_path / "out.csv").write_text("old")
    return tmp_path / "out.csv"


@pytest.mark.parametrize(
    ("error", "raised"),
    [
        (OSError(28, "No space left on device"), DataError),
        (FileNotFoundError(2, "No such file", "photo.jpg"), FileNotFoundError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failed_write_changes_nothing(old, error, raised):
    def fail():
        with writing(old) as stream:
            stream.write(b"half")
            raise error

    with pytest.raises(raised):
        fail()
    assert (old.read_text(), list(old.parent.iterdir())) == ("old", [old])


def test_writers_that_overlap_each_write_a_whole_file(old):
    with writing(old) as first:
        first.write(b"1")
        write(old, b"second")
        assert old.read_bytes() == b"second"
        first.write(b"st")
    assert old.read_bytes() == b"1st"

    def race(number):
        write(old, bytes([number]) * 9999)
        return old.read_bytes()

    with ThreadPoolExecutor(8) as pool:
        assert all(seen == seen[:1] * 9999 for seen in pool.map(race, range(200)))
    assert list(old.parent.iterdir()) == [old]


def test_what_a_killed_writer_left_is_cleared_away(old):
    script = f"""
import os, pathlib
from facerec.files.outputs import writing
with writing(pathlib.Path({str(old)!r})):
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert (old.read_text(), len(list(old.parent.iterdir()))) == ("old", 2)
    write(old, b"new")
    assert list(old.parent.iterdir()) == [old]


@posix
def test_links_permissions_and_long_names(old):
    link = old.with_name("顔" * 80)
    link.symlink_to(old)
    old.chmod(0o640)
    write(link, b"new")
    assert (link.is_symlink(), old.read_text(), old.stat().st_mode & 0o777) == (True, "new", 0o640)
    write(secret := old.with_name("名" * 80), b"x", private=True)
    assert secret.stat().st_mode & 0o777 == 0o600
    old.chmod(0o444)
    with pytest.raises(DataError, match="read-only"):
        write(link, b"newer")


def test_only_an_earlier_result_is_replaced_unasked(old):
    for content in b"old", b"\xff":
        old.write_bytes(content)
        with pytest.raises(UsageError, match="--force"):
            check_output(old, is_ours)
    check_output(old, is_ours, force=True)
    old.write_text("ours")
    check_output(old, is_ours, [old.parent, None])


def test_an_input_is_never_replaced(old):
    os.link(old, twin := old.with_name("twin.csv"))
    (photo := old.with_name("ada.JPG")).write_text("photo")
    for path, source in (old, twin), (photo, old.parent):
        with pytest.raises(UsageError, match="an input"):
            check_output(path, is_ours, [source], force=True)


@pytest.mark.parametrize("name", ["absent/x.csv", ".", "x" * 300, "out.csv/x"])
def test_a_place_that_cannot_be_written_is_refused_beforehand(old, name):
    with pytest.raises(UsageError, match="cannot be written"):
        check_output(old.parent / name, is_ours)
