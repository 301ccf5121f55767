"""Makes `auto`'s plan while following it, and blends the runs."""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch

from lightgrade.data.audit import quick_audit
from lightgrade.data.source import Splits
from lightgrade.errors import InputError
from lightgrade.evaluation.blending import FEWEST_GROUPS, blend
from lightgrade.evaluation.fitting import Scored
from lightgrade.evaluation.metrics import headline
from lightgrade.evaluation.summary import NAMES, figure
from lightgrade.inference.reading import Reading
from lightgrade.models.hub import load_pretrained
from lightgrade.recipes import flattened, overlaid
from lightgrade.runs.checkpoint import class_path
from lightgrade.runs.folder import Run, digests
from lightgrade.runs.manifest import claimed, write_manifest
from lightgrade.runs.study import Study, clear_workshop, drop_model, workshop
from lightgrade.studies.design import require_one_device
from lightgrade.studies.ensemble import assemble
from lightgrade.studies.failures import attempt
from lightgrade.studies.pacing import Pace, Stop
from lightgrade.studies.plan import Auto, Recipe, Step, step_settings
from lightgrade.training import progress
from lightgrade.training.fitting import decision_policy, train, with_calibration
from lightgrade.training.session import check_unchanged, refuse_finished
from lightgrade.training.settings import Settings

MOST_SEEDS = 3
# Start-up, and the blend at the end.
RESERVE_SECONDS, RESERVE_SHARE = 10.0, 0.04


def train_recipe(
    settings: Settings,
    run: Run,
    splits: Splits | None = None,
    show: bool = True,
    results: Mapping[str, Any] | None = None,
) -> None:
    """`train`, for any recipe, `auto` included."""
    if not isinstance(settings.model, Auto):
        train(settings, run, splits, show, results)
        return
    started, say = time.monotonic(), progress.say if show else progress.silent
    refuse_finished(run)
    require_one_device(settings.plain()["trainer"])
    if settings.model.encoder:
        load_pretrained(settings.model.encoder)  # Refuses a wrong name before any training.
    splits = splits or settings.datamodule.examples
    splits = with_calibration(splits, decision_policy(settings))
    for line in progress.describe_data(splits, quick_audit(splits)):
        say(line)
    with claimed(run.folder, "ensemble"):
        refuse_finished(run)
        planner = _Planner(settings, run, splits, show, started)
        runs = planner.train_all()
        data = settings.datamodule
        metrics = assemble(
            run, runs, planner.splits, Reading(class_path(data), data.settings()), "blend"
        )
        run.record(
            seconds=round(time.monotonic() - planner.started, 2),
            threads=torch.get_num_threads(),
            limits=sorted({limit for own in runs.values() for limit in own.manifest()["limits"]}),
        )
        run.write_metrics(**metrics, **results or {})
        for member in runs.values():
            drop_model(member)


class _Planner:
    """Each step is stored before it is taken, so a resume and a repeat take the same ones."""

    def __init__(
        self, settings: Settings, run: Run, splits: Splits, show: bool, now: float
    ) -> None:
        self.run, self.splits, self.watched, self.config = run, splits, show, settings.plain()
        self.say = say = progress.say if show else progress.silent
        assert isinstance(settings.model, Auto)
        self.encoder, given = settings.model.encoder, settings.model.plan
        self.steps: list[Step] = given or [Step("linear")]
        self.fixed = given is not None
        asked = flattened(self.config)
        if Study(run.folder).begun():
            check_unchanged(run, asked, splits)
            self.splits = run.stored_split(splits)
            self.steps = [Step(**step) for step in run.config()["model"]["init_args"]["plan"]]
            say(f"Resuming {run.folder}.")
        else:
            write_manifest(run.folder, "ensemble", asked=asked, data=digests(splits))
            run.write_split(splits)
            say(progress.describe_folder(run.folder))
        done = [own for own in map(self._run, self.steps) if own.finished]
        self.started = now - sum(own.manifest()["seconds"] for own in done)
        budget = settings.time_limit() or math.inf
        reserve = min(RESERVE_SECONDS, budget / 5) + RESERVE_SHARE * budget
        self.deadline = math.inf if self.fixed else self.started + budget - reserve

    def train_all(self) -> dict[str, Run]:
        self._store()
        for step in list(self.steps):
            self._take(step)
        for step in () if self.fixed else self._further_steps():
            self.steps.append(step)
            self._store()
            self._take(step)
        return {run.folder.name: run for run in map(self._run, self.steps)}

    def _further_steps(self) -> Iterator[Step]:
        """Each recipe once, and then more seeds of the encoder while the blend uses its last.

        More networks from scratch add nothing, as they all learn from the same linear model.
        """
        if len({example.group for example in self.splits.val}) < FEWEST_GROUPS:
            remedy = " `-c encoder` trains the encoder regardless." if self.encoder else ""
            self.say(f"No network is trained: validation rows are too few to show a gain.{remedy}")
            return
        if self.encoder:
            yield from self._fitted("encoder")
        if self._run(self.steps[0]).metrics()["val"]["accuracy"]["value"] == 1:
            self.say("No network is trained from scratch: linear makes no error in validation.")
            return
        yield from self._fitted("moe")
        for seed in range(1, MOST_SEEDS):
            for step in [s for s in self.steps if (s.recipe, s.seed) == ("encoder", seed - 1)]:
                again = replace(step, seed=seed, last_batch=None)
                fits = self._run(step).manifest()["seconds"] < self._left()
                if fits and not self._planned(again) and step in self._blended():
                    yield again

    def _fitted(self, recipe: Recipe) -> Iterator[Step]:
        """The recipe with as many of its epochs as there is time for, if those are enough."""
        step, named = Step(recipe), recipe == "encoder"
        if self._planned(step):
            return
        wanted, room = step_settings(step, self.config).config.trainer.max_epochs, 0.0
        # Preparing a network takes about as long as all of `linear`, and measuring does it twice.
        if named or self._left() > 2 * self._run(self.steps[0]).manifest()["seconds"]:
            clear_workshop(self.run)
            pace, scratch = Pace(self.splits), workshop(self.run, recipe)
            if error := attempt(lambda: pace.measure(step_settings(step, self.config), scratch)):
                if named:
                    raise InputError(error)
                self.say(f"{recipe} is left out. {error}")
                return
            room = pace.epochs_in(self._left())
        if room >= wanted:
            yield step
        elif room >= 1:
            yield replace(step, epochs=math.floor(room))
        elif named and room * pace.steps >= 2:
            yield replace(step, epochs=room)
        else:
            self.say(f"{recipe} is left out: it needs a larger --time_budget.")

    def _take(self, step: Step) -> None:
        run = self._run(step)
        if not run.finished:
            shorter = f" for {step.epochs:.3g} epoch(s)" if step.epochs else ""
            self.say(f"Training {run.folder.name}{shorter}.")
            if step is self.steps[0]:
                train(step_settings(step, self.config), run, self.splits, show=False)
            elif error := attempt(lambda: self._train_in_time(step)):
                self.say(f"  It failed, and is left out. {error}")
                self.steps.remove(step)
                self._store()
                return
        for limit in run.manifest()["limits"] if step.recipe != "linear" else []:
            self.say(f"  {limit}")
        metric = headline(self.splits.task)
        scores, seconds = run.metrics()["val"], run.manifest()["seconds"]
        self.say(
            f"  {run.folder.name}: {NAMES[metric]} {figure(scores[metric])} in {seconds:.0f} s"
        )

    def _train_in_time(self, step: Step) -> None:
        def cut(batch: int) -> None:
            step.last_batch = batch
            self._store()

        settings = step_settings(step, self.config)
        settings.callbacks.append(Stop(step.last_batch, self.deadline, cut))
        train(settings, self._run(step), self.splits, show=False, watched=self.watched)

    def _blended(self) -> list[Step]:
        logits = np.stack([self._run(step).arrays("history")["delivered"] for step in self.steps])
        members, _ = blend(self.splits.task, Scored(self.splits.val, logits))
        return [self.steps[place] for place in members]

    def _planned(self, step: Step) -> bool:
        return self._run(step) in map(self._run, self.steps)

    def _left(self) -> float:
        return self.deadline - time.monotonic()

    def _run(self, step: Step) -> Run:
        seed = self.config["seed_everything"] + step.seed
        return Study(self.run.folder).run(step.recipe, {}, seed, None)

    def _store(self) -> None:
        plan = [asdict(step) for step in self.steps]
        self.run.write_config(overlaid(self.config, {"model": {"init_args": {"plan": plan}}}))
