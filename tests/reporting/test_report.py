import shutil
import warnings
from functools import cache

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import bayes_srt as bs
from bayes_srt.reporting.export import write_csv
from tests.labelled import HARMFUL, fits, screen


@cache
def checks():
    return {name: bs.check(fit, replicates=100) for name, fit in fits().items()}


@cache
def reports():
    return {
        "models": bs.report(fits(), title="<b>Mine</b>", checks=checks()),
        "screen": bs.report(screen(), checks=bs.check(screen().fit, replicates=100)),
    }


def test_the_conclusion_comes_first_with_the_bayes_factor():
    report, factor = reports()["models"], bs.bayes_factor(*fits().values())
    assert report.conclusion.startswith("Of 2 models, the data favour $2$<i>.")
    assert f"log {factor.log_bf:.1f}" in report.conclusion
    assert "can be trusted" in report.conclusion
    headings = "Conclusion", "Data", "Comparison", "Predictive checks", "Items", "Persons"
    at = [report.html.index(f"<h2>{heading}</h2>") for heading in (*headings, "To repeat this")]
    assert at == sorted(at)
    for fact in "rho ~ Uniform(-1, 1)", "random_seed=1", f"bayes_srt {bs.__version__}":
        assert fact in report.html


def test_a_screen_s_report_counts_its_flags():
    assert reports()["screen"].conclusion.startswith(f"Flagged: {screen().n_flagged}, at a false")


def test_failed_diagnostics_stand_beside_the_conclusion():
    fit = fits()["=1D"]
    with warnings.catch_warnings(action="ignore"):
        short = bs.Fit(fit.model, fit.idata.isel(draw=slice(60)), random_seed=1)
    given = {"short": bs.check(short, replicates=100), "whole": checks()["=1D"]}
    conclusion = bs.report({"short": short, "whole": fit}, checks=given).conclusion
    assert conclusion.startswith("No conclusion is safe.")
    assert f"short: {short.diagnostics.problems[0].replace('`', '')}" in conclusion
    assert "can be trusted" not in conclusion


def test_a_reloaded_fit_gives_the_same_report(tmp_path):
    for k, fit in enumerate(fits().values()):
        fit.save(tmp_path / f"{k}.nc")
    loaded = {name: bs.load(tmp_path / f"{k}.nc") for k, name in enumerate(fits())}
    bs.report(loaded, tmp_path / "report.html", title="<b>Mine</b>", checks=checks())
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == reports()["models"].html


def test_bad_calls(tmp_path):
    (tmp_path / "data.csv").write_text("mine")
    with pytest.raises(ValueError, match="must end in .html"):
        bs.report(fits(), tmp_path / "data.csv")
    with pytest.raises(ValueError, match="not made from a fit of that name"):
        bs.report(fits()["=1D"], checks=checks()["$2$<i>"])
    with pytest.raises(bs.DataError, match="explain different things"):
        bs.report(fits() | {"times": screen().fit})


def test_exported_labels_are_no_formulas(tmp_path):
    table = pd.DataFrame(
        {"=a": [-1.5, 2], "note": ["@x", "ok"]}, pd.Index(["=1+1", " -2+3"], name="id")
    )
    write_csv(table, tmp_path / "table.csv")
    lines = (tmp_path / "table.csv").read_text(encoding="utf-8-sig").splitlines()
    assert lines == ["id,'=a,note", "'=1+1,-1.5,'@x", "' -2+3,2.0,ok"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on the PATH")
def test_in_a_browser_nothing_fails_runs_or_is_requested(tmp_path):
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        for name, report in reports().items():
            report.save(path := tmp_path / f"{name}.html")
            page, trouble, requests = (
                browser.new_page(viewport={"width": 375, "height": 700}),
                [],
                [],
            )
            for event in "console", "pageerror", "dialog", "requestfailed":
                page.on(event, lambda what, seen=trouble: seen.append(what))
            page.on("request", lambda request, seen=requests: seen.append(request.url))
            page.goto(path.as_uri())
            page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")

            assert trouble == []
            assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
            assert page.locator("script, b, i").count() == 0
            assert all(label in page.inner_text("body") for label in HARMFUL[:4])
            widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
            assert len(widths) > 5
            assert min(widths) > 0
            assert page.evaluate("document.documentElement.scrollWidth") == 375
        browser.close()
