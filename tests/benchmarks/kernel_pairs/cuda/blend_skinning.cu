// Moves each vertex by a blend of four bones' 3 x 4 matrices.
#include "packed.cuh"
__constant__ float4 constant_palette[32 * 3];

extern "C" __global__ void blend_skinning(const STORED* rest, const STORED* weights, const unsigned* bones,
                                          const float4* palette, STORED* posed) {
    int vertex = thread_in_grid();
    auto point = load_packed<4>(rest, vertex), shares = load_packed<4>(weights, vertex);
    unsigned four_bones = bones[vertex];
    float x = point.at[0], y = point.at[1], z = point.at[2], moved[3] = {}, total = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        float share = shares.at[i];
        total += share;
#pragma unroll
        for (int axis = 0; axis < 3; ++axis) {
            float4 row = (CONSTANT ? constant_palette : palette)[(four_bones >> 8 * i & 255) * 3 + axis];
            moved[axis] += share * (row.x * x + row.y * y + row.z * z + row.w);
        }
    }
    for (int axis = 0; axis < 3; ++axis) point.at[axis] = NORMALIZE ? moved[axis] / total : moved[axis];
    store_packed(posed, vertex, point);
}
