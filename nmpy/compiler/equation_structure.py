"""What the solver can gain from the form of the differential equations."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

from nmpy.compiler.derivatives import differentiate
from nmpy.compiler.effects import Block, Read, flattened, roots
from nmpy.compiler.functions import magnitude, smaller
from nmpy.compiler.graph import (
    COMPARISONS,
    ZERO,
    Node,
    Substitution,
    apply,
    built_from,
    constant,
    in_order,
    select,
    total,
)
from nmpy.compiler.places import NEAR_TIME, SAME_TIME

PIECEWISE = (*COMPARISONS, "trunc", "fmod", "fabs")
NEVER = constant(math.inf)
NUDGE = 1e-11  # of the time, to be safely past a break that was rounded


@dataclass(frozen=True)
class EquationStructure:
    next_break: Node = NEVER  # the first time after the clock at which a function of T jumps or bends
    next_landmark: Node = NEVER  # and the first at which a smooth one may have a narrow peak
    reads_time: bool = False
    gaps: tuple[Node, ...] = ()  # they change sign at the other jumps and bends, which the solver has to find
    feeders: tuple[int, ...] = ()  # compartments, from 0, that only drain linearly into others, such as a depot


def equation_structure(
    change: Sequence[Node], block: Block, amounts: Sequence[Node], time: Node, clock: Node
) -> EquationStructure:
    """Up to the next break, each piecewise function of T is its piece just after the clock. Others build on that."""
    hidden = [effect.value for effect in flattened(block) if isinstance(effect, Read)]  # arrays, and what loops leave
    nodes, irregular = in_order(change), {*amounts, *hidden}
    steady = built_from(change, lambda leaf: leaf is not time and leaf not in irregular)
    pieces, just_after = Substitution({}), Substitution({time: clock + NUDGE * (magnitude(clock) + 1)})
    breaks, gaps = [], []
    for node in (node for node in nodes if node not in steady and node.operation in (*PIECEWISE, "detach")):
        is_regular = node.operation != "detach" and not _uses(node.arguments, irregular)
        if is_regular and (found := _piece(node.operation, list(map(pieces, node.arguments)), time, just_after)):
            pieces.add(node, found[0])
            breaks.append(found[1])
            continue
        irregular.add(node)
        if node.operation not in ("detach", "equal"):
            gaps.append(_gap(node.operation, node.arguments[0], node.arguments[-1]))
    soon = clock + NEAR_TIME * (magnitude(clock) + 1)
    smooth = built_from(change, lambda leaf: leaf not in irregular) - steady
    candidates = (node for node in nodes if node in smooth and node.operation in ("add", "subtract", "sin", "cos"))
    landmarks = (_landmark(pieces(node), time, soon) for node in candidates if not _uses([node], irregular))
    return EquationStructure(
        _first_after(breaks, clock + SAME_TIME * magnitude(clock)),
        _first_after(filter(None, landmarks), soon),
        _uses([*change, *roots(block)] if hidden else change, [time]),
        tuple(dict.fromkeys(gaps)),
        () if hidden else _feeders(change, amounts),
    )


def _first_after(times: Iterable[Node], limit: Node) -> Node:
    later = [select(time > limit, time, NEVER) for time in dict.fromkeys(times)]
    return reduce(smaller, later) if later else NEVER


def _landmark(node: Node, time: Node, soon: Node) -> Node | None:
    """A pulse such as EXP(-((T - PEAK)/WIDTH)**2) peaks where a line in T is 0, and a periodic one at a multiple
    of pi/2. A step that ends there cannot miss it.
    """
    now = Substitution({time: soon})
    if node.operation in ("sin", "cos"):
        found = _piece("trunc", [node.arguments[0] / (math.pi / 2)], time, now)
    else:
        found = _piece("fabs", [node], time, now)
    return found[1] if found else None


def size_of_terms(gap: Node) -> Node:
    """What the rounding of a sum is relative to."""
    sizes: dict[Node, Node] = {}
    for node in in_order([gap]):
        is_sum = node.operation in ("add", "subtract")
        sizes[node] = total(sizes[term] for term in node.arguments) if is_sum else magnitude(node)
    return sizes[gap]


def _gap(operation: str, first: Node, last: Node) -> Node:
    """Whether it is above 0 tells the two pieces apart, also where it is exactly 0."""
    if operation in ("trunc", "fmod"):
        return apply("sin", math.pi * (first if operation == "trunc" else first / last))
    return -first if operation == "fabs" else last - first if operation == "less" else first - last


def _piece(operation: str, arguments: list[Node], time: Node, now: Substitution) -> tuple[Node, Node] | None:
    """The present piece of a function whose argument is linear in the time, and the time at which it ends."""
    first, last = arguments[0], arguments[-1]
    line = first - last if operation in COMPARISONS else first / last if operation == "fmod" else first
    slope, level = differentiate(line, time), ZERO
    if _uses([slope], [time]):
        return None
    if operation in COMPARISONS:
        piece = now(apply(operation, first, last))
    elif operation == "fabs":
        piece = select(now(line) < 0, -line, line)
    else:
        whole, ahead = apply("trunc", now(line)), select(slope < 0, -1, 1)
        piece = first - last * whole if operation == "fmod" else whole
        level = select((whole - now(line)) * ahead > 0, whole, whole + ahead)
    return piece, (level - Substitution({time: ZERO})(line)) / slope


def _uses(roots: Sequence[Node], leaves: Collection[Node]) -> bool:
    return any(node in leaves for node in in_order(roots))


def _feeders(change: Sequence[Node], amounts: Sequence[Node]) -> tuple[int, ...]:
    """Those that enter every equation linearly, and that nothing but other feeders fills."""
    sources = [
        {i for i, amount in enumerate(amounts) if amount in used} for used in (set(in_order([c])) for c in change)
    ]
    feeders: list[int] = []
    for _ in amounts:
        for i, amount in enumerate(amounts):
            if i not in feeders and sources[i] <= {i, *feeders}:
                slopes = [differentiate(rate, amount) for rate, used in zip(change, sources, strict=True) if i in used]
                if len(slopes) > (i in sources[i]) and not _uses(slopes, amounts):
                    feeders.append(i)
    return tuple(feeders)
