import pytest

from rigwatch.data.cycles.dataset import load_datasets


@pytest.fixture
def load(save):
    """The dataset of a study. Unless `rest` says otherwise, `state` is the label and `A` the one sensor."""

    def read(data, files=None, rest=""):
        for name, content in (files or {}).items():
            save(name, content)
        label = "" if "[label]" in rest else '[label]\nfield = "state"\nhealthy = ["ok"]\n'
        sensors = "" if "[sensors" in rest else "[sensors.A]\nprice = 1\n"
        return load_datasets(save("study.toml", f"[data]\n{data}\n{label}{sensors}{rest}\n"))[0]

    return read
