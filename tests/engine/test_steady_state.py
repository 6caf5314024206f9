"""The steady state of differential equations, against many doses."""

import numpy as np
import pytest
from support.evaluation import predict

GROWTH = "DADT({0}) = {1} + P*A({0})*(1 - A({0})/100) - 1E-4*A(1)*A({0})"


def after_a_dose(equations, etas, **dose):
    body = f"$SUB ADVAN13 TOL=6\n$MODEL COMP COMP COMP\n$PK\nP = 0.02*EXP(ETA(1))\n$DES\n{equations}\n"
    body += "$ERROR\nY = A(2) + A(3) + EPS(1)\n$OMEGA 1\n$SIGMA 1"
    rows = [
        row
        for subject in range(len(etas))
        for row in (
            {"ID": subject, "TIME": 0, "AMT": 100, "II": 24, "DV": 0, **dose},
            {"ID": subject, "TIME": 3 + 24 * dose.get("ADDL", 0)},
        )
    ]
    return predict(body, rows, np.array(etas)[:, None], order=1).jet("y")[1::2, :2]


@pytest.mark.parametrize("source", [1e-2, 1e-6])
@pytest.mark.parametrize("growing", [[2], [2, 3]])
def test_growth_leads_to_the_stable_state(growing, source):
    equations = "\n".join(["DADT(1) = -0.1*A(1)", *(GROWTH.format(number, source) for number in growing)])
    np.testing.assert_allclose(after_a_dose(equations, [0], SS=1), after_a_dose(equations, [0], ADDL=500), rtol=1e-5)


def test_an_all_but_empty_depot_does_not_keep_the_search_from_ending():
    equations = "DADT(1) = -50*P*A(1)\nDADT(2) = 50*P*A(1) - 60*A(2)/(5000 + A(2))"
    etas = np.linspace(-0.6, 0.6, 300)
    np.testing.assert_allclose(
        after_a_dose(equations, etas, SS=1), after_a_dose(equations, etas, ADDL=100), rtol=1e-4, atol=1e-3
    )
