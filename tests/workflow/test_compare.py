import pytest

SCORES = "state,weak,strong,copy\n" + "".join(
    f"{state},{weak},{strong},{strong}\n"
    for state, weak, strong in [("ok", 0.1, 0.1), ("ok", 0.7, 0.2), ("leak", 0.7, 0.8), ("leak", 0.7, 0.9)]
)
COSTS = "name,cost\nweak,0.30\nstrong,12.5\ncopy,13\n"


@pytest.fixture
def compare(rigwatch, tmp_path):
    def run(*options, scores=SCORES, costs=COSTS):
        (tmp_path / "scores.csv").write_text(scores, encoding="utf-8")
        (tmp_path / "costs.csv").write_text(costs, encoding="utf-8")
        files = [tmp_path / "scores.csv", "--costs", tmp_path / "costs.csv"]
        return rigwatch("compare", *files, "--label", "state", *options)

    return run


@pytest.mark.parametrize(
    ("healthy", "faulty", "options"),
    [("ok", "leak", ["--healthy", "ok"]), ("7", "3", ["--healthy", "7"]), ("0", "1", [])],
)
def test_the_score_is_the_faults_however_the_labels_sort(compare, healthy, faulty, options):
    result = compare(
        *options, "--json", scores=SCORES.replace("ok,", f"{healthy},").replace("leak", faulty)
    ).json
    assert result["evaluated"] == 3
    assert [(one["name"], one["cost"], one["beta"], one["rocch"]) for one in result["pareto"]] == [
        ("weak", 0.3, 1, False),
        ("strong", 12.5, 2, True),
    ]


def test_a_spreadsheets_costs_read_the_same(compare):
    out = compare(
        "--healthy", "ok", costs="\ufeffName;Cost\r\nWeak;€0,30\r\nstrong;€12,50\r\ncopy;€13\r\n"
    ).out
    assert "€12.50" in out
    assert "Dominated: copy" in out


def test_reversed_scores_are_pointed_out(compare):
    assert '"strong" has an AUC of 0.00' in compare("--healthy", "leak").err


def test_a_column_without_a_cost_must_be_named(compare):
    costs = COSTS.replace("copy,13\n", "")
    assert 'no cost for the column "copy"' in compare("--healthy", "ok", costs=costs).err
    assert compare("--healthy", "ok", "--ignore", "copy", "--json", costs=costs).json["evaluated"] == 2


@pytest.mark.parametrize(
    ("options", "files", "message"),
    [
        ([], {}, "--healthy"),
        (["--healthy", "okay"], {}, 'Closest: "ok"'),
        (["--healthy", ""], {}, "is empty"),
        (["--healthy", "ok"], {"scores": SCORES.replace("ok,0.1", "ok,")}, 'line 2, column "weak"'),
        (["--healthy", "ok"], {"scores": SCORES.replace("leak", "", 1)}, "never taken for a fault"),
        (["--healthy", "ok"], {"costs": COSTS + "weak,1\n"}, "has a cost already"),
        (["--healthy", "ok"], {"costs": COSTS + "strung,1\n"}, 'Closest: "strong"'),
        (["--healthy", "ok"], {"costs": COSTS.replace("13", "-13")}, 'line 4, column "cost"'),
        (["--healthy", "ok"], {"costs": COSTS.replace("cost", "euros")}, '"cost"'),
    ],
)
def test_bad_tables_are_refused(compare, options, files, message):
    status, out, err = compare(*options, **files)
    assert (status, out) == (2, "")
    assert message in err
