"""One answer for each patient."""

import pandas as pd
import pytest
from samples import cued_notes

import lightgrade
from lightgrade.errors import InputError
from lightgrade.runs.folder import Run

UNIT = ["--data.unit", "patient_id"]


@pytest.fixture(scope="module")
def runs(cli, notes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("units")
    for name, options in (("rows", []), ("patients", UNIT)):
        line = ["-c", "linear", "--data.path", notes["binary"], "--coverage", 0.8, *options]
        cli("fit", *line, "--run_dir", folder / name)
    return folder / "rows", folder / "patients"


def test_a_unit_named_after_training_is_decided_as_if_named_before(cli, runs, notes, tmp_path):
    tables = []
    for run in runs:
        line = ["--ckpt_path", run, "--data.path", notes["binary"], *UNIT]
        cli("predict", *line, "--output", tmp_path / "out.csv")
        tables.append(pd.read_csv(tmp_path / "out.csv"))
    pd.testing.assert_frame_equal(*tables, atol=1e-5)
    with pytest.raises(InputError, match="no threshold for each patient_id"):
        lightgrade.load(runs[0]).predict(cued_notes(), unit="patient_id")


def test_a_file_without_the_unit_is_told_how_to_get_row_answers(cli, runs, tmp_path):
    file, output = tmp_path / "new.csv", tmp_path / "out.csv"
    cued_notes()[:6][["text"]].to_csv(file, index=False)
    line = ["predict", "--ckpt_path", runs[1], "--data.path", file, "--output", output]
    assert "--data.unit null" in cli(*line, fails=True).err
    cli(*line, "--data.unit", "null")
    assert len(pd.read_csv(output)) == 6


def test_patients_are_pooled_as_the_split_reads_them(runs):
    frame = cued_notes()[:6].assign(patient_id=["007", "7", "NA", "NA", "p1", "P1"])
    ids = lightgrade.load(runs[1]).predict(frame)["id"]
    assert list(ids) == ["007", f"row {frame.id[2]}", f"row {frame.id[3]}", "p1"]


def test_subgroups_add_up_until_the_file_changes(cli, runs, tmp_path):
    file, frame = tmp_path / "other.csv", cued_notes(seed=1).assign(site="a", ward="b")
    for rows, by, expected in (
        (90, "site", {"site"}),
        (90, "ward", {"site", "ward"}),
        (80, "ward", {"ward"}),
    ):
        frame[:rows].to_csv(file, index=False)
        cli("test", "--ckpt_path", runs[1], "--data.path", file, "--by", by)
        scores = Run(runs[1]).external(file).metrics()["test"]
        assert set(scores["by"]) == set(scores["pooled"]["by"]) == expected
