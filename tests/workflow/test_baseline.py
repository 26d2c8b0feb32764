from rigwatch import workflow
from support.impostors import built_workspace


def test_a_baseline_replaces_an_earlier_one_but_no_other_file(rigwatch, tmp_path):
    work = built_workspace("table", tmp_path)
    workflow.hil(work, board="host")
    assert [rigwatch("baseline", work, "--out", tmp_path / "b.json").status for _ in range(2)] == [0, 0]
    table = tmp_path / "mine.csv"
    table.write_text("a,b\n1,2\n")
    assert rigwatch("baseline", work, "--out", table).status == 2
    assert table.read_text() == "a,b\n1,2\n"
