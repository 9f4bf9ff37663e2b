import optuna
import pytest

from skilltune.errors import InputError
from skilltune.store.study import study_file
from tests.skilltune.support.sittings import stored_trials


def write_trials(folder, count):
    def objective(trial):
        trial.set_user_attr("reason", "two\nlines")
        trial.report(0.5, step=1)
        return trial.suggest_int("group", 0, 9)

    with study_file(folder) as write:
        study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
        study.optimize(objective, count)
        for trial in study.trials:
            write(trial)
    return study.trials


def test_the_file_gives_back_each_finished_trial(tmp_path, monkeypatch):
    monkeypatch.setattr("skilltune.store.study._TRIALS_A_PAGE", 2)
    trials = write_trials(tmp_path, 5)
    assert stored_trials(tmp_path) == trials


@pytest.mark.parametrize("whole_lines", [0, 1, 2])
def test_a_kill_in_the_middle_of_a_line_loses_no_other(tmp_path, whole_lines):
    first = write_trials(tmp_path, 2)
    path = tmp_path / "study.log"
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:whole_lines]) + lines[whole_lines][:30])
    (tmp_path / "study.log.lock").symlink_to(path)
    again = write_trials(tmp_path, 3)
    kept = max(0, whole_lines - 1)
    assert stored_trials(tmp_path) == first[:kept] + again[kept:]
    assert list(tmp_path.iterdir()) == [path]


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "study.log").write_text("not\nJSON\n")
    with pytest.raises(InputError, match=r"study\.log: is damaged; delete it"):
        write_trials(tmp_path, 1)
