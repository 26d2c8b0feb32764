import pytest

from rigwatch import workflow
from rigwatch.core.defaults import DEFAULT_BOARD
from rigwatch.core.errors import InputError
from rigwatch.deploy.firmware.boards import board_names, find_board
from support.boards import own_board
from support.needs import REPOSITORY


def test_the_command_line_and_the_docs_know_every_board():
    assert DEFAULT_BOARD in board_names()
    for name in board_names():
        assert find_board(name).argument == name
        assert all(
            name in function.__doc__ for function in (workflow.build, workflow.flash, workflow.emulate)
        )
        assert f"`{name}`" in (REPOSITORY / "docs" / "boards.md").read_text(encoding="utf-8")


def test_a_board_of_ones_own_inherits_keys_and_files(tmp_path):
    keys = "baud = 57600\n[defines]\nRW_ALARM_PIN = 3\n[ram]\nsize = 32768"
    folder = own_board(tmp_path, "microbit", keys, {"board.c": "/* mine */", "notes.txt": ""})
    board, base = find_board(folder), find_board("microbit")
    assert (board.name, board.baud, board.argument) == ("mine", 57600, str(folder.resolve()))
    assert board.defines == base.defines | {"RW_ALARM_PIN": 3}
    assert (board.ram.origin, board.ram.size) == (base.ram.origin, 32768)
    assert board.sources() == base.sources() | {"board.c": b"/* mine */"}
    assert find_board(folder / "board.toml") == board


def test_an_unknown_board_names_the_nearest():
    with pytest.raises(InputError, match='Closest: "stm32f405"'):
        find_board("stm32f4")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("architecture = ", "not valid TOML"),
        ('extends = "mikrobit"', 'extends: no board "mikrobit". Closest: "microbit"'),
        ('extends = "uno"\nbaudrate = 9600', 'baudrate: unknown key. Closest: "baud"'),
        ('extends = "uno"\nbaud = 0', "baud"),
        ('extends = "uno"\nbaud = true', "baud"),
        ('extends = "uno"\nformat = 2', "format"),
        ('extends = "uno"\n[defines]\n"A B" = 1', "defines"),
        ('extends = "uno"\n[toolchains.clang]', "toolchains.clang.program: missing"),
        ('architecture = "xtensa"', "architecture"),
        ('architecture = "cortex_m"\n[toolchains.zig]', r"needs \[flash\] and \[ram\]"),
        ('architecture = "host"', "toolchains: there is none"),
    ],
)
def test_a_faulty_description_is_located(tmp_path, text, complaint):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "board.toml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=rf"board\.toml: .*{complaint}"):
        find_board(tmp_path / "mine")


@pytest.mark.parametrize("name", ["Uno", "pico", "my board", "uno.capture", "x" * 25])
def test_a_name_that_could_be_mistaken_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="Rename the folder"):
        find_board(own_board(tmp_path, "uno", name=name))


def test_a_folder_that_has_a_boards_name_is_not_passed_over_in_silence(tmp_path, monkeypatch):
    monkeypatch.chdir(own_board(tmp_path, "uno", name="pico").parent)
    with pytest.raises(InputError, match="Rename the folder"):
        find_board("pico")


@pytest.mark.parametrize(
    ("keys", "files", "counts"),
    [
        ("rx_buffer = 128", {}, True),
        ("defines.OTHER = 1", {}, True),
        ('toolchains.zig.flags = ["-DMINE"]', {}, True),
        ("", {"mine.h": "#define MINE 1"}, True),
        ('description = "Mine"', {}, False),
    ],
)
def test_the_digest_covers_what_goes_into_an_image(tmp_path, keys, files, counts):
    plain, changed = own_board(tmp_path / "a", "microbit"), own_board(tmp_path / "b", "microbit", keys, files)
    assert (find_board(plain).digest() != find_board(changed).digest()) == counts
