"""Searches that go wrong without care."""

import numpy as np
import pytest
from scipy import optimize
from support.evaluation import fitted, load

from nmpy.engine.structures import Approximation
from nmpy.estimation.objective import Objective
from nmpy.estimation.outcome import Termination
from nmpy.estimation.tabulation import tabulate
from nmpy.estimation.trust_region import Site, minimise
from nmpy.model.values import Values
from nmpy.syntax.diagnostics import InputError, RunError


class Rosenbrock:
    def site(self, x):
        return Site(x, optimize.rosen(x), optimize.rosen_der(x), 100 * np.eye(len(x)), np.ones(len(x)), None)

    def try_point(self, x, near, highest):
        return self.site(x) if optimize.rosen(x) <= highest else optimize.rosen(x)

    def is_exhausted(self):
        return False


def test_trust_region_needs_no_good_curvature():
    found = minimise(Rosenbrock(), Rosenbrock().site(np.array([-1.2, 1.0])), 1e-12, lambda site: None)
    assert found.termination is Termination.CONVERGED
    np.testing.assert_allclose(found.site.x, 1, atol=1e-4)


def test_subjects_whose_curve_crosses_zero_are_followed_across():
    random, times = np.random.default_rng(4), np.arange(5.0)
    curves = 10 + random.normal(size=(100, 1)) + random.normal(0, 2, size=(100, 1)) * times
    observed = curves * (1 + 0.1 * random.normal(size=curves.shape))
    model = "$PRED\nF = THETA(1) + ETA(1) + (THETA(2) + ETA(2))*TIME\nY = F + F*EPS(1)\n"
    model += "$THETA 10 0.1\n$OMEGA 1 4\n$SIGMA 0.01\n$EST METHOD=1 INTER"
    found = fitted(model, {"ID": np.repeat(np.arange(100), 5), "TIME": np.tile(times, 100), "DV": observed.ravel()})
    assert (curves < 0).any()
    assert found.values.sigma.item() == pytest.approx(0.01, rel=0.25)


def test_laplace_is_kept_out_of_a_pit():
    # At eta = 0 the curvature is 1 + 2 THETA(1), so that the OFV has no lower bound.
    model = "$PRED\nY = 2*THETA(1)*ETA(1)**2 + ETA(1)**4 + 0*DV\n$THETA 0.1\n$OMEGA 1 FIX\n$EST METHOD=1 LAPLACE -2LL"
    found = fitted(model, {"ID": [7], "DV": [0]})
    assert found.ofv == pytest.approx(np.log(1 + 2 * found.values.theta[0]))
    assert found.ofv == pytest.approx(np.log(0.1) - 1, abs=0.01)
    assert "poor for ID 7" in found.messages[0]


def test_standard_errors_do_not_come_from_a_subject_in_a_pit():
    model = "$PRED\nY = (DV - THETA(1))**2\nIF (ID.EQ.5) Y = 2*THETA(1)*ETA(1)**2 + ETA(1)**4\n$THETA 0.1\n"
    model += "$OMEGA 1 FIX\n$EST METHOD=1 LAPLACE -2LL\n$COV MATRIX=R"
    found = fitted(model, {"ID": [1, 2, 3, 4, 5], "DV": [-1, 0, -1, 0, 0]})
    assert "poor for ID 5" in found.messages[0]
    assert found.uncertainty.covariance[0, 0] == pytest.approx(1 / 4, rel=1e-3)


@pytest.mark.parametrize(("slopes", "is_poor"), [([3, 2.5], True), ([1] * 8, False)])
def test_laplace_says_when_it_flatters_a_steep_item(slopes, is_poor):
    random, count = np.random.default_rng(0), len(slopes)
    answers = random.logistic(size=(300, count)) < slopes * (random.normal(size=(300, 1)) - np.arange(count) % 2 / 2)
    model = "$PRED\nZ = THETA(1)*(ETA(1) - THETA(2))\nIF (ODD.EQ.1) Z = THETA(3)*(ETA(1) - THETA(4))\n"
    model += "Y = 1/(1 + EXP((1 - 2*DV)*Z))\n$THETA (0,1) 0.1 (0,1) 0.1\n$OMEGA 1 FIX\n$EST METHOD=1 LAPLACE LIKE"
    subjects, items = np.indices(answers.shape).reshape(2, -1)
    found = fitted(model, {"ID": subjects, "ODD": items % 2, "DV": 1 * answers.ravel()})
    assert (found.values.theta.max() > 10) == is_poor
    assert any("approximation is poor" in message for message in found.messages) == is_poor


def test_of_two_modes_the_one_with_the_lower_objective_is_kept():
    # The well at 2 is the deeper, but so narrow that it holds less of the likelihood than the one at 0.
    body = "$PRED\nY = -5*EXP(-100*(ETA(1) - 2)**2) + 0*THETA(1)*DV\n$THETA 1\n$OMEGA 1 FIX\n$EST METHOD=1 LAPLACE -2LL"
    model, dataset = load(body, {"ID": [1], "DV": [0]})
    objective = Objective(model, dataset, model.estimations[0], Approximation.LAPLACE, 1)
    wide, narrow = (objective.at(Values.initial(model), objective.zeros + start) for start in (0, 2))
    assert [wide.ofv, narrow.ofv] == pytest.approx([0, -1 + np.log(501)], abs=0.05)
    assert objective.lower_of(wide, narrow).ofv == objective.lower_of(narrow, wide).ofv == wide.ofv
    assert objective.lower_of(wide, narrow, by_deviance=True).ofv == narrow.ofv


EXCHANGE = """$SUB ADVAN13 TOL=6
$MODEL COMP COMP
$PK
S1 = THETA(1)*EXP(ETA(1))
$DES
DADT(1) = -THETA(2)*A(1)/(20*S1 + A(1))*30 - 10*A(1) + THETA(3)*A(2)
DADT(2) = 10*A(1) - THETA(3)*A(2)
$ERROR
Y = F + F*EPS(1)
$THETA 10 1.5 1E5
$OMEGA 0.1
$SIGMA 0.01
$EST METHOD=1 INTER"""
DOSED = {"ID": 1, "TIME": [0, 1, 4, 9], "AMT": [100, 0, 0, 0], "DV": [0, 9, 5.5, 2]}


def test_gradient_is_not_lost_in_the_noise_of_the_implicit_solver():
    model, dataset = load(EXCHANGE, DOSED)
    objective, values = (
        Objective(model, dataset, model.estimations[0], Approximation.CONDITIONAL, 1),
        Values.initial(model),
    )
    objective.evaluator.set_precise(False)
    loose = objective.gradient(objective.at(values, objective.zeros, 1e-16)).total
    objective.evaluator.tighten()
    objective.evaluator.set_precise(False)
    tight = objective.gradient(objective.at(values, objective.zeros, 1e-16)).total
    np.testing.assert_allclose((loose - tight) * objective.free.vector(values), 0, atol=2e-3)


def test_cwresi_linearises_the_error_round_the_etas():
    body = "$PRED\nF = 5*EXP(ETA(1))\nY = F + F*EPS(1)\n$OMEGA 0.2\n$SIGMA 0.1\n$EST METHOD=1 INTER MAXEVAL=0"
    found = fitted(body, {"ID": [1], "DV": [9.0]})
    eta = found.subjects.etas.item()
    f = 5 * np.exp(eta)
    variance = f**2 * 0.2 + 0.1 * ((f - f * eta) ** 2 + f**2 * 0.2)
    columns = tabulate(*load(body, {"ID": [1], "DV": [9.0]}), found.values, found, ["CWRESI", "CIWRES"])
    assert columns["CIWRES"] == pytest.approx((9 - f) / np.sqrt(0.1 * f**2))
    assert columns["CWRESI"] == pytest.approx((9 - f + f * eta) / np.sqrt(variance))


def test_stiffness_is_noticed_in_a_compartment_that_holds_next_to_nothing():
    body = EXCHANGE.replace("10*A(1)", "1E-4*A(1)").replace("1E5", "1E8")
    plain = EXCHANGE.replace("10*A(1)", "0*A(1)").replace("1E5", "1")
    assert fitted(body + " MAXEVAL=0", DOSED).ofv == pytest.approx(fitted(plain + " MAXEVAL=0", DOSED).ofv, abs=1e-4)


def test_data_without_observations_can_be_predicted_but_not_fitted():
    body, records = EXCHANGE, DOSED | {"MDV": 1}
    assert fitted(body + " MAXEVAL=0", records).ofv == pytest.approx(0)
    with pytest.raises(InputError, match="has no observations to fit"):
        fitted(body, records)


def test_omega_that_is_singular_in_practice_is_named():
    with pytest.raises(RunError, match="OMEGA is singular"):
        fitted("$PRED\nY = ETA(1) + ETA(2) + EPS(1)\n$OMEGA 1E-300 1\n$SIGMA 1\n$EST METHOD=1", {"ID": [1], "DV": [0]})
