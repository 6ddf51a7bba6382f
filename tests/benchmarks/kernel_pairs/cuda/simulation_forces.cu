// Softened Lennard-Jones forces from a neighbour list. An atom is its position and one of four species.
constexpr int NEIGHBOURS = 48;
__constant__ float2 constant_coefficients[16];

extern "C" __global__ void forces(const float* __restrict__ atoms, const int* __restrict__ neighbours,
                                  const float2* __restrict__ coefficients, float4* out, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    auto atom = [&](int j) {
        return PACKED ? reinterpret_cast<const float4*>(atoms)[j]
                      : make_float4(atoms[4 * j], atoms[4 * j + 1], atoms[4 * j + 2], atoms[4 * j + 3]);
    };
    float4 own = atom(i), force = {};
#pragma unroll 4
    for (int k = 0; k < NEIGHBOURS; ++k) {
        float4 other = atom(neighbours[BY_ATOM ? i * NEIGHBOURS + k : k * count + i]);
        float2 c = (CONSTANT ? constant_coefficients : coefficients)[int(own.w) * 4 + int(other.w)];
        float dx = own.x - other.x, dy = own.y - other.y, dz = own.z - other.z;
        float inverse = __fdividef(1, dx * dx + dy * dy + dz * dz + 1), sixth = inverse * inverse * inverse;
        float scale = sixth * inverse * (c.x * sixth - c.y);
        force.x += scale * dx, force.y += scale * dy, force.z += scale * dz;
    }
    out[i] = force;
}
