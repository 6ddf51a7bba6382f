// The area of each bicubic Bezier patch, by the midpoint rule. Control points are [4][4][3][patches].
__device__ float cubic(float a, float b, float c, float d, float t) {
    return (ONE - t) * (ONE - t) * ((ONE - t) * a + 3 * t * b) + t * t * (3 * (ONE - t) * c + t * d);
}

__device__ float tangent(float a, float b, float c, float d, float t) {
    return 3 * ((ONE - t) * (ONE - t) * (b - a) + 2 * t * (ONE - t) * (c - b) + t * t * (d - c));
}

extern "C" __global__ void __launch_bounds__(128, MIN_BLOCKS)
    patch_areas(const float* controls, float* areas, int patches, int samples) {
    int patch = blockIdx.x * 128 + threadIdx.x;
    float net[4][12], area = 0, step = 1.f / samples;
#pragma unroll
    for (int i = 0; i < 48; ++i) net[i / 12][i % 12] = controls[i * patches + patch];
#pragma unroll 1
    for (float u = step / 2; u < 1; u += step) {
        float curve[12], slope[12];
#pragma unroll
        for (int i = 0; i < 12; ++i) {
            curve[i] = cubic(net[0][i], net[1][i], net[2][i], net[3][i], u);
            slope[i] = tangent(net[0][i], net[1][i], net[2][i], net[3][i], u);
        }
#pragma unroll 1
        for (float v = step / 2; v < 1; v += step) {
            float du[3], dv[3];
#pragma unroll
            for (int i = 0; i < 3; ++i) {
                du[i] = cubic(slope[i], slope[3 + i], slope[6 + i], slope[9 + i], v);
                dv[i] = tangent(curve[i], curve[3 + i], curve[6 + i], curve[9 + i], v);
            }
            float x = du[1] * dv[2] - du[2] * dv[1], y = du[2] * dv[0] - du[0] * dv[2];
            float z = du[0] * dv[1] - du[1] * dv[0], squared = x * x + y * y + z * z + 1e-20f;
            area += squared * rsqrtf(squared);
        }
    }
    areas[patch] = area * step * step;
}
