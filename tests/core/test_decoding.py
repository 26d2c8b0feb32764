import codecs
import io
import zipfile

import pytest
from xopen import xopen

from rigwatch.core.decoding import SAMPLE_BYTES, open_text
from rigwatch.core.errors import InputError
from rigwatch.core.toml_file import read_toml


def text_of(path, content, encoding=None):
    path.write_bytes(content)
    with open_text(path, encoding) as stream:
        return stream.read()


def test_a_stated_encoding_is_obeyed_strictly(tmp_path):
    content = "state\n жди\n".encode("cp1251")
    assert text_of(tmp_path / "a.csv", content, "cp1251") == "state\n жди\n"
    with pytest.raises(InputError, match="is not text in utf-8-sig"):
        text_of(tmp_path / "a.csv", content, "utf-8-sig")


def test_no_codec_is_changed_for_other_programs():
    with pytest.raises(LookupError):
        codecs.lookup_error("rigwatch.cp1252")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_a_sign_that_comes_late_in_a_long_file(encoding, tmp_path):
    text = "1,2\n" * 100_000 + "20 °C\n"
    assert text_of(tmp_path / "a.csv", text.encode(encoding)) == text


def test_a_first_sign_beyond_the_sample_is_read_as_utf_8_or_the_error_says_what_to_state(tmp_path):
    text = "1,2\n" * (SAMPLE_BYTES // 4 + 9) + "20 °C\n"
    assert text_of(tmp_path / "a.csv", text.encode()) == text
    with pytest.raises(InputError, match='state its encoding, such as "cp1252"'):
        text_of(tmp_path / "a.csv", text.encode("cp1252"))
    assert text_of(tmp_path / "a.csv", text.encode("cp1252"), "cp1252") == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_any_toml_file_as_an_editor_saves_it(encoding, tmp_path):
    (tmp_path / "board.toml").write_bytes('name = "Prüfstand"\r\n'.encode(encoding))
    assert read_toml(tmp_path / "board.toml") == {"name": "Prüfstand"}


@pytest.mark.parametrize(
    ("text", "message"),
    [("name = \u201cA\u201d", "curly quotes"), ("#" * 2**21, "too large")],
    ids=["quotes", "size"],
)
def test_a_faulty_toml_file_says_why(text, message, tmp_path):
    (tmp_path / "rig.toml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_toml(tmp_path / "rig.toml")


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_a_damaged_archive_is_refused(suffix, tmp_path):
    with xopen(tmp_path / f"whole.{suffix}", "wb", threads=0) as stream:
        stream.write(b"".join(b"%d\n" % n for n in range(999)))
    packed = (tmp_path / f"whole.{suffix}").read_bytes()
    overwritten = packed[:40] + b"\xff" * 20 + packed[60:]
    if suffix == "zst":  # whose content has no checksum
        overwritten = packed[:4] + b"\xff" * 20 + packed[24:]
    for damaged in (overwritten, packed[:-30]):
        with pytest.raises(InputError, match="cannot read it"):
            text_of(tmp_path / "a.csv", damaged)


def test_an_error_of_the_caller_is_not_blamed_on_the_file(tmp_path):
    (tmp_path / "a.csv").write_text("1\n")
    with pytest.raises(RuntimeError), open_text(tmp_path / "a.csv"):
        raise RuntimeError


def test_an_archive_of_two_files_is_not_guessed_at(tmp_path):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", "1")
        archive.writestr("b.csv", "2")
    with pytest.raises(InputError, match="archive of 2 files"):
        text_of(tmp_path / "a.zip", stream.getvalue())


@pytest.mark.parametrize("start", ["1,2", "°C"])
@pytest.mark.parametrize("sign", ["°", "€"])
def test_a_sign_that_straddles_the_end_of_the_sample(sign, start, tmp_path):
    text = f"{start}\n" + ("1,2\n" * (SAMPLE_BYTES // 4))[: SAMPLE_BYTES - 5] + sign + "\n"
    assert text_of(tmp_path / "a.csv", text.encode()) == text


def test_text_that_a_browser_unpacked_under_its_old_name(tmp_path):
    assert text_of(tmp_path / "a.csv.gz", b"a,b\n1,2\n") == "a,b\n1,2\n"
