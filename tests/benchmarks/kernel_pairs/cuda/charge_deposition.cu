// Cloud-in-cell deposition. A block spreads the particles of a tile of 16 x 16 cells over the tile's nodes.
constexpr int THREADS = 256, PARTICLES = 1024, SIDE = 17, NODES = SIDE * SIDE;
constexpr float UNIT = 1 << 22;

__device__ void add(float* node, float charge) { atomicAdd(node, charge); }
__device__ void add(int* node, float charge) { atomicAdd(node, __float2int_rn(charge * UNIT)); }
__device__ float charge_of(float node) { return node; }
__device__ float charge_of(int node) { return node / UNIT; }

extern "C" __global__ void deposit(const float2* __restrict__ positions, float* out) {
    __shared__ SUM nodes[NODES];
    for (int node = threadIdx.x; node < NODES; node += THREADS) nodes[node] = 0;
    __syncthreads();
#pragma unroll
    for (int first = 0; first < PARTICLES; first += THREADS) {
        float2 position = positions[blockIdx.x * PARTICLES + first + threadIdx.x];
        int column = position.x, row = position.y;
        float right = position.x - column, up = position.y - row;
        SUM* corner = &nodes[row * SIDE + column];
        add(corner, (1 - right) * (1 - up));
        add(corner + 1, right * (1 - up));
        add(corner + SIDE, (1 - right) * up);
        add(corner + SIDE + 1, right * up);
    }
    __syncthreads();
    for (int node = threadIdx.x; node < NODES; node += THREADS) out[blockIdx.x * NODES + node] = charge_of(nodes[node]);
}
