// The depth at which each ray of a queue meets a floor under a lattice of rings.
constexpr float FAR = 30, CLOSE = 1e-3f;
constexpr LITERAL MAJOR = 0.6, MINOR = 0.17, FLOOR = 1.3, CAUTION = 0.9;

__device__ __forceinline__ float distance_to_scene(float x, float y, float z) {
    x -= 2 * rintf(x / 2), z -= 2 * rintf(z / 2);
    float ring = sqrtf(x * x + z * z) - MAJOR, height = y + 1;
    return fminf(sqrtf(ring * ring + height * height) - MINOR, y + FLOOR);
}

extern "C" __global__ void sphere_tracing(const int* queue, float* depths, int side) {
    int pixel = queue[blockIdx.x * blockDim.x + threadIdx.x];
    float x = float(pixel % side) / side - 0.5f, y = 0.25f - float(pixel / side) / side;
    float z = rsqrtf(x * x + y * y + 1), depth = 0;
    x *= z, y *= z;
#pragma unroll 1
    for (int step = 0; step < 96; ++step) {
        float gap = distance_to_scene(depth * x + 0.3f, depth * y, depth * z);
        if (STOP_EARLY && (gap < CLOSE || depth >= FAR)) break;
        depth = fminf(depth + CAUTION * (gap < CLOSE ? 0.f : gap), FAR);
    }
    depths[pixel] = depth;
}
