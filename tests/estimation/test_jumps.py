"""Fits of differential equations that jump or bend, against the same models in closed form."""

import numpy as np
import pytest
from support.evaluation import fitted, predict

RANDOM_RATE = "K = THETA(1)*EXP(ETA(1))\nV = THETA(2)\n"
TWO_PHASES = "IPRED = 100/V*EXP(-K*(MIN(TIME, TS) + THETA(4)*MAX(TIME - TS, 0)))"
FASTER = "DADT(1) = -K*A(1)\nIF ({}) DADT(1) = -THETA(4)*K*A(1)"
CASES = {
    "time": (RANDOM_RATE + "TS = THETA(3)", FASTER.format("T*T.GT.TS**2"), TWO_PHASES, "3 2"),
    "rounded time": (
        RANDOM_RATE + "TS = THETA(3)",
        FASTER.format("THETA(1)*(T - TS).GT.0.AND.THETA(2)*(T - TS).GT.0"),
        TWO_PHASES,
        "3 2",
    ),
    "amount": (
        "K = THETA(1)\nV = THETA(2)*EXP(ETA(1))\nTS = LOG(100/THETA(3))/K",
        FASTER.format("A(1).LT.THETA(3)"),
        TWO_PHASES,
        "74 3",
    ),
    "empty depot": (
        RANDOM_RATE + "TS = 100/THETA(3)",
        "R = 0\nIF (A(2).GT.0) R = THETA(3)\nDADT(1) = R - K*A(1)\nDADT(2) = -R",
        "IPRED = THETA(3)/K/V*(1 - EXP(-K*MIN(TIME, TS)))*EXP(-K*MAX(TIME - TS, 0))",
        "33",
    ),
    "bend": (
        "K = 4*THETA(1)*EXP(ETA(1))\nV = THETA(2)\nTS = MAX(100/THETA(3) - 1/K, 0)",
        "DADT(1) = -MIN(K*A(1), THETA(3))",
        "IPRED = (100 - THETA(3)*MIN(TIME, TS))*EXP(-K*MAX(TIME - TS, 0))/V",
        "15",
    ),
}


def both_fits(parameters, equations, solution, thetas, seed, method="METHOD=1 INTER"):
    bounded = " ".join(f"(0, {value})" for value in f"0.1 10 {thetas}".split())
    rest = f"\nY = IPRED + IPRED*EPS(1)\n$THETA {bounded}\n$OMEGA 0.1\n$SIGMA 0.01\n$EST {method}\n$COV"
    closed = f"$PRED\n{parameters}\n{solution}{rest}"
    compartments = "COMP COMP=(DEPOT DEFDOSE)" if "DADT(2)" in equations else "COMP"
    solved = f"$SUB ADVAN13 TOL=6\n$MODEL {compartments}\n$PK\n{parameters}\n$DES\n{equations}\n$ERROR\nIPRED = A(1)/V"
    random, times = np.random.default_rng(seed), np.tile([0, 0.5, 1, 2, 4, 6, 9, 12], 40)
    records = {"ID": np.arange(320) // 8, "TIME": times, "AMT": 100 * (times == 0), "DV": 0, "MDV": 1 * (times == 0)}
    curves = predict(closed, records, random.normal(0, 0.3, (40, 1))).value("y")
    records["DV"] = curves * (1 + 0.1 * random.normal(size=320))
    return fitted(closed, records), fitted(solved + rest, records)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("case", CASES)
def test_estimates_and_standard_errors_are_those_of_the_closed_form(case, seed):
    closed, solved = both_fits(*CASES[case], seed)
    assert solved.ofv == pytest.approx(closed.ofv, abs=1e-3)
    errors = [np.diag(found.uncertainty.covariance) ** 0.5 for found in (solved, closed)]
    np.testing.assert_allclose(*errors, rtol=1e-3)
    assert solved.messages == closed.messages


@pytest.mark.parametrize("method", ["METHOD=0", "METHOD=1 INTER"])
@pytest.mark.parametrize("test", ["A(1).LT.THETA(3)", "T.GT.TS"])
def test_an_eta_that_moves_a_jump_is_named(test, method):
    parameters = RANDOM_RATE + "TS = LOG(100/THETA(3))/K"
    closed, solved = both_fits(parameters, FASTER.format(test), TWO_PHASES, "74 2", 0, method)
    assert any(message.startswith("A jump in $DES moves with ETA(1).") for message in solved.messages)
    assert not any("jump" in message for message in closed.messages)
