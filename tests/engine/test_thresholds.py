"""Tests in $DES that change at times which the solver has to find, and pulses that it could step over."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize
from support.evaluation import load, predict

from nmpy.compiler.vocabulary import Purpose, Request
from nmpy.engine.evaluator import Evaluator
from nmpy.model.values import Values
from nmpy.syntax.diagnostics import RunError


def oral(time):
    return 100 / 0.9 * (math.exp(-0.1 * time) - math.exp(-time))


def time_above(level):
    peak = math.log(10) / 0.9
    rise, fall = (optimize.brentq(lambda t: oral(t) - level, *ends, xtol=1e-14) for ends in ((0, peak), (peak, 72)))
    return fall - rise


def predictor(code, stiffness=0, unit=1, start=0):
    """A(3) at the end, in units, as a function of THETA(1). A(2) follows `oral`."""
    body = f"$SUB ADVAN13 TOL=6\n$MODEL COMP COMP COMP COMP\n$PK\nK = 0.1*EXP(ETA(1))\n$DES\nU = {unit}\nC = A(2)/U\n"
    body += f"TAD = T - {start}\nDADT(1) = -A(1)\nDADT(2) = A(1) - K*A(2)\nDADT(4) = {stiffness}*(A(2) - A(4))\nR = 0\n"
    body += f"{code}\nDADT(3) = R*U\n$ERROR\nY = A(3)/{unit} + EPS(1)\n$THETA 1\n$OMEGA 1\n$SIGMA 1"
    model, dataset = load(body, {"ID": 1, "TIME": np.add([0, 0.3, 72], start), "AMT": [100 * unit, 0, 0], "DV": 0})
    evaluator = Evaluator(model, dataset, Request(Purpose.TABLES, 1))

    def at(theta):
        values = replace(Values.initial(model), theta=np.array([theta], dtype=float))
        found = evaluator.predict(evaluator.parameters(values), np.zeros((1, 1)))
        assert not evaluator.statuses.any()
        return found.value("y")[-1]

    return at


def time_at_crest(frequency):
    begins = (math.asin(0.8) + 2 * math.pi * np.arange(100)) / frequency
    return np.clip(72 - begins, 0, 2 * math.acos(0.8) / frequency).sum()


@pytest.mark.parametrize("setting", [{}, {"stiffness": 1e5}, {"unit": 1e-9}, {"unit": 1e9}, {"start": 20000}])
@pytest.mark.parametrize(
    ("code", "exact", "thetas"),
    [
        ("IF (C.GT.THETA(1)) R = 1", time_above, [1, 20, 55, 77, 77.42]),  # the peak is 77.426
        ("IF (C.GE.THETA(1)) R = 1\nIF (3*C.LT.3*THETA(1)) R = R - 1", lambda x: 2 * time_above(x) - 72, [9, 31, 60]),
        ("FLAG = 0\nIF (LOG(C + 1E-20).GT.LOG(THETA(1))) FLAG = 1\nIF (FLAG.GT.0.5) R = 1", time_above, [9, 31, 60]),
        ("R = INT(C/THETA(1))", lambda x: time_above(x) + time_above(2 * x), [27, 30, 36]),
        ("IF (TAD*TAD.GT.THETA(1)) R = 1", lambda x: 72 - math.sqrt(x), [0.09, 2, 4000]),
        ("IF (SIN(THETA(1)*TAD).GT.0.8) R = 1", time_at_crest, [0.26, 0.9, 2.1]),
        ("IF (A(1).GT.0) R = THETA(1)\nDADT(1) = -R*U\nR = R*TAD", lambda x: 5000 / x, [3, 33, 35, 41, 700]),
    ],
)
def test_a_jump_is_found_exactly_and_moves_smoothly(code, exact, thetas, setting):
    at = predictor(code, **setting)
    for theta in thetas:
        assert at(theta) == pytest.approx(exact(theta), rel=1e-5, abs=1e-3 * (theta == 77.42))
        if theta != 77.42:
            slope = (exact(theta * 1.00001) - exact(theta * 0.99999)) / 2e-5
            assert (at(theta * (1 + 1e-7)) - at(theta)) / 1e-7 == pytest.approx(slope, rel=2e-3, abs=2e-3)


def test_a_test_that_rounding_decides_does_no_harm():
    assert predictor("R = MAX(C/3*3 - C, 0) + 1", unit=1e9)(1) == pytest.approx(72)
    assert predictor("R = ABS(A(2)/0.7*0.7 - A(2))/U + 1", unit=1e12)(1) == pytest.approx(72)


def test_equations_that_switch_without_end_are_refused():
    body = "$SUB ADVAN13 TOL=9\n$MODEL COMP\n$PK\nK = EXP(ETA(1))\n$DES\nDADT(1) = K\nIF (A(1).GT.1) DADT(1) = -K\n"
    with pytest.raises(RunError, match=r"a test in \$DES switches back and forth without end for ID 1 at TIME 9"):
        predict(body + "$ERROR\nY = F + EPS(1)\n$OMEGA 1\n$SIGMA 1", {"ID": 1, "TIME": [0, 9], "AMT": 0, "DV": 0})


@pytest.mark.parametrize(
    ("code", "area"),
    [
        ("R = EXP(-((TAD - 50.3)/THETA(1))**2)", math.sqrt(math.pi) / 100),
        ("R = EXP(-((MOD(TAD, 24) - 17)/THETA(1))**2)", 3 * math.sqrt(math.pi) / 100),
        ("R = 1/(1 + ((TAD - 61)/THETA(1))**8)", math.pi / 4 / math.sin(math.pi / 8) / 100),
        ("R = EXP(-(COS(3.14159265359*(TAD - 3)/24)/THETA(1))**2)", 3 * 24 / math.sqrt(math.pi) / 100),
    ],
)
def test_a_narrow_smooth_pulse_far_from_any_event_is_not_stepped_over(code, area):
    assert predictor(code)(0.01) == pytest.approx(area, rel=1e-4)


def test_a_threshold_is_found_beside_an_array():
    at = predictor("$ABBR DECLARE W(2), INTEGER I\n$DES\nI = 1 + INT(K)\nW(I) = C\nIF (W(I).GT.THETA(1)) R = 1")
    assert (at(20 + 1e-6) - at(20)) / 1e-6 == pytest.approx((time_above(20.001) - time_above(19.999)) / 0.002, rel=1e-3)
