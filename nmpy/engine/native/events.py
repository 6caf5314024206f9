"""Takes one subject through its records, as PRED or PREDPP would."""

from nmpy.compiler.places import ADDL, AMT, CMT, EVID, II, SS, TIME
from nmpy.engine.native.advance import flow_until, set_switch, total_rates
from nmpy.engine.native.calls import call
from nmpy.engine.native.doses import (
    dose_at,
    dose_row,
    dosed_compartment,
    follow_modelled_rates,
    give_queued_dose,
    merge_doses,
    next_dose,
    schedule_doses,
    switch_off,
)
from nmpy.engine.native.language import native
from nmpy.engine.native.steady_state import UNDOSED, reach_steady_state
from nmpy.engine.native.step_choice import forget_steps
from nmpy.engine.native.vectors import copy, fill
from nmpy.engine.structures import TAPE_LENGTH, Binding, Doubles, Fault, Route, Solver, Trace

TIE = 1e-13  # relative; the time of an additional dose is a sum, and carries its rounding


@native
def _call_pk(s: Solver, address: int) -> int:
    if not address:
        return 0
    status = call(s, address, s.amounts, s.amounts)
    s.interval_is_stale |= s.interval != 0
    if s.infusion_count:
        follow_modelled_rates(s)
    return status


@native
def _mark_model_times(s: Solver) -> None:
    for i in range(s.model_time_count):
        s.times_past[i] = s.model_times[i * s.width] <= max(s.clock[0], 0.0)


@native
def _next_model_time(s: Solver, until: float) -> int:
    first = -1
    for i in range(s.model_time_count):
        time = s.model_times[i * s.width]
        if max(s.clock[0], 0.0) < time <= until and (first < 0 or time < s.model_times[first * s.width]):
            first = i
    return first


@native
def _call_pk_between_records(s: Solver, dose: Doubles, is_dose: bool) -> int:
    """$PK sees a row that is put together from the dose record, the last record and the next one."""
    row = s.row
    for column in range(s.row_size):
        source = s.bindings[column]
        origin = dose if source == Binding.DOSE.value else row + -s.row_size if source == Binding.LAST.value else row
        s.bound_row[column] = origin[column]
    s.row, s.dose_time[0] = s.bound_row, s.stop[0] if is_dose else 0.0
    status = _call_pk(s, s.pk_between_records)
    s.row, s.dose_time[0], s.model_time_now[0] = row, 0.0, 0.0
    return status


@native
def _advance_to_record(s: Solver) -> int:
    """Calls $PK and advances, through the queued doses and model times that come first."""
    time, status, called = s.row[TIME], 0, False
    until = time + TIE * abs(time)
    while not status:
        dose = next_dose(s, until)
        model_time = _next_model_time(s, dose_at(s, dose)[0] if dose >= 0 else time)
        _mark_model_times(s)
        if not called and (not s.pk_between_records or max(dose, model_time) < 0):
            status, called = _call_pk(s, s.pk_functions[s.record]), True
        elif max(dose, model_time) < 0:
            s.record_time[0] = time
            return flow_until(s, s.record_time)
        elif model_time >= 0 or not merge_doses(s, dose, until):
            copy(s.stop, s.model_times + model_time * s.width if model_time >= 0 else dose_at(s, dose), s.width)
            s.stop[0] = min(s.stop[0], time)
            if s.pk_between_records:
                s.model_time_now[0], called = model_time + 1, False
                origin = s.row if model_time >= 0 else dose_row(s, dose_at(s, dose))
                status = _call_pk_between_records(s, origin, model_time < 0)
            status = status if status else flow_until(s, s.stop)
            if model_time < 0 and not status:
                status = give_queued_dose(s, dose)
    return status


@native
def _reset(s: Solver) -> int:
    size = (s.compartments + 1) * s.width
    fill(s.amounts, 0.0, size)
    fill(s.clock, 0.0, s.width)
    fill(s.times_past, 0.0, s.model_time_count)
    copy(s.switches, s.initial_switches, s.compartments + 1)
    s.clock[0], s.dose_count, s.infusion_count, s.interval_is_stale = s.row[TIME], 0, 0, 1
    forget_steps(s)
    total_rates(s)
    status = _call_pk(s, s.pk_functions[s.record])
    if status:
        return status
    copy(s.amounts, s.initial_amounts, size)
    for i in range(s.compartments):
        s.switches[i] = 1.0 if s.amounts[i * s.width] else s.switches[i]
    return reach_steady_state(s, UNDOSED, s.row[TIME]) if s.initial_steady_state[0] else 0


@native
def _is_valid(s: Solver, row: Doubles, fresh: bool) -> bool:
    """The data were checked when they were read, but a simulation may have changed them since."""
    dose = row[EVID] == 1 or row[EVID] == 4
    if dose and not (0 <= row[CMT] <= s.compartments and (row[II] > 0 or not (row[ADDL] or (row[SS] and row[AMT])))):
        return False
    return fresh or row[TIME] >= s.clock[0]


@native
def _apply_record(s: Solver, fresh: bool) -> int:
    row = s.row
    if not _is_valid(s, row, fresh):
        return Fault.EVENT.value
    s.interval_is_stale |= not s.interval_follows_pk
    is_dose = row[EVID] == 1 or row[EVID] == 4
    if fresh:
        status = _reset(s)
    elif is_dose and row[SS] == 1 and not s.pk_between_records:
        status = _call_pk(s, s.pk_functions[s.record])
    else:
        status = _advance_to_record(s)
    if is_dose and not status:
        compartment = dosed_compartment(s, row)
        if row[SS]:
            status = reach_steady_state(s, compartment, row[TIME])
        if row[AMT] > 0 and not status:
            status = schedule_doses(s, compartment)
    elif row[EVID] == 2 and row[CMT] > 0:
        set_switch(s, min(int(row[CMT]) - 1, s.compartments), 1.0)
    if row[EVID]:
        s.quiet_time = 0.0
    if s.equilibrate and not status:
        s.step_fraction[0] = 0.0
        status = call(s, s.equilibrate, s.amounts, s.amounts)
    return status


@native
def begin_subject(s: Solver, subject: int, etas: Doubles) -> int:
    copy(s.carried, s.leftovers, s.carried_count)
    copy(s.etas, etas, s.eta_count)
    s.record = s.starts[subject]
    s.row = s.rows + s.record * s.row_size
    return call(s, s.start, s.amounts, s.amounts)


@native
def observe(s: Solver, record: int, results: Doubles) -> int:
    s.record, s.row = record, s.rows + record * s.row_size
    return call(s, s.observation_functions[record], s.amounts, results)


@native
def predict(s: Solver, subject: int, etas: Doubles, results: Doubles) -> int:
    """Fills in the results of each of the subject's records."""
    status = begin_subject(s, subject, etas)
    if status:
        return status
    first, size = s.starts[subject], (s.compartments + 1) * s.width
    s.tape_position, s.tolerance, s.absolute_tolerance = 1, s.relative_tolerance, s.given_absolute_tolerance
    if s.trace == Trace.RECORD.value:
        s.tape[0] = 0.0
    for record in range(first, s.starts[subject + 1]):
        s.record, s.row = record, s.rows + record * s.row_size
        recorded = s.recorded_amounts + (record - first) * size
        if s.route != Route.NONE.value and s.trace == Trace.SAME_AMOUNTS.value:
            status = call(s, s.pk_functions[record], s.amounts, s.amounts)
            copy(s.amounts, recorded, size if s.observation_functions[record] else 0)
        elif s.route != Route.NONE.value:
            status = _apply_record(s, record == first or s.row[EVID] >= 3)
            if s.trace == Trace.RECORD.value and s.observation_functions[record]:
                copy(recorded, s.amounts, size)
        status = status if status else observe(s, record, results + (record - first) * s.result_size)
        if status:
            return status
        if s.route != Route.NONE.value and s.row[CMT] < 0:
            switch_off(s, min(int(-s.row[CMT]) - 1, s.compartments))
    if s.trace == Trace.RECORD.value:
        s.tape[0] = s.tape_position if s.tape_position < TAPE_LENGTH else 0
    return 0
