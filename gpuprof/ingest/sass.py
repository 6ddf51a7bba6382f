"""What both of ncu's forms of a kernel's instructions have in common."""

import re

NOT_STALLED = ("selected", "not_selected")  # a warp that issued, or was ready to, is sampled too

_JUMP = re.compile(r"\b(?:BRA|BSSY|CALL|RET|WARPSYNC)\b")
_LABEL = re.compile(r"`\(\S*\) +(?=0x)")
_ADDRESS = re.compile(r"0x[0-9a-f]{9,12}\b")  # longer than an immediate; ncu garbles CALL.ABS's


def relative(sass: str, entry: int) -> str:
    """With the target of a jump counted from the kernel's entry, as its address is."""
    if not _JUMP.search(sass):
        return sass
    return _ADDRESS.sub(lambda found: hex(int(found[0], 16) - entry), _LABEL.sub("", sass))
