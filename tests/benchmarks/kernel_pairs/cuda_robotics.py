"""Point cloud, mapping, camera, planning, kinematics and tracking kernels in CUDA."""

import math
from functools import partial

import torch
from cuda_steps import DTYPES, counting, integers, starts_of, step_of, uniform
from labels import cube, kernel, pair
from launching import DEVICE, cuda, empty, random


@kernel(
    pair("atomics", "A warp adds up each run of one voxel before its atomics.", before={"merge_runs": False}),
    pair("fusion", "Points move into the map's frame as they are binned.", before={"fused": False}),
)
def voxel_centroids(merge_runs=True, fused=True):
    runs, run, yaw = 1 << 18, 20, (math.cos(0.3), math.sin(0.3))
    extent = torch.tensor([80, 80, 20, 1], device=DEVICE)
    points = ((uniform(runs, 1, 4) - 0.5) * extent + 0.02 * uniform(runs, run, 4)).flatten(0, 1)
    sums, blocks = torch.zeros(32, 128, 128, 4, device=DEVICE), runs * run // 256
    build = partial(cuda, "voxel_centroids.cu", MERGE_RUNS=merge_runs, FUSED=fused)
    if fused:
        return step_of(sums, build("voxel_centroids", blocks, 256, points, sums, *yaw))
    moved = empty(runs * run, 4)
    return step_of(
        sums,
        build("move_points", blocks, 256, points, moved, *yaw),
        build("voxel_centroids", blocks, 256, moved, sums, *yaw),
    )


@kernel(
    pair("grid_size", "The grid grows from 64 blocks to eight for each SM.", before={"blocks": 64}),
    pair("synchronization", "Shuffles and one barrier replace a tree for each term.", before={"tree": True}),
    pair("", "The Huber weight's division is approximate.", after={"fast_division": True}),
)
def icp_normal_equations(blocks=1056, tree=False, fast_division=False):
    count = 1920 * 1080
    sources, normals = random(count, 4), random(count, 4)
    targets, system = sources + 0.03 * random(count, 4), torch.zeros(27, device=DEVICE)
    for points in (sources, targets, normals):
        points[:, 3] = uniform(count)  # the confidence
    build = partial(cuda, "icp_normal_equations.cu", TREE=tree, FAST_DIVISION=fast_division)
    launch = build("icp_normal_equations", blocks, 256, sources, targets, normals, system, count)
    return step_of(system, launch)


@kernel(
    pair("coalescing", "The noise is stored by time step, not by rollout.", before={"time_major": False}),
    pair("cheaper_math", "Sines, tangents and exponentials are intrinsics.", before={"fast": False}),
    pair("precision", "The noise is stored as halves.", before={"stored": "float"}, tolerance=5e-3),
    cube(
        coalescing={"time_major": False},
        cheaper_math={"fast": False},
        precision={"stored": "float"},
        tolerance=5e-3,
    ),
)
def rollout_costs(time_major=True, fast=True, stored="half"):
    rollouts = 132 * 3072
    noise, costs = random(rollouts, 64, 2, dtype=DTYPES[stored]), empty(rollouts)
    if time_major:
        noise = noise.transpose(0, 1).contiguous()
    build = partial(cuda, "rollout_costs.cu", TIME_MAJOR=time_major, FAST=fast, STORED=stored)
    return step_of(costs, build("rollout_costs", rollouts // 128, 128, noise, costs, rollouts))


@kernel(
    pair(
        "register_spills",
        "The loops over joints are unrolled, so their axes and origins leave local memory.",
        before={"unrolled": False},
    ),
    pair("layout", "The angles are read as they come, not transposed first.", before={"transposed": True}),
)
def arm_torques(unrolled=True, transposed=False):
    poses, push = 2 << 20, (3.0, -2.0, 40.0)
    angles, torques, twists = 6 * uniform(poses, 7) - 3, empty(7, poses), random(7)
    links = torch.stack([0.1 * uniform(7), 0.4 * uniform(7), twists.cos(), twists.sin()], 1)
    build = partial(
        cuda, "arm_torques.cu", constants={"links": links}, UNROLLED=unrolled, BY_JOINT=transposed
    )
    read = empty(7, poses) if transposed else angles
    copies = [build("angles_by_joint", poses // 256, 256, angles, read, poses)] if transposed else []
    return step_of(torques, *copies, build("arm_torques", poses // 256, 256, read, torques, poses, *push))


@kernel(
    pair("register_tiling", "A thread tests four spheres against each point.", before={"per_thread": 1}),
    pair("load_balance", "Segments in clutter are split over many blocks.", before={"split": False}),
    pair(
        "less_work cheaper_math",
        "Squared distances are compared, and only the least has its root taken.",
        before={"one_root": False},
    ),
)
def path_clearance(per_thread=4, split=True, one_root=True):
    segments, batch = 1600, 256
    batches = torch.where(counting(segments) % 40 == 39, 20, 1)
    starts = starts_of(batches * batch)
    spheres, cloud = uniform(segments, 1024, 4) - 0.5, uniform(int(starts[-1]), 4) - 0.5
    for points in (spheres, cloud):
        points[..., 3] = points[..., :3].square().sum(-1)
    cloud[:, :3] *= -2
    owners = counting(segments)
    if split:
        owners = owners.repeat_interleave(batches)
        starts = counting(len(owners) + 1) * batch
    jobs = torch.stack([owners, starts[:-1], starts[1:]], 1)
    clearances = torch.full((segments, 1024), 100.0, device=DEVICE)
    build = partial(cuda, "path_clearance.cu", PER_THREAD=per_thread, ONE_ROOT=one_root)
    launch = build("path_clearance", len(jobs), 1024 // per_thread, spheres, cloud, jobs, clearances)
    return step_of(clearances, launch)


@kernel(
    pair("coalescing", "A warp's lanes run along the volume's rows.", before={"lanes_along_x": False}),
    pair(
        "less_work",
        "Voxels that the camera cannot see are skipped, not blended with no weight.",
        before={"skip_unseen": False},
    ),
    pair("problem_size", "The volume is half as deep.", after={"depth": 128}, tolerance=None),
)
def tsdf_integration(lanes_along_x=True, skip_unseen=True, depth=256):
    depths = 4.5 + counting(640) / 640 + 0.02 * uniform(480, 640)
    volume = uniform(depth, 256, 256, 2)
    volume[..., 1] += 1
    build = partial(cuda, "tsdf_integration.cu", LANES_ALONG_X=lanes_along_x, SKIP_UNSEEN=skip_unseen)
    return step_of(volume, build("tsdf_integration", (8, 32, depth // 4), (32, 8), depths, volume))


@kernel(
    pair("divergence", "Hypotheses are taken in the order of their models.", before={"by_model": False}),
    pair("precision", "The state is integrated in floats instead of doubles.", before={"real": "double"}),
    pair("grid_size", "Small blocks replace 144 large ones on 132 SMs.", before={"threads": 1024}),
    cube(divergence={"by_model": False}, precision={"real": "double"}, grid_size={"threads": 1024}),
)
def track_prediction(by_model=True, real="float", threads=128):
    count, ticks = 144 * 1024, 2048
    states, manoeuvres, is_turning = 10 * random(count, 4), 0.3 * random(count, 2), uniform(count) < 0.5
    order = is_turning.int().argsort(stable=True).int() if by_model else counting(count)
    ends = empty(count, 2)
    build = partial(cuda, "track_prediction.cu", "track_prediction", count // threads, threads, REAL=real)
    return step_of(ends, build(states, manoeuvres, is_turning, order, ends, ticks))


@kernel(
    pair(
        "cache_locality",
        "All frames use a piece of the table before the next piece is read.",
        before={"frames_first": False},
    ),
    pair("occupancy grid_size", "Blocks have eight warps instead of one.", before={"threads": 32}),
)
def lens_rectification(frames_first=True, threads=256):
    width, height, count = 3840, 2160, 6
    frames = integers(256, count, height, width, dtype=torch.uint8)
    x, y = counting(width) - width / 2, counting(height)[:, None] - height / 2
    shrink = 0.99 - 0.08 * (x * x + y * y) / (width / 2) ** 2
    table = (256 * torch.stack([x * shrink + width / 2, y * shrink + height / 2], 2)).int()
    out, blocks = torch.zeros_like(frames), frames.numel() // (4 * threads)
    build = partial(cuda, "lens_rectification.cu", FRAMES_FIRST=frames_first, FRAMES=count, THREADS=threads)
    return step_of(out, build("lens_rectification", blocks, threads, frames, table, out))
