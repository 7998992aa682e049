"""The error of `bridge_sample`: against R's bridgesampling, and against its own SE.

``python -m benchmarks.evidence peer`` needs Rscript with the package bridgesampling (conda-forge:
r-bridgesampling). Both get the same draws, 4 chains of 1,000, of models whose evidence is known.
``python -m benchmarks.evidence spread`` fits srt_2d again and again. Compiling is not counted.
"""

import argparse
import io
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import nutpie
import pandas as pd

import bayes_srt as bs
from tests.known_evidence import KNOWN

HERE = Path(__file__).parent


def against_r(name: str, fits: int, rscript: str) -> dict[str, float]:
    """Give the root mean squared error and the median seconds of each estimator."""
    model, exact, data = KNOWN[name]()
    compiled, ours = nutpie.compile_pymc_model(model), []
    with tempfile.TemporaryDirectory() as folder:
        for key, values in data.items():
            np.savetxt(Path(folder, key), np.atleast_1d(values))
        for seed in range(fits):
            idata = nutpie.sample(
                compiled, chains=4, target_accept=0.9, seed=seed, progress_bar=False
            )
            draws = [idata.posterior[v.name].values.reshape(4000, -1) for v in model.free_RVs]
            table = np.hstack(draws)
            if name.startswith("dirichlet"):  # R gets the share that each takes of what is left
                table = (table / table[:, ::-1].cumsum(axis=1)[:, ::-1])[:, :-1]
            table.tofile(Path(folder, f"{seed}.bin"))
            start, evidence = time.perf_counter(), bs.bridge_sample(model, idata)
            ours.append(("ours", evidence.log_evidence, time.perf_counter() - start, evidence.se))
        size = table.shape[1]
        command = [rscript, HERE / "bridgesampling.R", folder, name.split()[0], str(size)]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    columns = ["by", "estimate", "seconds", "se"]
    runs = pd.concat(
        [pd.DataFrame(ours, columns=columns), pd.read_csv(io.BytesIO(printed), names=columns)]
    )
    rmse = ((runs["estimate"] - exact) ** 2).groupby(runs["by"]).mean() ** 0.5
    return {
        "parameters": size,
        **rmse,
        "ratio": rmse["ours"] / rmse.drop("ours").min(),
        "our SE": (runs["se"] ** 2).mean() ** 0.5,
        **runs.groupby("by")["seconds"].median().add_suffix(", s"),
    }


def spread(name: str, fits: int) -> dict[str, float]:
    """Compare the SD of independent estimates with the SE that they report."""
    data = bs.read_responses(HERE.parent / "tests" / "reference" / f"{name}.csv.gz", deadline=20)
    runs = []
    for seed in range(fits):
        start = time.perf_counter()
        fit = bs.sample(bs.models.srt_2d(data), random_seed=seed, progressbar=False)
        fitted, evidence = time.perf_counter(), fit.evidence()
        runs.append(
            (evidence.log_evidence, evidence.se, fitted - start, time.perf_counter() - fitted)
        )
    estimate, se, fitting, bridging = np.transpose(runs)
    return {
        "SD": estimate.std(ddof=1),
        "SE": np.mean(se**2) ** 0.5,
        "largest SE": se.max(),
        "fit, s": np.median(fitting),
        "evidence, s": np.median(bridging),
    }


def main() -> None:
    """Print a row for each model or data set."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["peer", "spread"])
    parser.add_argument("--only", nargs="+", help="names of models or data sets")
    parser.add_argument("--fits", type=int, default=20)
    parser.add_argument("--rscript", default="Rscript")
    given = parser.parse_args()
    if given.study == "peer":
        rows = {name: against_r(name, given.fits, given.rscript) for name in given.only or KNOWN}
    else:
        rows = {name: spread(name, given.fits) for name in given.only or ["sim_complete"]}
    print(pd.DataFrame(rows).T.to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
