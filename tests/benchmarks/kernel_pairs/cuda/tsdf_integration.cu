// Blends a depth image into a volume of truncated signed distances and weights. The camera looks along z.
constexpr int SIDE = 256, SLICES = 4, WIDTH = 640, HEIGHT = 480;
constexpr float VOXEL = 0.02f, FOCAL = 400, TRUNCATION = 0.1f;

extern "C" __global__ void tsdf_integration(const float* __restrict__ depths, float2* __restrict__ volume) {
    int across = blockIdx.x * 32 + threadIdx.x, down = blockIdx.y * 8 + threadIdx.y;
    int x = LANES_ALONG_X ? across : down, y = LANES_ALONG_X ? down : across;
    float2* column = volume + (blockIdx.z * SLICES * SIDE + y) * SIDE + x;
    float distances[SLICES];
    bool is_seen[SLICES];
    float2 voxels[SLICES];
#pragma unroll
    for (int i = 0; i < SLICES; ++i) {
        float range = 1.5f + VOXEL * (blockIdx.z * SLICES + i), scale = __fdividef(FOCAL * VOXEL, range);
        unsigned u = __float2int_rd((x - SIDE / 2) * scale + WIDTH / 2);
        unsigned v = __float2int_rd((y - SIDE / 2) * scale + HEIGHT / 2);
        distances[i] = (u < WIDTH && v < HEIGHT ? depths[v * WIDTH + u] : 0) - range;
        is_seen[i] = distances[i] > -TRUNCATION;
    }
#pragma unroll
    for (int i = 0; i < SLICES; ++i)
        voxels[i] = is_seen[i] || !SKIP_UNSEEN ? column[i * SIDE * SIDE] : float2{0, 1};
#pragma unroll
    for (int i = 0; i < SLICES; ++i) {
        float added = is_seen[i], weight = voxels[i].y + added;
        float change = added * (fminf(distances[i] * (1 / TRUNCATION), 1) - voxels[i].x);
        float2 blended = {voxels[i].x + __fdividef(change, weight), weight};
        if (is_seen[i] || !SKIP_UNSEEN) column[i * SIDE * SIDE] = blended;
    }
}
