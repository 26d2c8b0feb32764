import numpy as np
import pytest

from rigwatch.data.drafting.guess import make_guess
from rigwatch.data.drafting.survey import take_survey


@pytest.mark.parametrize("ready", [False, True], ids=["recordings", "table"])
@pytest.mark.parametrize("rises", [False, True], ids=["temperature", "time"])
def test_a_column_called_t_is_a_time_only_if_it_rises(ready, rises, save, tmp_path):
    random = np.random.default_rng(0)
    for number in range(1 if ready else 12):
        t = np.cumsum(random.random(60)) if rises else random.normal(20, 1, 60)
        rows = [f"{value:.4f},{random.normal():.4f}" for value in t]
        if ready:
            rows = [f"{row},{('ok', 'leak')[at % 2]}" for at, row in enumerate(rows)]
        name = f"raw/{('ok', 'leak')[number % 2]}_{number}.csv"
        save(name, "\n".join(["T,P" + ",state" * ready, *rows]))
    guess = make_guess(take_survey(tmp_path / "raw", tmp_path, None), None, None)
    assert list(guess.sensors) == (["P"] if rises else ["T", "P"])


def guess_for(names, save, folder):
    random = np.random.default_rng(0)
    for name in names:
        save(f"raw/{name}.csv", "t,P\n" + "".join(f"{n / 100},{random.normal():.4f}\n" for n in range(30)))
    return make_guess(take_survey(folder / "raw", folder, None), None, None)


STROKES = [(state, run, stroke) for state in ("ok", "leak") for run in range(3) for stroke in range(3)]


def test_a_session_with_both_classes_stays_one_run(save, tmp_path):
    guess = guess_for([f"session{run}/{state}_{n}" for state, run, n in STROKES], save, tmp_path)
    assert (guess.label, guess.run) == ("part2", ["part1"])


def test_a_counter_that_restarts_in_each_folder_cuts_no_blocks_of_time(save, tmp_path):
    guess = guess_for([f"{state}/{'abc'[run]}/stroke_{n}" for state, run, n in STROKES], save, tmp_path)
    assert (guess.run, guess.order) == (["part1", "part2"], "part3")


def test_an_order_is_numbers_or_dates(save, tmp_path):
    guess = guess_for([f"{state}/run{run}_stroke{n}" for state, run, n in STROKES], save, tmp_path)
    assert (guess.run, guess.order) == (["part1", "part2"], None)


def test_the_run_is_the_column_that_is_called_just_that(save, tmp_path):
    rows = [f"{20 + n % 2},{n // 4},{('ok', 'leak')[n // 4 % 2]},{n}.5\n" for n in range(40)]
    table = save("t.csv", "test_temp,run_id,state,P_mean\n" + "".join(rows))
    assert make_guess(take_survey(table, tmp_path, None), None, None).run == ["run_id"]
