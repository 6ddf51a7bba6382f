// Photons scatter in a cloud until they are absorbed. A thread finds their mean square depth at one wavelength.
constexpr int PHOTONS = 24;

__device__ float draw(unsigned& state) {
    state = state * 747796405u + 2891336453u;
    return __uint_as_float(0x3f800000u | state >> 9) - 0.99999994f;
}

__device__ float flight(unsigned& state) {
    float chance = draw(state), cosine = 2 * draw(state) - 1;
    return -cosine * (FAST ? __logf(chance) : logf(chance));
}

extern "C" __global__ void __launch_bounds__(1024) scatter(const float* albedos, const unsigned* seeds, float* out) {
    int in_order = blockIdx.x * blockDim.x + threadIdx.x;
    int wavelength = DEALT ? (threadIdx.x / 32 * gridDim.x + blockIdx.x) * 32 + threadIdx.x % 32 : in_order;
    unsigned state = seeds[wavelength];
    float albedo = albedos[wavelength], sum = 0;
    if (RELAUNCH) {
        float depth = 0;
        for (int absorbed = 0; absorbed < PHOTONS;) {
            depth += flight(state);
            bool ends = draw(state) >= albedo;
            sum += ends ? depth * depth : 0;
            depth = ends ? 0 : depth;
            absorbed += ends;
        }
    } else {
#pragma unroll 1
        for (int photon = 0; photon < PHOTONS; ++photon) {
            float depth = 0;
            do depth += flight(state);
            while (draw(state) < albedo);
            sum += depth * depth;
        }
    }
    out[wavelength] = sum / PHOTONS;
}
