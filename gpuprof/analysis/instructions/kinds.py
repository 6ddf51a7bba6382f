"""What an opcode does, after the instruction set reference of NVIDIA's CUDA Binary Utilities."""

import re
from enum import StrEnum

from gpuprof.analysis.instructions.sass import Sass


class Kind(StrEnum):
    """A value is its key in JSON."""

    label: str  # as in "12 shared loads"
    opcodes: list[str]

    def __new__(cls, key: str, label: str = "", opcodes: str = "") -> "Kind":
        kind = str.__new__(cls, key)
        kind._value_, kind.label, kind.opcodes = key, label, opcodes.split()
        return kind

    GLOBAL_LOAD = "global_load", "global load", "LDG"
    GLOBAL_STORE = "global_store", "global store", "STG"
    GENERIC_LOAD = "generic_load", "generic load", "LD"  # the address decides which memory it is
    GENERIC_STORE = "generic_store", "generic store", "ST"
    SHARED_LOAD = "shared_load", "shared load", "LDS LDSM"
    SHARED_STORE = "shared_store", "shared store", "STS STSM STAS"
    LOCAL_LOAD = "local_load", "local load", "LDL"
    LOCAL_STORE = "local_store", "local store", "STL"
    SPILL_LOAD = "spill_load", "spill load"
    SPILL_STORE = "spill_store", "spill store"
    CONSTANT_LOAD = "constant_load", "constant load", "LDC LDCU ULDC"
    INDEXED_CONSTANT = "indexed_constant", "indexed constant load"  # a turn for each address in the warp
    TEXTURE = "texture", "texture instruction", "TEX TLD TLD4 TXD TXQ TMML SULD SUST"
    ATOMIC = "atomic", "global atomic", "ATOM ATOMG RED REDG SUATOM SURED"
    SHARED_ATOMIC = "shared_atomic", "shared atomic", "ATOMS REDAS"
    CP_ASYNC = "cp_async", "cp.async instruction", "LDGSTS"
    TMA = "tma", "TMA instruction", "UTMALDG UTMASTG UTMAREDG UTMAPF UBLKCP UBLKRED UBLKPF"
    TENSOR_MEMORY = "tensor_memory", "tensor-memory instruction", "LDT LDTM STT STTM UTCCP UTCSHIFT"
    MMA_SYNC = "mma_sync", "mma.sync instruction", "HMMA IMMA DMMA BMMA QMMA OMMA"
    WGMMA = "wgmma", "wgmma instruction", "HGMMA IGMMA QGMMA BGMMA"
    TCGEN05 = "tcgen05", "tcgen05 instruction", "UTCHMMA UTCIMMA UTCQMMA UTCOMMA"
    FP64 = "fp64", "FP64 instruction", "DADD DFMA DMUL DMNMX DSETP"
    FP32 = (
        "fp32",
        "FP32 instruction",
        "FADD FADD2 FFMA FFMA2 FMUL FMUL2 FMNMX FMNMX3 FSEL FSET FSETP FCHK FSWZADD",
    )
    FP16 = "fp16", "FP16 instruction", "HADD2 HFMA2 HMUL2 HMNMX2 HSET2 HSETP2 VHMNMX"
    SPECIAL = "special_function", "special function", "MUFU"
    CONVERSION = "conversion", "conversion", "F2F F2FP F2I F2IP I2F I2FP I2I I2IP FRND"
    INTEGER = (
        "integer",
        "integer instruction",
        "IADD IADD3 IMAD IMUL IABS IDP IDP4A IMNMX ISCADD ISETP LEA LOP LOP3 PLOP3 PSETP SHF SHL SHR BMSK "
        "BREV FLO POPC SGXT VABSDIFF VABSDIFF4 VIADD VIADDMNMX VIMNMX VIMNMX3",
    )
    MOVE = "move", "move", "MOV MOVM SEL PRMT S2R S2UR CS2R CS2UR R2UR P2R R2P"
    SHUFFLE = "shuffle", "shuffle or vote", "SHFL VOTE VOTEU MATCH REDUX CREDUX ELECT"
    BARRIER = "barrier", "barrier", "BAR UCGABAR_ARV UCGABAR_WAIT"
    MBARRIER = "mbarrier", "mbarrier instruction", "SYNCS ARRIVES UTCBAR"
    FENCE = "fence", "fence", "MEMBAR FENCE"
    CONTROL = (
        "control",
        "control instruction",
        "BRA BRX BRXU JMP JMX CALL RET EXIT BREAK BSSY BSYNC BMOV WARPSYNC YIELD NANOSLEEP NOP DEPBAR "
        "LDGDEPBAR WARPGROUP ENDCOLLECTIVE ERRBAR CGAERRBAR CCTL",
    )
    OTHER = "other", "other instruction"

    @property
    def plural(self) -> str:
        return self.label.replace(" or ", "s or ") + "s"


BOOKKEEPING = (Kind.INTEGER, Kind.MOVE, Kind.CONTROL, Kind.CONSTANT_LOAD, Kind.OTHER)

_KINDS = {opcode: kind for kind in Kind for opcode in kind.opcodes}
_SIZED = {"LDG", "STG", "LD", "ST", "LDS", "STS", "LDL", "STL", "LDGSTS"}
_STACK_SLOT = re.compile(r"\[R1(?:\+(-?0x[0-9a-f]+))?\]")  # R1 is the stack pointer
_INDEXED = re.compile(r"\]\[R[0-9]")


def kind_of(sass: Sass) -> Kind:
    opcode = sass.opcode.removesuffix("32I").removesuffix("_")  # with an immediate operand
    # Compilers move values through the multipliers, whose pipes are often idle.
    if "MOV" in sass.modifiers or (opcode == "HFMA2" and sass.operands[1:3] == ("-RZ", "RZ")):
        return Kind.MOVE
    if opcode == "HADD2" and "F32" in sass.modifiers:
        return Kind.CONVERSION
    if opcode == "LDC" and _INDEXED.search(sass.operands[-1]):
        return Kind.INDEXED_CONSTANT
    # The uniform datapath has the same operations, with a U in front.
    return _KINDS.get(opcode) or _KINDS.get(opcode.removeprefix("U"), Kind.OTHER)


def name_of(sass: Sass) -> str:
    """Its opcode, with the width of a load or a store, or its function: "LDG.32", "MUFU.RCP"."""
    if sass.opcode == "MUFU":
        return ".".join((sass.opcode, *sass.modifiers[:1]))
    return f"{sass.opcode}.{sass.bits}" if sass.opcode in _SIZED else sass.opcode


def stack_bytes(sass: Sass) -> range:
    """The fixed place on the stack that it reads or writes. Empty where its address varies."""
    slot = next(filter(None, map(_STACK_SLOT.fullmatch, sass.operands)), None)
    start = int(slot[1] or "0", 16) if slot else 0
    return range(start, start + sass.bits // 8 * bool(slot))
