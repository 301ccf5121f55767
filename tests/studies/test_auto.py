import numpy as np
import pandas as pd
import pytest
from samples import FULL_PRECISION, cued_notes
from studies.mishaps import mishap

import lightgrade
from lightgrade.data.examples import Example, Part
from lightgrade.data.task import Task
from lightgrade.evaluation.blending import blend
from lightgrade.evaluation.fitting import Scored
from lightgrade.runs.folder import Run
from lightgrade.studies import auto, pacing

BRIEF = ["--trainer.max_epochs", 2, "--trainer.limit_train_batches", 3, *FULL_PRECISION]


def plan(run):
    return run.config()["model"]["init_args"]["plan"]


def test_the_plan_is_stored_resumed_and_repeated(cli, noisy, tmp_path, monkeypatch):
    monkeypatch.setattr(pacing, "MEASURED_STEPS", 1)
    run, repeat = Run(tmp_path / "auto"), Run(tmp_path / "repeat")
    options = [*BRIEF, *mishap(tmp_path, "interrupt", seed=0), "--time_budget", "2h"]
    line = ["fit", "-c", "auto", "--data.path", noisy, *options, "--run_dir", run.folder]
    assert "To resume" in cli(*line, fails=True).err
    assert [step["recipe"] for step in plan(run)] == ["linear", "moe"]
    assert "cannot be resumed" in cli(*line, "--seed_everything", 3, fails=True).err
    assert "Training linear" not in cli(*line).out
    assert [step["recipe"] for step in plan(run)] == ["linear", "moe"]
    assert {"val", "estimate", "selection"} <= run.metrics().keys()

    cli("report", run.folder, "--output", tmp_path / "report.html")
    assert "behind it, moe-seed0" in (tmp_path / "report.html").read_text(encoding="utf-8")

    cli("fit", "-c", run.folder / "config.yaml", "--time_budget", "1s", "--run_dir", repeat.folder)
    assert plan(repeat) == plan(run)
    for first, second in zip(
        *(sorted(r.folder.rglob("val.csv")) for r in (run, repeat)), strict=True
    ):
        assert first.read_bytes() == second.read_bytes()


def test_a_run_that_the_clock_cut_short_repeats(cli, noisy, tmp_path, monkeypatch):
    run, repeat = Run(tmp_path / "auto"), Run(tmp_path / "repeat")
    with monkeypatch.context() as late:
        late.setattr(auto, "Stop", lambda batch, deadline, tell: pacing.Stop(batch, 0, tell))
        options = ["--data.path", noisy, *BRIEF, "--time_budget", "2h"]
        cli("fit", "-c", "auto", *options, "--run_dir", run.folder)
    assert plan(run)[1]["last_batch"] == 1
    cli("fit", "-c", run.folder / "config.yaml", "--run_dir", repeat.folder)
    first, second = (Run(r.folder / "runs" / "moe-seed0") for r in (run, repeat))
    assert len(first.arrays("history")["logits"]) == 1
    pd.testing.assert_frame_equal(first.predictions("val"), second.predictions("val"))


def test_with_no_time_it_is_linear_with_the_same_promises(cli, noisy, tmp_path):
    options = ["--data.path", noisy, "--sensitivity", 0.8, "--coverage", 0.8]
    options += ["--data.unit", "patient_id"]
    line = ["fit", "-c", "auto", *options, "--time_budget", "0.001s"]
    assert "moe is left out" in cli(*line, "--run_dir", tmp_path / "auto").out
    cli("fit", "-c", "linear", *options, "--run_dir", tmp_path / "linear")
    answers = [lightgrade.load(tmp_path / name).predict(noisy) for name in ("auto", "linear")]
    pd.testing.assert_frame_equal(*answers)
    cli("test", "--ckpt_path", tmp_path / "auto")


def test_a_named_encoder_trains_only_if_it_could_enter_the_blend(
    cli, notes, noisy, tiny_encoder, tmp_path
):
    line = ["fit", "-c", "auto", *BRIEF, "--model.name", tiny_encoder]
    result = cli(*line, "--data.path", notes["multi-label"], "--run_dir", tmp_path / "few")
    assert [step["recipe"] for step in plan(Run(tmp_path / "few"))] == ["linear"]
    assert "too few to show a gain. `-c encoder`" in result.out
    cli(*line, "--data.path", noisy, "--run_dir", tmp_path / "enough")
    assert plan(Run(tmp_path / "enough"))[1]["recipe"] == "encoder"


def test_one_validation_row_still_gives_a_model(cli, tmp_path):
    cued_notes(rows=10).drop(columns="patient_id").to_csv(tmp_path / "few.csv", index=False)
    cli("fit", "-c", "auto", "--data.path", tmp_path / "few.csv", "--run_dir", tmp_path / "auto")
    assert Run(tmp_path / "auto").metrics()["val"]["count"] == 1
    assert len(lightgrade.load(tmp_path / "auto").predict("souffle")) == 1


def test_it_stops_when_linear_makes_no_error(cli, tmp_path):
    cued_notes(rows=240).drop(columns="patient_id").to_csv(tmp_path / "easy.csv", index=False)
    line = ["fit", "-c", "auto", "--data.path", tmp_path / "easy.csv"]
    assert "makes no error" in cli(*line, "--run_dir", tmp_path / "auto").out


@pytest.mark.parametrize(("skill", "least", "most"), [(0.0, 0.0, 0.05), (3.0, 0.5, 0.8 + 1e-9)])
def test_a_blend_leaves_the_first_run_only_for_a_better_one(skill, least, most):
    task, random, shares = Task(("no", "yes")), np.random.default_rng(0), []
    for _ in range(20):
        truth = random.integers(2, size=100)
        rows = [
            Example(str(n), (Part(""),), (task.labels[t],), group=n) for n, t in enumerate(truth)
        ]
        skills = np.array([1.2, skill, 0.0])[:, None, None]
        _, vote = blend(
            task, Scored(rows, skills * np.eye(2)[truth] + random.normal(size=(3, 100, 2)))
        )
        shares.append(1 - vote.weights[0])
    assert least <= np.mean(shares) <= most
