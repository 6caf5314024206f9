"""The memory that compiled functions share with the engine.

A jet is a value followed by its derivatives in the etas: the gradient, then the lower triangle of the Hessian by
rows, then padding. The engine only adds and scales jets; everything else is done by compiled functions.
"""

from nmpy.compiler.graph import Node, Place, Space, load

# The leading columns of every data row. The engine reads these; the model's own columns follow.
EVENT_COLUMNS = ("DV", "MDV", "L2", "TIME", "EVID", "CMT", "AMT", "RATE", "SS", "II", "ADDL")
DV, MDV, L2, TIME, EVID, CMT, AMT, RATE, SS, II, ADDL = range(len(EVENT_COLUMNS))
PRED_COLUMNS = EVENT_COLUMNS[: L2 + 1]

# Relative to the time: a break this close to a stop differs only by rounding, and a landmark this close adds nothing.
SAME_TIME, NEAR_TIME = 4e-15, 1e-7

# Vectors in the workspace, under the names of the engine's fields.
WRITTEN_JETS = ("fractions", "lags", "durations", "modelled_rates", "initial_amounts", "model_times")
WRITTEN_NUMBERS = (
    "initial_steady_state",
    "degenerate",
    "fastest_rate",
    "next_break",
    "next_landmark",
    "gaps",
    "gap_sizes",
    "mixture_term",
)
GIVEN_JETS = ("clock", "step", "rates", "multiplier")
GIVEN_NUMBERS = (
    "etas",
    "switches",
    "step_fraction",
    "dose_time",
    "times_past",
    "model_time_now",
    "generators",
)
SHARED = WRITTEN_JETS + WRITTEN_NUMBERS + GIVEN_JETS + GIVEN_NUMBERS


def shared(name: str, index: int = 1) -> Place:
    return Place(Space.WORK, name, (index,))


def variable(name: str, *subscripts: int) -> Place:
    return Place(Space.WORK, name, subscripts)


def is_variable(place: Place) -> bool:
    return place.space is Space.WORK and place.name not in SHARED


def column(name: str, *subscripts: int) -> Node:
    return load(Place(Space.ROW, name, subscripts))


def parameter(name: str, *subscripts: int) -> Node:
    return load(Place(Space.PARAMETER, name, subscripts))


def source(index: int) -> Place:
    """One of the jets that a function is called on: an amount, or an operand."""
    return Place(Space.SOURCE, "jets", (index,))


def target(index: int) -> Place:
    return Place(Space.TARGET, "jets", (index,))


def output(name: str, *subscripts: int) -> Place:
    """A result for one record."""
    return Place(Space.TARGET, name, subscripts)


# A record's results. Y, its residual variance, dY/dEPS, SIGMA dY/dEPS and the term of YLO and YUP are jets.
OUTPUT_JETS = ("y", "variance", "slopes", "weighted_slopes", "truncation")
