"""From a response file to abilities, speeds and ρ. `make demo` runs this."""

import tempfile
from pathlib import Path

import numpy as np

import bayes_srt as bs

rng = np.random.default_rng(1)
truth = {
    "ability_slope": rng.uniform(0.4, 0.8, 15),
    "speed_slope": rng.uniform(0.8, 1.4, 15),
    "intercept": rng.normal([0.5, 1.0, 0.5], 0.7, (15, 3)),
    "rho": 0.4,
}
simulated, true_persons = bs.simulate(
    bs.models.srt_2d, truth, n_persons=500, deadline=20, random_seed=rng
)

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "responses.csv"
    simulated.to_frame().to_csv(path, index=False)
    data = bs.read_responses(path, deadline=20)
print(data, "\n\nFitting. The first run also compiles, for about a minute.", flush=True)

fit = bs.sample(bs.models.srt_2d(data), random_seed=1)
persons = fit.persons()
print(fit, persons.head().round(2).to_string(), sep="\n\n")
print(f"\nP(ρ > 0) = {fit.probability('rho', above=0):.3f}; the true ρ is {truth['rho']}.")
for trait in true_persons:
    print(f"Estimated and true {trait} correlate {persons[trait].corr(true_persons[trait]):.2f}.")
