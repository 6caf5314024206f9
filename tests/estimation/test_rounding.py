"""Differences in the parameters must see the model, and not rounding."""

import numpy as np
import pytest
from support.evaluation import fitted, load, predict

from nmpy.engine.structures import Approximation
from nmpy.estimation.objective import Objective
from nmpy.model.values import Values


def errors(found):
    return np.diag(found.uncertainty.covariance) ** 0.5


@pytest.mark.parametrize("last_times", [[12, 24, 48], [24, 168, 336]])
def test_subjects_who_rest_at_their_baseline_spoil_nothing(last_times):
    parameters = "KOUT = THETA(1)*EXP(ETA(1))\nKIN = THETA(2)*EXP(ETA(2))\nE = THETA(3)*DOSE\n"
    rest = "\nY = R + R*EPS(1)\n$THETA (0, 0.5) (0, 10) (0, 1)\n$OMEGA 0.1 0.1\n$SIGMA 0.01\n$EST METHOD=1 INTER\n$COV"
    closed = f"$PRED\n{parameters}R = KIN/KOUT*(1 + E*(1 - EXP(-KOUT*TIME))){rest}"
    solved = f"$SUB ADVAN13 TOL=6\n$MODEL COMP\n$PK\n{parameters}A_0(1) = KIN/KOUT\n"
    solved += f"$DES\nDADT(1) = KIN*(1 + E) - KOUT*A(1)\n$ERROR\nR = A(1){rest}"
    random, subjects = np.random.default_rng(0), np.arange(320) // 8
    records = {"ID": subjects, "TIME": np.tile([0, 1, 2, 4, 8, *last_times], 40), "DOSE": subjects % 2, "DV": 0}
    curves = predict(closed, records, random.normal(0, 0.3, (40, 2))).value("y")
    records["DV"] = curves * (1 + 0.1 * random.normal(size=320))
    exact, found = fitted(closed, records), fitted(solved, records)
    assert found.ofv == pytest.approx(exact.ofv, abs=1e-3)
    np.testing.assert_allclose(errors(found), errors(exact), rtol=1e-3)


ORAL = "DADT(1) = -1.6*A(1)\nDADT(2) = 1.6*A(1) - 0.1*A(2)\n"
EQUATIONS = {
    "a fast mode that has died away": (
        "A_0(3) = P/Q\nA_0(4) = P/0.1",
        ORAL + "R = 0.1*A(4)*(1 + 4*A(2)/(50 + A(2)))\nDADT(3) = R - Q*A(3)\nDADT(4) = P - R",
    ),
    "a steep root of an empty compartment": (
        "A_0(3) = P/Q",
        ORAL + "E = 0\nIF (A(2).GT.0) E = A(2)**0.2\nDADT(3) = P*(1 + E) - Q*A(3)",
    ),
    "an amount that underflows": (
        "A_0(3) = P/Q",
        "DADT(1) = -260*Q*A(1) - 11*MIN(A(1), 1.3)\nDADT(3) = P*(1 + A(1)/(15 + A(1)))/25 - Q*A(3)/25",
    ),
    "a jump in stiff equations": (
        "",
        "R = 0\nIF (A(1).GT.0) R = 8*THETA(1)\nDADT(1) = -R\nDADT(2) = R - 0.01*Q*A(2)\nDADT(3) = 1E4*(A(2) - A(3))",
    ),
    "a jump that turns later stages back": (
        "",
        "DADT(1) = -0.01*A(1)\nIF (A(1).LT.15*THETA(1)) DADT(1) = -0.03*A(1)\nDADT(3) = A(1) - Q*A(3)",
    ),
    "an emptied depot beside long implicit steps": (
        "",
        "DADT(1) = -1.6*A(1)\nDADT(3) = 1.6*A(1) - 9*P*A(3)/(8000*Q + A(3))",
    ),
}


@pytest.mark.parametrize("case", EQUATIONS)
def test_gradient_does_not_depend_on_rounding(case):
    start, equations = EQUATIONS[case]
    body = (
        f"$SUB ADVAN13 TOL=6\n$MODEL {'COMP ' * 4}\n$PK\nP = THETA(1)*EXP(ETA(1))\nQ = THETA(2)*EXP(ETA(2))\n{start}\n"
    )
    body += (
        f"$DES\n{equations}\n$ERROR\nY = LOG(A(3) + P) + EPS(1)\n$THETA 5 1\n$OMEGA 0.1 0.1\n$SIGMA 0.01\n$EST METHOD=1"
    )
    random, subjects = np.random.default_rng(0), np.arange(270) // 9
    times = np.tile([0, 1, 2, 8, 24, 48, 168, 336, 672], 30) * (1 + subjects / 70)
    records = {"ID": subjects, "TIME": times, "AMT": 100 * (times == 0) * (subjects % 3), "DV": 0}
    records["DV"] = predict(body, records, random.normal(0, 0.3, (30, 2))).value("y") + random.normal(0, 0.1, 270)
    model, dataset = load(body, records)
    objective = Objective(model, dataset, model.estimations[0], Approximation.CONDITIONAL, 1)
    values, free = Values.initial(model), objective.free
    nudged = (free.values(free.vector(values) * (1 + 1e-11 * random.normal(size=5)), values) for _ in range(8))
    gradients = np.array([objective.gradient(objective.at(near, objective.zeros, 1e-16)).by_subject for near in nudged])
    np.testing.assert_allclose(np.ptp(gradients, axis=0) / np.linalg.norm(gradients[0], axis=0), 0, atol=1e-4)


@pytest.mark.parametrize("form", ["{}", "(0, {})"])
@pytest.mark.parametrize("mean", [1e-4, 1e-9])
def test_a_theta_that_is_all_but_zero_has_its_standard_error(mean, form):
    observed = np.random.default_rng(0).normal(size=50)
    body = f"$PRED\nY = 10*EXP(THETA(1)/10) + ETA(1) + EPS(1)\n$THETA {form.format(mean)}\n$OMEGA 0 FIX\n$SIGMA 1\n"
    records = {"ID": range(50), "DV": 10 + mean + observed - observed.mean()}
    found = fitted(body + "$EST\n$COV MATRIX=R UNCONDITIONAL", records)
    assert errors(found)[0] == pytest.approx(observed.std() / np.sqrt(50), rel=1e-3)


@pytest.mark.parametrize("method", ["METHOD=1 INTER", "METHOD=1 INTER LAPLACE"])
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_unit_of_an_additive_eta_does_not_matter(unit, method):
    random, times = np.random.default_rng(0), np.tile(np.arange(5), 40)
    curves = np.repeat(random.normal(10, 1, 40), 5) * np.exp(-times * np.repeat(random.lognormal(-1, 0.3, 40), 5))
    observed = curves * (1 + 0.1 * random.normal(size=200))

    def fit_in(scale):
        body = "$PRED\nF = (THETA(1) + ETA(1))*EXP(-THETA(2)*EXP(ETA(2))*TIME)\nY = F + F*EPS(1)\n"
        body += f"$THETA (0, {8 * scale}) (0, 0.5)\n$OMEGA {scale**2} 0.1\n$SIGMA 0.02\n$EST {method}\n$COV"
        return fitted(body, {"ID": np.arange(200) // 5, "TIME": times, "DV": scale * observed})

    plain, scaled = fit_in(1), fit_in(unit)
    assert scaled.ofv - 400 * np.log(unit) == pytest.approx(plain.ofv, abs=1e-3)
    np.testing.assert_allclose(errors(scaled), errors(plain) * unit ** np.array([1, 0, 0, 2, 1, 0]), rtol=0.01)
