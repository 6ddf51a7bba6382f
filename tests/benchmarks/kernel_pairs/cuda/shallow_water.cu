// A Lax-Friedrichs step of the shallow water equations on a periodic grid: depth, and two momenta, in planes.
constexpr int WIDTH = 4096, HEIGHT = 2048, CELLS = WIDTH * HEIGHT;
constexpr float HALF_GRAVITY = 4.905f, COURANT = 0.05f;

extern "C" __global__ void find_velocities(const float* __restrict__ state, float* __restrict__ velocities) {
    int cell = blockIdx.x * blockDim.x + threadIdx.x;
    velocities[cell] = __fdividef(state[CELLS + cell], state[cell]);
    velocities[CELLS + cell] = __fdividef(state[2 * CELLS + cell], state[cell]);
}

extern "C" __global__ void advance(const float* __restrict__ state, const float* __restrict__ velocities,
                                   float* __restrict__ out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float next[3] = {};
#pragma unroll
    for (int side = 0; side < 4; ++side) {
        int axis = side / 2, sign = side % 2 * 2 - 1;
        int cell = ((y + sign * axis) & (HEIGHT - 1)) * WIDTH + ((x + sign * (1 - axis)) & (WIDTH - 1));
        float values[3] = {state[cell], state[CELLS + cell], state[2 * CELLS + cell]};
        float speed = FUSED ? __fdividef(values[1 + axis], values[0]) : velocities[axis * CELLS + cell];
#pragma unroll
        for (int field = 0; field < 3; ++field) next[field] += (0.25f - sign * COURANT * speed) * values[field];
        next[1 + axis] -= sign * COURANT * HALF_GRAVITY * values[0] * values[0];
    }
#pragma unroll
    for (int field = 0; field < 3; ++field) out[field * CELLS + y * WIDTH + x] = next[field];
}
