"""Steady state: the amounts that one dosing cycle leaves unchanged."""

import math

from nmpy.compiler.places import AMT, II, RATE, SS
from nmpy.engine.native.advance import (
    flow_until,
    has_closed_form,
    infusion_at,
    refresh_interval,
    set_switch,
    total_rates,
)
from nmpy.engine.native.calls import call
from nmpy.engine.native.doses import give_dose, plan_infusion, set_step, start_infusion
from nmpy.engine.native.language import native
from nmpy.engine.native.vectors import add_scaled, copy, fill, lu_factor, lu_solve
from nmpy.engine.structures import Doubles, Fault, Route, Solver

UNDOSED = -1  # in place of a compartment
CONSTANT_CYCLE = 24.0  # a constant input has the same steady state for a cycle of any length
WARM_UP_CYCLES, MOST_PLAIN_CYCLES = 3, 200
MOST_ITERATIONS = 60
BEFORE, TROUGH, AFTER, UPDATE = range(4)


@native
def _kept(s: Solver, which: int) -> Doubles:
    return s.cycle_states + which * (s.compartments + 1) * s.width


@native
def _is_periodic(s: Solver, compartment: int) -> bool:
    return compartment != UNDOSED and s.row[AMT] > 0


@native
def _start_cycle(s: Solver, compartment: int) -> int:
    """Sets the clock to 0, with the infusions that are running just before a dose."""
    row = s.row
    fill(s.clock, 0.0, s.width)
    s.infusion_count = 0
    total_rates(s)
    if compartment == UNDOSED or row[RATE] == 0:
        return 0
    status = plan_infusion(s, row, compartment)
    if row[AMT] == 0:
        s.infusion[0] = math.inf
        return status if status else start_infusion(s, compartment, 0.0, False)
    elapsed = row[II]
    while elapsed < s.infusion[0] and not status:
        status = start_infusion(s, compartment, elapsed, row[RATE] == -1)
        elapsed += row[II]
    return status


@native
def _run_cycle(s: Solver, compartment: int) -> int:
    """From just before a dose until `Solver.stop`."""
    status = _start_cycle(s, compartment)
    if not status and _is_periodic(s, compartment):
        status = give_dose(s, s.row, compartment)
    return status if status else flow_until(s, s.stop)


@native
def _factor_cycle(s: Solver, compartment: int) -> int:
    """Factors I - M, where M is the Jacobian of a cycle at the trough, by differences."""
    n, width = s.compartments, s.width
    trough, after, largest = _kept(s, TROUGH), _kept(s, AFTER), 1e-100
    for i in range(n):
        largest = max(largest, abs(after[i * width]))
    for j in range(n):
        delta = 1e-4 * max(abs(trough[j * width]), 1e-3 * largest) if s.route == Route.ODE.value else largest
        copy(s.amounts, trough, n * width)
        s.amounts[j * width] += delta
        status = _run_cycle(s, compartment)
        if status:
            return status
        for i in range(n):
            s.cycle_matrix[i * n + j] = (i == j) - (s.amounts[i * width] - after[i * width]) / delta
    lu_factor(s.cycle_matrix, s.cycle_pivots, n, 1e-9)
    return 0


@native
def _relative_size(s: Solver, change: Doubles, amounts: Doubles) -> float:
    largest, lanes = 0.0, 1 + s.eta_count if s.order else 1
    for first in range(0, s.compartments * s.width, s.width):
        size, worst = s.floors[first // s.width], 0.0
        for i in range(first, first + lanes):
            size, worst = max(size, abs(amounts[i])), max(worst, abs(change[i]))
        largest = max(largest, worst / (size + s.absolute_tolerance / s.relative_tolerance))
    return largest


@native
def _is_repelled(s: Solver) -> bool:
    """Whether Newton's step heads for an unstable root. It then goes against the cycle's own change, and I - M has a
    negative determinant, or a negative pivot where no rows were exchanged.
    """
    n, trough, after, update = s.compartments, _kept(s, TROUGH), _kept(s, AFTER), _kept(s, UPDATE)
    is_negative = grows = is_opposed = False
    for j in range(n):
        i, pivot, is_exchanged = j * s.width, s.cycle_matrix[j * n + j], s.cycle_pivots[j] != j
        is_negative ^= (pivot < 0) != is_exchanged
        grows |= pivot < 0 and not is_exchanged
        is_opposed |= update[i] * (after[i] - trough[i]) < 0 and abs(update[i]) > 1e-3 * abs(trough[i])
    return (is_negative or grows) and is_opposed


@native
def _run_cycles(s: Solver, compartment: int, count: int) -> int:
    for _ in range(count):
        status = _run_cycle(s, compartment)
        if status:
            return status
    return 0


@native
def _search_trough(s: Solver, compartment: int) -> int:
    """Newton's method on cycle(A) - A. The Jacobian is renewed only while progress is slow."""
    size, trough, after, update = s.compartments * s.width, _kept(s, TROUGH), _kept(s, AFTER), _kept(s, UPDATE)
    previous, plain_cycles = 0.0, WARM_UP_CYCLES if s.route == Route.ODE.value else 0
    must_warm_up = True
    for iteration in range(MOST_ITERATIONS):
        status = _run_cycles(s, compartment, plain_cycles * must_warm_up)
        if status:
            return status
        copy(trough, s.amounts, size)
        status = _run_cycle(s, compartment)
        if status:
            return status
        copy(after, s.amounts, size)
        copy(update, after, size)
        add_scaled(update, -1.0, trough, size)
        residual = _relative_size(s, update, after)
        is_slow = residual > 0.1 * previous and residual > s.relative_tolerance and s.route == Route.ODE.value
        status = _factor_cycle(s, compartment) if must_warm_up or is_slow else 0
        if status:
            return status
        lu_solve(s.cycle_matrix, s.cycle_pivots, s.compartments, update, s.width)
        must_warm_up = s.route == Route.ODE.value and _is_repelled(s)
        if must_warm_up:
            copy(s.amounts, after, size)
            plain_cycles = min(2 * plain_cycles, MOST_PLAIN_CYCLES)
            continue
        # An amount that a cycle leaves positive may lose at most nine tenths in one step.
        damping = 1.0
        for i in range(0, size if s.route == Route.ODE.value else 0, s.width):
            if min(trough[i], after[i]) > 1e3 * s.absolute_tolerance and update[i] < -0.9 * trough[i]:
                damping = min(damping, -0.9 * trough[i] / update[i])
        copy(s.amounts, trough, size)
        add_scaled(s.amounts, damping, update, size)
        if iteration >= s.order and residual < s.relative_tolerance and _relative_size(s, update, after) < 1e-4:
            return 0
        previous = residual
    return Fault.STEADY_STATE.value


@native
def _find_trough(s: Solver, compartment: int, interval: float) -> int:
    fill(s.stop, 0.0, s.width)
    s.stop[0] = interval
    status = refresh_interval(s)
    if status:
        return status
    if s.route != Route.ODE.value:
        fill(s.amounts, 0.0, s.compartments * s.width)
    if has_closed_form(s):
        status = _run_cycle(s, compartment)
        set_step(s, interval)
        call(s, s.accumulate, s.amounts, s.amounts)
        return status
    s.tolerance = max(0.01 * s.relative_tolerance, 1e-12)
    status = _search_trough(s, compartment)
    s.tolerance = s.relative_tolerance
    return status


@native
def _reach_record(s: Solver, compartment: int) -> int:
    """From the trough to the record, which comes one lag time before a dose enters."""
    if not _is_periodic(s, compartment):
        s.infusion_count = 0
        return 0
    lag = s.lags + compartment * s.width
    if not lag[0] > 0:
        return _start_cycle(s, compartment)
    add_scaled(s.stop, -1.0, lag, s.width)
    return _run_cycle(s, compartment) if s.stop[0] >= 0 else Fault.LONG_LAG.value


@native
def reach_steady_state(s: Solver, compartment: int, time: float) -> int:
    """Sets or, for SS=2, adds the amounts and running infusions of steady state, without the record's own dose."""
    size, kind = (s.compartments + 1) * s.width, s.row[SS] if compartment != UNDOSED else s.initial_steady_state[0]
    copy(_kept(s, BEFORE), s.amounts, size)
    if kind != 3:
        fill(s.amounts, 0.0, size)
    if kind != 2:
        s.infusion_count = s.dose_count = 0
    if compartment != UNDOSED:
        set_switch(s, compartment, 1.0)
    infusions, earlier, collecting = s.infusions, s.infusion_count, s.switches[s.compartments]
    s.infusions, s.switches[s.compartments] = infusion_at(s, earlier), 0.0
    s.infusion_room -= earlier
    status = _find_trough(s, compartment, s.row[II] if _is_periodic(s, compartment) else CONSTANT_CYCLE)
    if not status:
        status = _reach_record(s, compartment)
    for number in range(s.infusion_count):
        add_scaled(infusion_at(s, number), -1.0, s.clock, s.time_width)
        infusion_at(s, number)[0] += time
    s.infusions, s.switches[s.compartments] = infusions, collecting
    s.infusion_count += earlier
    s.infusion_room += earlier
    total_rates(s)
    fill(s.clock, 0.0, s.width)
    s.clock[0] = time
    if kind == 2:
        add_scaled(s.amounts, 1.0, _kept(s, BEFORE), size)
    return status
