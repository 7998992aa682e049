"""``python -m benchmarks [SECTION ...]`` times the package. Use a quiet machine.

Stan and mirt are timed too if cmdstan_model and Rscript are on the PATH (conda-forge: cmdstan,
r-mirt). The modules `checks`, `detection` and `evidence` measure errors, and run on their own.
"""

import argparse
import tempfile
import warnings
from pathlib import Path

from benchmarks.features import commands, features
from benchmarks.fitting import cores, credential, maximizing, models, sampling
from benchmarks.parts import parts, search
from benchmarks.reading import reading
from benchmarks.sizes import sizes

SECTIONS = {
    f.__name__: f
    for f in (
        sampling,
        models,
        parts,
        search,
        maximizing,
        cores,
        credential,
        sizes,
        features,
        commands,
        reading,
    )
}

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("sections", nargs="*", choices=SECTIONS, help="default: all")
warnings.simplefilter("ignore", UserWarning)  # compiling is done with runs that are too short
for name in parser.parse_args().sections or SECTIONS:
    print(f"\n{name}: {SECTIONS[name].__doc__}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        SECTIONS[name](Path(folder))
