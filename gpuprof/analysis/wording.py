"""Causes as the subjects of sentences."""

from gpuprof import units
from gpuprof.analysis.performance.mechanisms import MECHANISM_OF
from gpuprof.analysis.timing.ablation import Interaction, pays
from gpuprof.causes import label
from gpuprof.model.suite import InferredReason


def inferred_change(cause: str, factor: float) -> str:
    """What must have happened for this cause to have this factor."""
    mechanism = MECHANISM_OF[cause]
    return mechanism.as_loss if factor < 1 else mechanism.as_gain


def optimization(name: str, is_switch: bool = False) -> str:
    """What a suite's author did, whether it gained or lost. A name may join several with "+".

    A switch of `ablate` stays as it was typed, here and below.
    """
    if is_switch:
        return name
    return " with ".join(
        (part in MECHANISM_OF and MECHANISM_OF[part].as_optimization) or label(part)
        for part in name.split("+")
    )


def short_name(name: str, is_switch: bool) -> str:
    return name if is_switch else label(name)


def interaction(found: Interaction, is_switch: bool = False) -> str:
    other = optimization(found.other, is_switch)
    if not found.matters:
        relation = f"does not depend measurably on {other}"
    elif pays(found.together) != pays(found.without):
        relation = f"pays only {'with' if pays(found.together) else 'without'} {other}"
    elif pays(found.together):
        relation = f"pays {'more' if found.strength.value > 1 else 'less'} with {other}"
    else:
        relation = f"costs {'less' if found.strength.value > 1 else 'more'} with {other}"
    gains = f"{units.factor(found.together.value)} with it, {units.factor(found.without.value)} without"
    return sentence(f"{optimization(found.optimization, is_switch)} {relation}: {gains}", is_switch)


def reason(found: InferredReason) -> str:
    bound = f"; the step is now bound by the {found.now_bound_by}" if found.now_bound_by else ""
    if not found.cause:
        return f"The traces do not show why{bound}."
    return f"From {label(found.cause)} ({found.confidence} confidence){bound}."


def sentence(text: str, starts_with_switch: bool = False) -> str:
    return f"{text}." if starts_with_switch else f"{text[:1].upper()}{text[1:]}."
