"""Public data sets, downloaded once from pinned sources."""

import os
import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from bayes_srt.data import DataError, ResponseData
from bayes_srt.reading.read import read_responses

with warnings.catch_warnings(action="ignore"):  # of progress bars, in a notebook without widgets
    import pooch

__all__ = ["NAMES", "load"]

_HOST = "https://raw.githubusercontent.com"
_LNIRT = "cran/LNIRT/8e79cd48ea24809595c1d2af99aeae3195b7724c/data"
_FLAGS = "credential_form1_item_flags.csv"
_SCORED = range(1, 171)  # the credential test's other items are pilots
_RETRIES, _PATIENCE = 2, 30  # seconds without an answer

# By name: the address on the host, and the SHA-256 of the file as it is kept.
_FILES = {
    "mars_calibration.csv": (
        "ndawlab/mars-irt/04eecdaf77d0ee657c65351eab5ed9e744b1ce14/03_Calibration/data/data.csv",
        "be386b11082d3a8de7ff06343ca95a80e4093b96b607377946400614e3a001c9",
    ),
    "AmsterdamChess.RData": (
        f"{_LNIRT}/AmsterdamChess.RData",
        "be65135faa4b1edb9e4907e33d69eb895a7dff1f47a227c9153ab67039367cb3",
    ),
    "CredentialForm1.RData": (
        f"{_LNIRT}/CredentialForm1.RData",
        "34a8efa37d53308f04b212b2f2146b023fdcec818481b0e86bad3479f3294d61",
    ),
    _FLAGS: (
        "HyeryungLee/Cheating_detection/92e546458e1092ceee3a31702531d3143a8daac9/"
        "Cheating_detection_form1_code.R",
        "28f0721ac3c5a86d557fab747250e6222a787f53d21dc37c5e11db7ea67ab773",
    ),
    "pisaL.rda": (
        "cran/pisaRT/227832dfc77c8d74a998d0e217dce9f9a9d03ba4/data/pisaL.rda",
        "4c33a35344d4eb80875eeb71faeb7c0d9d583e93079178b7e442eac90877cebb",
    ),
}


def _mars() -> ResponseData:
    return read_responses(
        _fetch("mars_calibration.csv"),
        person="subject",
        correct="accuracy",
        order="trial",
        deadline=30,
        unit="s",
        blank="timeout",
    )


def _chess() -> ResponseData:
    return read_responses(
        _fetch("AmsterdamChess.RData"),
        correct="Y{item}",
        rt="RT{item}",
        covariates="ELO",
        deadline=30,
        unit="s",
        missing={"correct": [9], "rt": [10000]},
    )


def _credential() -> ResponseData:
    data = read_responses(
        _fetch("CredentialForm1.RData"),
        person="EID",
        correct="iraw.{item}",
        rt="idur.{item}",
        items=_SCORED,
        covariates=["flagged", "attempt", "country"],
        unit="s",
        zero="missing",  # no option was chosen
    )
    listed = pd.read_csv(_fetch(_FLAGS), index_col="item", usecols=["item", "compromised"])
    return replace(
        data,
        covariates=pd.DataFrame(data.covariates).astype({"flagged": bool}),
        item_info=listed.loc[data.items].astype(bool),
    )


def _pisa() -> ResponseData:
    return read_responses(_fetch("pisaL.rda"), correct="y", unit="s")


class _Dataset(NamedTuple):
    read: Callable[[], ResponseData]
    credit: str
    licence: str


_DATASETS = {
    "mars": _Dataset(
        _mars, "MaRs-IB, Zorowitz et al. (2023), doi:10.3758/s13428-023-02067-8.", "MIT."
    ),
    "chess": _Dataset(
        _chess,
        "Amsterdam Chess Test, van der Maas and Wagenmakers (2005), from the R package LNIRT.",
        "GPL-3.",
    ),
    "credential": _Dataset(
        _credential,
        "Credential Form 1, Cizek and Wollack (2017), from the R package LNIRT; compromised items "
        "as listed by Lee and Vispoel (2025).",
        "GPL-3; none is stated for the list of items.",
    ),
    "pisa": _Dataset(
        _pisa,
        "OECD, PISA 2018, from the R package pisaRT.",
        "CC BY 4.0; the package's help page says CC BY-SA.",
    ),
}
NAMES = tuple(_DATASETS)


def load(name: str) -> ResponseData:
    """Load a public data set.

    Its files are downloaded once, checked and cached. If the environment variable
    ``BAYES_SRT_DATA`` names a folder, they are read from there, and nothing is downloaded.

    Parameters
    ----------
    name : {"mars", "chess", "credential", "pisa"}

    Returns
    -------
    ResponseData
        With its ``credit`` and ``licence``. The chess data has ``covariates["ELO"]``. The
        credential data has ``item_info["compromised"]``, and the vendor's suspects in
        ``covariates["flagged"]``.
    """
    if name not in NAMES:
        raise ValueError(f"There is no data set {name!r}. There are {list(NAMES)}.")
    read, credit, licence = _DATASETS[name]
    return replace(read(), credit=credit, licence=licence)


def _fetch(name: str) -> Path:
    address, checksum = _FILES[name]
    if folder := os.environ.get("BAYES_SRT_DATA"):
        path = Path(folder).expanduser() / name
        remedy = "Put the published file there, or unset BAYES_SRT_DATA to download it."
        if not path.is_file():
            raise FileNotFoundError(f"BAYES_SRT_DATA names {folder}, which has no {name}. {remedy}")
        if pooch.file_hash(path) != checksum:
            raise DataError(f"{path} is not the published file: its checksum differs. {remedy}")
        return path
    url, download = f"{_HOST}/{address}", _download_flags if name == _FLAGS else _download
    cache = pooch.create(
        pooch.os_cache("bayes_srt"),
        "",
        registry={name: checksum},
        urls={name: url},
        retry_if_failed=_RETRIES,
    )
    try:
        return Path(cache.fetch(name, downloader=download))
    except (OSError, ValueError) as error:
        raise OSError(
            f"{name} could not be downloaded from {url} ({error}). Try again, or set "
            "BAYES_SRT_DATA to a folder that holds the file."
        ) from error


def _download(url: str, target: str, cache: Any) -> None:
    pooch.HTTPDownloader(timeout=_PATIENCE)(url, target, cache)


def _download_flags(url: str, target: str, cache: Any) -> None:
    """Keep only the item numbers of the script that lists them. The checksum is the table's."""
    _download(url, target, cache)
    found = re.search(rb"true_ci\s*<-\s*c\((.*?)\)", Path(target).read_bytes(), re.DOTALL)
    listed = {int(number) for number in found[1].split(b",")} if found else set()
    lines = [f"{k},iraw.{k},idur.{k},{int(k in listed)}\n" for k in _SCORED]
    header = "item,response_column,time_column,compromised\n"
    Path(target).write_bytes("".join([header, *lines]).encode())
