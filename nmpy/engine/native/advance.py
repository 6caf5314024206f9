"""Moves the amounts through time, while no dose enters."""

from nmpy.compiler.places import NEAR_TIME, SAME_TIME
from nmpy.engine.native.calls import call, one, scaled_product
from nmpy.engine.native.integration import integrate
from nmpy.engine.native.language import native
from nmpy.engine.native.linear import forget_powers, linear_step
from nmpy.engine.native.vectors import add_scaled, copy, fill
from nmpy.engine.structures import INFUSION_FIELDS, Doubles, Fault, Route, Solver


@native
def refresh_interval(s: Solver) -> int:
    if not s.interval_is_stale:
        return 0
    s.interval_is_stale = 0
    forget_powers(s)
    return call(s, s.interval, s.amounts, s.amounts)


@native
def has_closed_form(s: Solver) -> bool:
    return s.route == Route.CLOSED_FORM.value and s.degenerate[0] == 0


@native
def _evolve(s: Solver) -> int:
    if has_closed_form(s):
        call(s, s.decay, s.amounts, s.amounts)
        return call(s, s.infuse, s.amounts, s.amounts) if s.infusion_count else 0
    return integrate(s) if s.route == Route.ODE.value else linear_step(s)


@native
def _add_total(s: Solver, target: Doubles, factor: float, jets: Doubles) -> None:
    for i in range(s.compartments):
        add_scaled(target, factor, jets + i * s.width, s.width)


@native
def _step_to(s: Solver, time: Doubles) -> int:
    moves = False
    for lane in range(s.time_width):
        s.step[lane] = time[lane] - s.clock[lane]
        moves |= s.step[lane] != 0
    if not moves:
        return 0
    s.step[0] = max(s.step[0], 0.0)
    status = refresh_interval(s)
    if status:
        return status
    # The output compartment collects F0 times what the others lose.
    collecting, output, lost = s.switches[s.compartments] != 0, s.compartments * s.width, s.balance
    if collecting:
        fill(lost, 0.0, s.width)
        _add_total(s, lost, 1.0, s.rates)
        scaled_product(s, lost, 1.0, lost, s.step, one(s))
        _add_total(s, lost, 1.0, s.amounts)
    status = _evolve(s)
    if collecting:
        _add_total(s, lost, -1.0, s.amounts)
        scaled_product(s, lost, 1.0, lost, s.fractions + output, one(s))
        add_scaled(s.amounts + output, 1.0, lost, s.width)
    copy(s.clock, time, s.time_width)
    return status


@native
def _step_through_breaks(s: Solver, time: Doubles) -> int:
    """Stops wherever a test of T in $DES changes, and at landmarks. As in NONMEM, such a time has no derivatives."""
    if not (s.find_break and time[0] > s.clock[0]):
        return _step_to(s, time)
    for count in range(s.most_steps):
        status = refresh_interval(s)
        status = status if status else call(s, s.find_break, s.amounts, s.amounts)
        if status:
            return status
        is_break = s.next_break[0] < time[0] - SAME_TIME * abs(time[0])
        stop = s.next_break[0] if is_break else time[0]
        is_landmark = s.next_landmark[0] < stop - NEAR_TIME * (abs(stop) + 1)
        if not (is_break or is_landmark):
            return _step_to(s, time)
        s.break_time[0] = s.next_landmark[0] if is_landmark else stop
        status = _step_to(s, s.break_time)
        if status:
            return status
        s.quiet_time, s.longest_integration = s.quiet_time * is_landmark, max(s.longest_integration, count)
    return Fault.INTEGRATION.value


@native
def set_switch(s: Solver, compartment: int, on: float) -> None:
    if s.switches[compartment] != on:
        s.switches[compartment] = on
        forget_powers(s)


@native
def infusion_at(s: Solver, number: int) -> Doubles:
    return s.infusions + number * (2 * s.width + INFUSION_FIELDS)


@native
def total_rates(s: Solver) -> None:
    width = s.width
    fill(s.rates, 0.0, s.compartments * width)
    for number in range(s.infusion_count):
        infusion = infusion_at(s, number)
        add_scaled(s.rates + int(infusion[2 * width]) * width, 1.0, infusion + width, width)


@native
def end_infusion(s: Solver, number: int) -> None:
    s.infusion_count -= 1
    copy(infusion_at(s, number), infusion_at(s, s.infusion_count), 2 * s.width + INFUSION_FIELDS)
    total_rates(s)


@native
def flow_until(s: Solver, time: Doubles) -> int:
    """Advances to a time, and ends the infusions that run out on the way."""
    while s.infusion_count:
        first = 0
        for number in range(1, s.infusion_count):
            if infusion_at(s, number)[0] < infusion_at(s, first)[0]:
                first = number
        if not infusion_at(s, first)[0] <= time[0]:
            break
        status = _step_through_breaks(s, infusion_at(s, first))
        if status:
            return status
        end_infusion(s, first)
    return _step_through_breaks(s, time)
