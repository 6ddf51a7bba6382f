// How far a rotated mesh reaches along each axis, both ways. Floats that are not negative order as integers do.
constexpr int THREADS = 512, SIDES = 6;
enum Reduction { per_warp, per_block, tree };

extern "C" __global__ void __launch_bounds__(THREADS)
    mesh_extents(const float4* vertices, const float4* rotation, int* extents) {
    int thread = threadIdx.x, lane = thread % 32, reach[SIDES];
    float4 vertex = vertices[blockIdx.x * THREADS + thread];
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
        float4 row = rotation[axis];
        float along = row.x * vertex.x + row.y * vertex.y + row.z * vertex.z;
        reach[2 * axis] = __float_as_int(along);
        reach[2 * axis + 1] = __float_as_int(-along);
    }
    if constexpr (REDUCTION == tree) {
        __shared__ int partial[SIDES][THREADS];
        for (int side = 0; side < SIDES; ++side) partial[side][thread] = reach[side];
        __syncthreads();
        for (int step = THREADS / 2; step > 0; step /= 2) {
            if (thread < step)
                for (int side = 0; side < SIDES; ++side)
                    partial[side][thread] = max(partial[side][thread], partial[side][thread + step]);
            __syncthreads();
        }
        if (thread < SIDES) atomicMax(&extents[thread], partial[thread][0]);
    } else {
        int mine = 0;
#pragma unroll
        for (int side = 0; side < SIDES; ++side) {
            int farthest = __reduce_max_sync(~0u, reach[side]);
            if (lane == side) mine = farthest;
        }
        if constexpr (REDUCTION == per_block) {
            __shared__ int of_warps[THREADS / 32][SIDES];
            if (lane < SIDES) of_warps[thread / 32][lane] = mine;
            __syncthreads();
            if (thread >= SIDES) return;
            for (int warp = 1; warp < THREADS / 32; ++warp) mine = max(mine, of_warps[warp][thread]);
        }
        if (lane < SIDES) atomicMax(&extents[lane], mine);
    }
}
