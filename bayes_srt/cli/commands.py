"""What each command does: fit, keep every fit as it is finished, and write the results."""

import shlex
import sys
from argparse import Namespace
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pymc as pm

import bayes_srt as bs
from bayes_srt.arguments import check_rate
from bayes_srt.cli.folder import choose_folder, results_in
from bayes_srt.cli.inputs import build_models, read_data, suspect_items
from bayes_srt.cli.parser import SEARCHED, VARIANTS
from bayes_srt.models.likelihood import Likelihood, check_size
from bayes_srt.reporting.comparison import rank
from bayes_srt.reporting.export import write_csv
from bayes_srt.reporting.report import compose

_AGAIN = "Use that run's options, or another --output, or --overwrite."


class Run:
    """One call of the command."""

    def __init__(self, arguments: Namespace, argv: list[str]) -> None:
        self.arguments, self.fits, self.problems = arguments, dict[str, bs.Fit](), list[str]()
        self.found: bs.Search | None = None
        inputs = [
            path
            for key, path in vars(arguments).items()
            if isinstance(path, Path) and key != "output"
        ]
        # sample would refuse it too, but only once earlier results are deleted.
        if arguments.target_accept is not None and not 0 < arguments.target_accept < 1:
            raise ValueError("--target-accept must lie between 0 and 1.")
        self.bars = sys.stderr.isatty() and not arguments.quiet
        given = {
            name: vars(arguments)[name]
            for name in ("draws", "tune", "target_accept", "chains", "method")
        }
        self.sampling = {k: v for k, v in given.items() if v is not None} | {
            "random_seed": arguments.seed
        }
        may_replace = arguments.overwrite or arguments.resume
        self.folder = choose_folder(arguments.output, arguments.command, may_replace, inputs)
        # A report is sent on, so it names files without their folders.
        paths = {path: path.name for path in [*inputs, self.folder]}
        words = [[str(paths.get(Path(part), part)) for part in word.split("=", 1)] for word in argv]
        self.command = shlex.join(["bayes-srt", *map("=".join, words)])

    def tell(self, words: object) -> None:
        """Show progress."""
        if not self.arguments.quiet:
            print(words, file=sys.stderr, flush=True)

    def fit(self, models: dict[str, pm.Model]) -> None:
        """Clear the folder, and fit the models."""
        for model in models.values():
            check_size(Likelihood(model))
        earlier = results_in(self.folder)
        if self.arguments.resume and earlier:
            if not any(self._path(name).exists() for name in models):
                raise ValueError(f"{self.folder} has results, but no fit of these models. {_AGAIN}")
            self.fits = self._reusable(models)
            earlier = [path for path in earlier if path.suffix != ".nc"]
        for path in earlier:  # or they would pass for results of this run
            path.unlink()
        self.folder.mkdir(parents=True, exist_ok=True)
        self._sample(models)

    def search(self, name: str) -> None:
        """Fit the model that a search from one of the fits finds, if that is another."""
        self.tell(f"Searching for parts to add to {name}. This takes some minutes.")
        found = bs.search(self.fits[name].model, cores=self.arguments.cores, progressbar=self.bars)
        self.found = found
        if found.parts:
            self.tell(f"The search chose {', '.join(found.parts)}.")
            self.fits |= self._reusable({SEARCHED: found.model})
            self._sample({SEARCHED: found.model})

    def _path(self, name: str) -> Path:
        return self.folder / f"fit_{name}.nc"

    def _sample(self, models: dict[str, pm.Model]) -> None:
        """Fit and save each model. One that fails does not stop the others."""
        for k, (name, model) in enumerate(models.items(), start=1):
            if name in self.fits:
                continue
            self.tell(
                f"Fitting {name} ({k} of {len(models)}). A model's first fit compiles for a minute."
            )
            try:
                fit = bs.sample(
                    model, **self.sampling, cores=self.arguments.cores, progressbar=self.bars
                )
            except Exception as error:
                self.problems.append(f"{name} could not be fitted, and is left out: {error}")
                self.tell(self.problems[-1])
                continue
            fit.save(self._path(name))
            self.fits[name] = fit
        if not self.fits:
            raise ValueError(" ".join(self.problems))

    def _reusable(self, models: dict[str, pm.Model]) -> dict[str, bs.Fit]:
        fits = {}
        for name, path in zip(models, map(self._path, models), strict=True):
            try:
                fit = bs.load(path, model=models[name]) if path.exists() else None
            except ValueError as error:
                cause = str(error).split(". ")[0]
                raise ValueError(f"{path} cannot be reused. {cause}. {_AGAIN}") from None
            # One that was fitted under other default priors would not compare with new ones.
            if (
                isinstance(fit, bs.Fit)
                and fit.sample_arguments == self.sampling
                and _same_priors(fit.model, models[name])
            ):
                fits[name] = fit
                self.tell(f"Reusing {path}.")
        return fits

    def finish(self, results: object, tables: dict[str, pd.DataFrame]) -> int:
        """Check the fits, and write the tables and the report."""
        checks = {}
        for name, fit in self.fits.items():
            self.tell(f"Checking {name}.")
            checks[name] = bs.check(fit, cores=self.arguments.cores, progressbar=self.bars)
        tables["checks"] = pd.concat(
            {name: own.table for name, own in checks.items()}, names=["model"]
        )
        for name, table in tables.items():
            write_csv(table, self.folder / f"{name}.csv")
        self.tell("Writing the report.")
        given = checks if isinstance(results, dict) else next(iter(checks.values()))
        page = compose(
            results,
            self.arguments.title,
            given,
            self.problems,
            {"Command": self.command},
            self.found,
        )
        page.save(self.folder / "report.html")
        print(f"{page.conclusion}\n\nThe report is {self.folder / 'report.html'}.")
        return int(bool(self.problems))


def _same_priors(saved: pm.Model, new: pm.Model) -> bool:
    return {v.name for v in saved.free_RVs} == {v.name for v in new.free_RVs}


def _report(run: Run, data: bs.ResponseData) -> int:
    run.tell(data)
    run.fit(build_models(run.arguments, data))
    usual = data.deadline is None and not run.arguments.models
    if usual if run.arguments.search is None else run.arguments.search:
        # A variant is a restriction, which a search should not inherit.
        free = {name: fit for name, fit in run.fits.items() if name not in VARIANTS} or run.fits
        best = next(iter(free))
        if len(free) > 1:
            best = max(free, key=lambda name: free[name].quiet_evidence().log_evidence)
        run.search(best)
    run.tell("Comparing the models." if len(run.fits) > 1 else "There is one model to report.")
    ranking = rank(run.fits)
    tables = {} if ranking is None else {"comparison": ranking}
    if run.found:
        steps = run.found.table.set_index("step")
        tables["search"] = steps.assign(parts=steps["parts"].str.join(" + "))
    for name, fit in run.fits.items():
        tables |= {f"persons_{name}": fit.persons(), f"items_{name}": fit.items()}
    return run.finish(run.fits, tables)


def _screen(run: Run, data: bs.ResponseData) -> int:
    given = run.arguments
    check_rate("fdr", given.fdr)
    suspect = suspect_items(given, data)
    model = bs.models.speed_shift(data, suspect, scores=given.scores, covariates=data.covariates)
    run.tell(data)
    run.fit({"speed_shift": model})
    screen = bs.Screen(run.fits["speed_shift"], given.fdr)
    return run.finish(screen, {"persons": screen.persons(), "items": screen.items()})


def _demo(run: Run) -> int:
    rng = np.random.default_rng(run.arguments.seed)
    truth = {
        "ability_slope": rng.uniform(0.4, 0.8, 15),
        "speed_slope": rng.uniform(0.8, 1.4, 15),
        "intercept": rng.normal([0.5, 1.0, 0.5], 0.7, (15, 3)),
        "rho": 0.4,
    }
    simulated, _ = bs.simulate(bs.models.srt_2d, truth, n_persons=500, deadline=20, random_seed=rng)
    run.folder.mkdir(parents=True, exist_ok=True)
    write_csv(
        simulated.to_frame().set_index("person").drop(columns="timeout"),
        path := run.folder / "responses.csv",
    )
    run.tell(f"{path} is simulated from srt_2d with ρ = 0.4. For a file of your own, run:")
    run.tell(f"  bayes-srt report {path} --deadline 20 --models srt_1d srt_2d\n")
    vars(run.arguments).update(models=["srt_1d", "srt_2d"], bins=None, search=False)
    return _report(run, bs.read_responses(path, deadline=20))


def run(arguments: Namespace, argv: list[str]) -> int:
    """Carry a command out. An error that ends it says what was kept."""
    matplotlib.use("svg")
    this = Run(arguments, argv)
    try:
        if arguments.command == "demo":
            return _demo(this)
        return {"report": _report, "screen": _screen}[arguments.command](this, read_data(arguments))
    except BaseException as error:
        if this.fits:
            error.add_note(
                f"The fits of {', '.join(this.fits)} are kept. To go on, repeat the command with "
                f"--output {shlex.quote(str(this.folder))} --resume."
            )
        raise
