"""Divides the difference between two accounts among the mechanisms that were seen to act."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from gpuprof.analysis.performance.account import Account, busy_ns, time_of
from gpuprof.analysis.performance.facts import first_known
from gpuprof.analysis.performance.mechanisms.mechanism import Claim
from gpuprof.analysis.performance.terms import RESOURCE_TERMS, SM_TERMS, STRETCH_TERMS, WAIT_TERMS, Term
from gpuprof.analysis.performance.thresholds import QUEUEING

Falls = dict[Term, float]  # the logarithm of the factor by which each term shrank
Parts = dict[Claim, float]  # of one term's fall

# Exact Shapley values need every subset of the claims, so the smallest beyond this many are left out.
_MOST_CLAIMS = 7
# Warps that wait less also meet at barriers and leave the SM at other times. So a change in these that
# no mechanism claims is counted as part of the change in the waits.
_SHAPED_BY_WAITS = (Term.BARRIERS, Term.FEW_WARPS)
_MEMORY_WAITS = (Term.MEMORY_WAIT, Term.EXCESS_WAIT)
_VANISHING = 1e4  # times smaller than the whole: such a term is as good as gone


class Division(NamedTuple):
    """Parts of a log speedup."""

    counted: dict[Claim, float]
    unhidden: dict[Claim, float]  # if none of the work that a claim saved had been hidden behind other work
    stalled: float  # waiting for memory that no claim accounts for


def apportion(before: Account, after: Account, claims: Sequence[Claim], fewer_loads: float) -> Division:
    """`fewer_loads` is the fall in the wait for memory that the loads' number and latency account for."""
    shorter = min(time_of(before), time_of(after))
    before, after = _floored(before, shorter), _floored(after, shorter)
    falls = _falls(before, after, claims, fewer_loads)
    acting = [claim for claim in claims if falls[claim]]
    if len(acting) > _MOST_CLAIMS:
        acting.sort(key=lambda claim: -_weight(before, after, falls[claim]))
        return apportion(
            before, after, [claim for claim in claims if claim in acting[:_MOST_CLAIMS]], fewer_loads
        )
    stalls = {term: falls[None].pop(term) for term in _MEMORY_WAITS if term in falls[None]}
    gains = _shapley(before, [*(falls[claim] for claim in (*acting, None)), stalls])
    saved = {claim: _saved_ns(before, after, falls[claim], claim.sign) for claim in acting}
    unhidden = {
        claim: max(
            math.log1p(ns / shorter), _if_alone(falls[claim], claim.sign, before if claim.sign > 0 else after)
        )
        for claim, ns in saved.items()
    }
    return Division(dict(zip(acting, gains, strict=False)), unhidden, gains[-1])


def _falls(
    before: Account, after: Account, claims: Sequence[Claim], fewer_loads: float
) -> dict[Claim | None, Falls]:
    """What each claim did to each term, and under None what no claim did."""
    falls: dict[Claim | None, Falls] = {claim: {} for claim in (*claims, None)}
    carried = thinned = 0.0
    for term in sorted(before, key=lambda term: term not in _SHAPED_BY_WAITS):
        fall = math.log(before[term] / after[term])
        most = None
        if term == Term.MEMORY_WAIT:
            # A cause that leaves fewer warps at work also leaves each a shorter queue.
            most = fewer_loads + (thinned if thinned * fall > 0 else 0)
        if term in (*WAIT_TERMS, Term.EXCESS_WAIT):
            fall += carried
        parts = _divide(term, fall, claims, before, most)
        for claim, part in parts.items():
            if part:
                falls[claim][term] = part
        if term in _SHAPED_BY_WAITS:
            carried += fall - sum(parts.values())
            thinned -= sum(part for claim, part in parts.items() if term in claim.owns)
        elif rest := fall - sum(parts.values()):
            falls[None][term] = rest
    return falls


def _floored(account: Account, time_ns: float) -> Account:
    """A term too small to matter is raised until it has a logarithm."""
    return {
        term: size if term in STRETCH_TERMS else max(size, time_ns / _VANISHING)
        for term, size in account.items()
    }


def _saved_ns(before: Account, after: Account, falls: Falls, sign: int) -> float:
    """The most busy time that a claim took off any one resource."""
    smaller = {term: min(before[term], after[term]) for term in falls if term in RESOURCE_TERMS}
    return max([0, *(size * math.expm1(sign * falls[term]) for term, size in smaller.items())])


def _if_alone(falls: Falls, sign: int, slower: Account) -> float:
    """A claim's gain if only one thing set the time: the warps at work, or a unit with a queue."""
    busiest = max(RESOURCE_TERMS.keys() & slower.keys(), key=lambda term: busy_ns(slower, term), default=None)
    has_a_queue = busiest and busy_ns(slower, busiest) > QUEUEING * time_of(slower)
    more_warps = falls.get(Term.FEW_WARPS, 0) + falls.get(Term.IDLE_SMS, 0)
    return max(sign * more_warps, sign * falls.get(busiest, 0) if busiest and has_a_queue else 0)


def _stands_for(term: Term, account: Account) -> set[Term]:
    """A sparse profile lumps terms together. A claim on any of them is a claim on the lump."""
    if term == Term.SM:
        return {name for name in SM_TERMS if name not in account} | {term}
    return {*WAIT_TERMS} if term == Term.UNSEEN else {term}


def _divide(
    term: Term, fall: float, claims: Sequence[Claim], account: Account, fewer_loads: float | None
) -> Parts:
    """Measured cuts come first, as far as the term did fall. Its owners take the rest, if it has any."""
    names = _stands_for(term, account)
    owners = [claim for claim in claims if not names.isdisjoint(claim.owns)]
    claims = [claim for claim in claims if not any(owner.brings(claim) for owner in owners)]
    parts = {
        claim: claim.sign * math.log(min(max(claim.cuts[name] for name in cut), _VANISHING))
        for claim in claims
        if (cut := names & claim.cuts.keys())
    }
    if fewer_loads is not None and not math.isnan(fewer_loads):
        parts = _within_fewer_loads(parts, fewer_loads)
    if term in WAIT_TERMS and term != Term.UNSEEN:
        parts = _with_crowding(parts, fall, claims)
    parts = _within_the_fall(parts, fall)

    rest = fall - sum(parts.values())
    owners = [claim for claim in owners if claim in claims]
    owners = [claim for claim in owners if claim.sign * rest > 0] or owners
    if fewer_loads is not None and not any(owner.mechanism.hides_latency for owner in owners):
        way = math.copysign(1, rest)
        rest = way * min(abs(rest), max(way * (first_known(fewer_loads, 0) - sum(parts.values())), 0))
    return parts | {owner: parts.get(owner, 0) + rest / len(owners) for owner in owners}


def _within_fewer_loads(parts: Parts, fewer_loads: float) -> Parts:
    """Causes that hide no latency can shorten the wait for memory only by leaving fewer or nearer loads."""
    for way in (1, -1):
        bound = [
            c
            for c in parts
            if c.sign == way and not (c.mechanism.hides_latency or c.mechanism.is_circumstance)
        ]
        claimed, most = way * sum(parts[claim] for claim in bound), max(way * fewer_loads, 0)
        if claimed > most:
            parts = parts | {claim: parts[claim] * most / claimed for claim in bound}
    return parts


def _with_crowding(parts: Parts, fall: float, claims: Sequence[Claim]) -> Parts:
    """More warps queue behind each other. So where a wait fell by less than was cut from it, whatever
    added the warps is charged with the difference, up to all that it gained."""
    for claim in claims:
        if claim not in parts and (more_warps := claim.cuts.get(Term.FEW_WARPS)):
            shortfall = max(claim.sign * (sum(parts.values()) - fall), 0)
            parts = parts | {claim: -claim.sign * min(shortfall, math.log(more_warps))}
    return parts


def _within_the_fall(parts: Parts, fall: float) -> Parts:
    """A cut is only a bound, but a circumstance scales a term exactly, whatever else happened to it."""
    excess = sum(parts.values()) - fall
    overstated = {
        c: part for c, part in parts.items() if part * excess > 0 and not c.mechanism.is_circumstance
    }
    if not overstated:
        return parts
    kept = max(1 - excess / sum(overstated.values()), 0)
    return parts | {claim: part * kept for claim, part in overstated.items()}


def _shrunk(account: Account, falls: Falls, direction: int = 1) -> Account:
    return {**account, **{term: account[term] * math.exp(-direction * fall) for term, fall in falls.items()}}


def _weight(before: Account, after: Account, falls: Falls) -> float:
    """How much a change matters when it is made first, and when it is made last."""
    first = time_of(_shrunk(before, falls)) / time_of(before)
    last = time_of(_shrunk(after, falls, direction=-1)) / time_of(after)
    return abs(math.log(first)) + abs(math.log(last))


def _shapley(account: Account, players: Sequence[Falls]) -> list[float]:
    """Each player's gain in log time, averaged over every order in which the changes could be made."""
    accounts = [account]  # one for each subset of the players, whose members are the bits of its index
    for falls in players:
        accounts += [_shrunk(earlier, falls) for earlier in accounts]
    times = [math.log(time_of(subset)) for subset in accounts]
    count = len(players)
    return [
        sum(
            (time - times[subset | 1 << player]) / (count * math.comb(count - 1, subset.bit_count()))
            for subset, time in enumerate(times)
            if not subset >> player & 1
        )
        for player in range(count)
    ]
