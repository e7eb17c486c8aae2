"""The polynomials of kernels/math keep their stated bound, and the script can derive them."""

import importlib.util
import math
from decimal import Decimal

import pytest

from support import ROOT

spec = importlib.util.spec_from_file_location("fits", ROOT / "kernels/fit_polynomials.py")
fits = importlib.util.module_from_spec(spec)
spec.loader.exec_module(fits)

each_series = pytest.mark.parametrize("series", fits.SERIES, ids=lambda series: series.name)


def test_the_script_knows_every_table():
    tables = sum(path.read_text().count(" terms[] = ") for path in fits.MATH.iterdir())
    assert tables == len(fits.SERIES) * len(fits.ULP)


@each_series
def test_the_tables_keep_the_bound(series):
    samples = fits.sample(series)
    for c_type in fits.ULP:
        assert fits.error_in_ulps(samples, fits.in_header(series, c_type), c_type) < 0.1


def test_the_slowest_series_is_summed_right():
    atan = next(series for series in fits.SERIES if series.name == "atan_series")
    end = fits.sample(atan)[-1]
    assert end.x == 1
    assert abs(4 * (1 + end.exact) - Decimal("3.14159265358979323846264338327950")) < 1e-30


def test_the_exchange_finds_a_chebyshev_polynomial():
    """The best quadratic for x^3 on [-1, 1] is 3x/4."""
    points = [Decimal(-math.cos(math.pi * i / 99)) for i in range(100)]
    terms = fits.remez([fits.Sample(x, x**3, Decimal(1)) for x in points], [], 3)
    assert [float(term) for term in terms] == pytest.approx([0, 0.75, 0], abs=1e-12)


def test_a_wrong_digit_fails_the_check(tmp_path, monkeypatch, capsys):
    text = (fits.MATH / "circular.h").read_text()
    (tmp_path / "circular.h").write_text(text.replace("0.16666654f", "0.16666644f"))
    monkeypatch.setattr(fits, "MATH", tmp_path)
    assert fits.main(["sin_series"]) == 1
    assert capsys.readouterr().out.count("OVER THE BOUND") == 1


@pytest.mark.full
@each_series
def test_a_fresh_fit_is_as_good_as_the_table(series):
    samples = fits.sample(series)
    for c_type in fits.ULP:
        present = fits.in_header(series, c_type)
        fresh = fits.fit(samples, c_type, len(present))
        old, new = (fits.error_in_ulps(samples, terms, c_type) for terms in (present, fresh))
        assert new <= old
