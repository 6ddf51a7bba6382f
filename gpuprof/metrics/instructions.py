"""Instructions executed. Each counts once for a warp, however many of its threads took part."""

from gpuprof.metrics.metric import Metric


def _count(key: str, label: str, meaning: str, *spellings: str) -> Metric:
    return Metric(key, label, "inst", meaning, spellings)


METRICS = (
    _count(
        "instructions",
        "Instructions",
        "Warp instructions executed.",
        "smsp__inst_executed.sum",
        "sm__inst_executed.sum",
        "inst_executed",
        "Executed Instructions",
    ),
    Metric(
        "branches",
        "Branches",
        "inst",
        "Branch instructions executed, taken or not.",
        ("smsp__inst_executed_op_branch.sum", "Branch Instructions"),
    ),
    Metric(
        "active_lanes",
        "Active threads per warp",
        "thread",
        "Threads of the 32 that did an instruction's work, neither branched away nor predicated off.",
        (
            "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio",
            "Avg. Not Predicated Off Threads Per Warp",
        ),
        is_rate=True,
        most=40,
    ),
    Metric(
        "converged_lanes",
        "Converged threads per warp",
        "thread",
        "Threads of the 32 that reached an instruction together, whether or not it was predicated off.",
        ("smsp__thread_inst_executed_per_inst_executed.ratio", "Avg. Active Threads Per Warp"),
        is_rate=True,
        most=40,
    ),
    _count(
        "shared_loads",
        "Shared loads",
        "Loads from shared memory.",
        "smsp__sass_inst_executed_op_shared_ld.sum",
        "smsp__inst_executed_op_shared_ld.sum",
        "sass__inst_executed_shared_loads",
    ),
    _count(
        "shared_stores",
        "Shared stores",
        "Stores to shared memory.",
        "smsp__sass_inst_executed_op_shared_st.sum",
        "smsp__inst_executed_op_shared_st.sum",
        "sass__inst_executed_shared_stores",
    ),
    _count(
        "shared_atomics",
        "Shared atomics",
        "Atomic operations on shared memory.",
        "smsp__inst_executed_op_shared_atom.sum",
    ),
    _count(
        "matrix_loads",
        "Matrix loads",
        "Loads of tensor-core fragments from shared memory (ldmatrix).",
        "smsp__inst_executed_op_ldsm.sum",
    ),
    Metric(
        "wgmma_instructions",
        "wgmma instructions",
        "inst",
        "Hopper's matrix products by a group of four warps.",
        ("smsp__sass_inst_executed_op_shared_gmma.sum",),
        collect=False,
    ),
    _count(
        "async_copies",
        "Asynchronous copies",
        "Copies from global to shared memory that bypass registers (cp.async).",
        "smsp__inst_executed_op_ldgsts.sum",
    ),
)
