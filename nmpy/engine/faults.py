"""Says why a subject could not be evaluated: which subject, which record, and which statement."""

from dataclasses import replace

import numpy as np

from nmpy.engine.evaluator import Evaluator
from nmpy.engine.structures import Fault
from nmpy.model.values import Floats, Values
from nmpy.syntax.diagnostics import Diagnostic, RunError

_START = "check the initial estimates and this subject's data"
_EXPLANATIONS = {
    Fault.NOT_FINITE: ("the prediction, the likelihood or a derivative is not a finite number", _START),
    Fault.VARIANCE: (
        "the residual variance is 0",
        "a proportional error is 0 where the prediction is 0: add an additive error, or set MDV=1 on such records",
    ),
    Fault.CURVATURE: ("the likelihood has no peak in the etas", _START),
    Fault.FRACTION: ("a bioavailability is negative or not a number", "keep Fn at 0 or above"),
    Fault.LAG: ("a lag time is negative or not a number", "keep ALAGn at 0 or above"),
    Fault.INFUSION: ("a modelled rate or duration is not positive", "keep Rn and Dn above 0"),
    Fault.TOO_MANY_DOSES: ("thousands of infusions are running at once", "check the duration against II"),
    Fault.INTEGRATION: ("the differential equations could not be solved", "look for an amount that grows without end"),
    Fault.CHATTER: (
        "a test in $DES switches back and forth without end",
        "each side of its threshold drives the amount to the other: make the switch smooth, as in A(1)/(A(1) + 0.001)",
    ),
    Fault.STEADY_STATE: (
        "there is no steady state",
        "look for a compartment that only fills, or saturated elimination",
    ),
    Fault.LONG_LAG: ("the lag time of a steady-state dose is longer than II", "bound the lag time below II"),
    Fault.EVENT: (
        "the code made TIME go back, or gave a dose a wrong CMT or II",
        "check its assignments to data items",
    ),
}


def subject_name(evaluator: Evaluator, subject: int) -> str:
    return f"{evaluator.dataset.ids[subject]:.15g}"


def is_fatal(evaluator: Evaluator) -> bool:
    """Whether the last pass met a failure that other parameters are not allowed to cure, such as EXIT 2."""
    return any(evaluator.program.failures[status - 1].fatal for status in evaluator.statuses if status > 0)


def failure(evaluator: Evaluator, values: Values, etas: Floats | None = None) -> RunError:
    """The error for the first subject that failed in the last pass."""
    failed = np.flatnonzero(evaluator.statuses)
    subject = int(failed[0])
    status, record = int(evaluator.statuses[subject]), int(evaluator.failed_records[subject])
    if status > 0:
        reason = evaluator.program.failures[status - 1].reason
    else:
        reason = Diagnostic(_EXPLANATIONS[Fault(status)][0], hint=_EXPLANATIONS[Fault(status)][1])
        if status != Fault.VARIANCE and (found := _first_bad_statement(evaluator, subject, values, etas)):
            reason, record = replace(found[0], hint=_START), found[1]
    dataset, place = evaluator.dataset, f"for ID {subject_name(evaluator, subject)}"
    if record >= 0:
        place += f" at TIME {dataset.columns['TIME'][record]:g}" if "TIME" in dataset.columns else ""
        place += f" (line {dataset.lines[record]} of {dataset.file})"
    others = f", and {len(failed) - 1} more subjects fail" if len(failed) > 1 else ""
    return RunError(replace(reason, message=f"{reason.message} {place}{others}"))


def _first_bad_statement(
    evaluator: Evaluator, subject: int, values: Values, etas: Floats | None
) -> tuple[Diagnostic, int] | None:
    checked = Evaluator(evaluator.model, evaluator.dataset, replace(evaluator.request, checked=True))
    for place in evaluator.layout.columns:
        checked.set_column(evaluator.rows[:, evaluator.layout.columns.index(place)], place.name, *place.subscripts)
    at_zero = np.zeros((evaluator.dataset.subject_count, len(evaluator.active)))
    checked.predict(checked.parameters(values), at_zero if etas is None else etas)
    status = int(checked.statuses[subject])
    return (checked.program.failures[status - 1].reason, int(checked.failed_records[subject])) if status > 0 else None
