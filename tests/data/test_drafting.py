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
