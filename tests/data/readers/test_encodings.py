import pytest

from rigwatch.core.errors import InputError
from rigwatch.data.readers.reading import read_table
from rigwatch.data.study.vocabulary import FileOptions


@pytest.mark.parametrize(
    "content",
    ["x,state\n1,Öl\n".encode() + "2,Öl\n".encode("cp1252"), "x,state\n1,течь\n".encode("cp1251")],
    ids=["mixed", "cyrillic"],
)
def test_a_guess_that_could_change_a_label_is_told(content, tmp_path, caplog):
    (path := tmp_path / "a.csv").write_bytes(content)
    read_table(path, FileOptions(encoding="cp1252"))
    assert not caplog.text
    read_table(path)
    assert "Windows-1252" in caplog.text


def test_unmarked_utf_16_of_numbers_is_read_or_the_error_says_what_to_state(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(("t,x\n" + "1.5,2.5\n" * 200).encode("utf-16-le"))
    assert read_table(path, FileOptions(encoding="utf-16-le")).columns == ("t", "x")
    try:
        outcome = read_table(path).numbers("x").tolist()
    except InputError as error:
        outcome = str(error)
    assert outcome == [2.5] * 200 or 'encoding = "utf-16-le"' in outcome


def test_unmarked_utf_16_that_is_taken_for_utf_8_says_what_to_state(tmp_path):
    (path := tmp_path / "a.csv").write_bytes("t,x\n1.5,2.5\n".encode("utf-16-le"))
    with pytest.raises(InputError, match='encoding = "utf-16-le"'):
        read_table(path, FileOptions(encoding="utf-8"))


def test_plain_text_with_a_control_character_brings_no_warning(tmp_path, caplog):
    (path := tmp_path / "a.csv").write_bytes(b"x,state\n" + b"1,healthy\n" * 200 + b"\x1a")
    assert len(read_table(path)) == 200
    assert not caplog.text
