"""The performance model: where a kernel's time goes, and what it would be with less of something.

An account maps terms to sizes. A resource's term is the time that it needs for its work. A wait's term
is the time that warps would spend on it if nothing queued. Three factors stretch those times.
"""

from collections.abc import Mapping

from gpuprof.analysis.performance.facts import Facts, first_known, ratio
from gpuprof.analysis.performance.terms import MEMORY_TERMS, RESOURCE_TERMS, SM_TERMS, WAIT_TERMS, Term

Account = Mapping[Term, float]
Cuts = dict[Term, float]  # how many times smaller each term becomes

# The warp states that make up each wait. The states left out are queues for a busy resource.
_WAIT_STATES = {
    Term.MEMORY_WAIT: ("long_scoreboard",),
    Term.SHARED_WAIT: ("short_scoreboard",),
    Term.ARITHMETIC_WAIT: ("wait", "gmma"),
    Term.EXECUTION: ("selected", "dispatch_stall", "no_instruction", "branch_resolving", "imc_miss"),
}

# No unit sustains its nominal peak: DRAM refreshes, and pipes fill and drain.
_ATTAINABLE = 0.92
# Throughput and latency overlap, but not perfectly. With this norm a kernel that just has enough warps to
# cover its latency reaches 79% of the roof, about what a closed queue of a scheduler's 8 to 16 warps does.
_OVERLAP = 3
# Bursts can make a resource hold warps up for this much longer than its mean load suggests.
_MOST_BURSTINESS = 1.25
# The share of the time that is kept for waiting, however busy a resource reads: what the stalls show, within
# these bounds. Some is always left, if only for the first load and the last store.
_LEAST_WAITING, _MOST_WAITING_KEPT = 0.01, 0.5
_LATENCY_MARGIN = 1.5  # a warp waits for the slowest of its sectors


def time_of(account: Account) -> float:
    """The busiest resource's time and the warps' waiting time, overlapped."""
    idle = account[Term.IDLE_SMS]
    busiest = account[Term.LAUNCH]
    waiting = 0.0
    for term, size in account.items():
        if term in RESOURCE_TERMS:
            busiest = max(busiest, busy_ns(account, term))
        elif term in WAIT_TERMS or term == Term.EXCESS_WAIT:
            waiting += size
    waiting *= account[Term.BARRIERS] * account[Term.FEW_WARPS] * idle
    return float((busiest**_OVERLAP + waiting**_OVERLAP) ** (1 / _OVERLAP))


def busy_ns(account: Account, resource: Term) -> float:
    """An SM's unit works only while that SM has warps."""
    return account[resource] * (account[Term.IDLE_SMS] if resource in SM_TERMS else 1)


def speedup_from(account: Account, cuts: Cuts) -> float:
    # Where the waits were not told apart, take them to be equal.
    cuts = {Term.UNSEEN: len(_WAIT_STATES) / sum(1 / cuts.get(wait, 1) for wait in _WAIT_STATES)} | cuts
    return time_of(account) / time_of({term: size / cuts.get(term, 1) for term, size in account.items()})


def account_of(facts: Facts, shares: Mapping[Term, float], by_stall: bool = True) -> Account:
    """The account whose time is the measured one. `shares` is each resource's share of its peak."""
    time, idle = facts.time_ns, 1 / first_known(facts.active_share, 1)
    occupancy = facts.mean("achieved_occupancy") / 100
    few_warps = 1 / occupancy if occupancy > 0 else 1
    waits, barriers = {Term.UNSEEN: 1.0}, 1.0
    if by_stall and has_stalls(facts):
        waits, barriers = _wait_shares(facts), 1 / max(1 - facts.barrier_share, _LEAST_WAITING)

    busy = {term: share / _ATTAINABLE for term, share in shares.items()}
    busy[Term.LAUNCH] = facts.architecture.launch_ns * facts.launches / time
    # Waiting is what the busiest resource leaves of the time. But a stall can be no longer than it would be
    # without queues, and where that leaves time over, the resource was a little more in the way.
    unqueued = _unqueued_share(facts, waits) * barriers
    top = max(busy, key=busy.__getitem__)
    busy[top] = max(busy[top], min(_remainder(unqueued), _MOST_BURSTINESS * busy[top]))
    most = _remainder(min(max(unqueued, _LEAST_WAITING), _MOST_WAITING_KEPT))
    busy = {term: min(share, most) for term, share in busy.items()}
    waiting = time * _remainder(busy[top]) / (barriers * few_warps * idle * sum(waits.values()))
    if Term.MEMORY_WAIT in waits:
        excess = waits[Term.MEMORY_WAIT] * _excess_share(facts, shares)
        waits |= {Term.MEMORY_WAIT: waits[Term.MEMORY_WAIT] - excess, Term.EXCESS_WAIT: excess}

    return (
        {term: time * share / (idle if term in SM_TERMS else 1) for term, share in busy.items()}
        | {term: waiting * share for term, share in waits.items()}
        | {Term.BARRIERS: barriers, Term.FEW_WARPS: few_warps, Term.IDLE_SMS: idle}
    )


def _excess_share(facts: Facts, shares: Mapping[Term, float]) -> float:
    """Of the wait for memory. At most, each load is waited for alone, behind the busiest unit's queue."""
    if facts.optional("bulk_load_bytes") or facts.optional("async_copies"):
        return 0  # a wait for an asynchronous copy is no wait for a load
    load = max(shares.get(term, 0) for term in (*MEMORY_TERMS, Term.ATOMIC)) / _ATTAINABLE
    latency = min(facts.mean_latency, facts.architecture.memory_latency_cycles)
    most = _LATENCY_MARGIN * facts.awaited_loads * latency / max(1 - load, _LEAST_WAITING)
    return max(1 - first_known(ratio(most, facts.stall_cycles("long_scoreboard")), 1), 0)


def _remainder(share: float) -> float:
    """The share of the time that, overlapped with this one, makes up the whole."""
    return float(max(1 - share**_OVERLAP, 0) ** (1 / _OVERLAP))


def has_stalls(facts: Facts) -> bool:
    main_states = sum(facts.stall_share(states[0]) for states in _WAIT_STATES.values())
    return main_states > 0 and facts.barrier_share >= 0


def _wait_shares(facts: Facts) -> dict[Term, float]:
    """Each wait's share of warp cycles. Not every GPU has every state."""
    return {
        wait: sum(first_known(facts.stall_share(state), 0) for state in states)
        for wait, states in _WAIT_STATES.items()
    }


def _unqueued_share(facts: Facts, waits: Mapping[Term, float]) -> float:
    """The share of warp cycles that would still be waits if no resource had a queue."""
    if Term.MEMORY_WAIT not in waits or facts.optional("bulk_load_bytes"):
        return sum(waits.values())
    latency = ratio(
        facts.awaited_loads * facts.architecture.memory_latency_cycles, facts.stall_cycles("long_scoreboard")
    )
    return sum(waits.values()) - waits[Term.MEMORY_WAIT] * (1 - latency if latency < 1 else 0)
