// Each range cell's margin in decibels over the Weibull clutter around it. A block takes a line of 512 cells.
#include "packed.cuh"
constexpr int CELLS = 512, GUARD = 2, WINDOW = 18;

__device__ float power_of(short2 echo) { return float(echo.x) * echo.x + float(echo.y) * echo.y + 1; }

extern "C" __global__ void detect_power(const short2* echoes, float* powers) {
    auto four = load_packed<4>(echoes, thread_in_grid());
    Packed<float, 4> out;
    for (int i = 0; i < 4; ++i) out.at[i] = power_of(four.at[i]);
    store_packed(powers, thread_in_grid(), out);
}

__device__ float warp_scan(float value) {
    for (int step = 1; step < 32; step *= 2) {
        float below = __shfl_up_sync(~0u, value, step);
        if (threadIdx.x % 32 >= step) value += below;
    }
    return value;
}

extern "C" __global__ void __launch_bounds__(CELLS)
    weibull_cfar(const short2* echoes, const float* powers, __half* margins, float shape) {
    __shared__ float totals[CELLS], warp_totals[CELLS / 32];
    int cell = threadIdx.x, index = thread_in_grid();
    float power = FUSED ? power_of(echoes[index]) : powers[index];
    float level = FAST ? __powf(power, shape) : powf(power, shape), total = level;
    if (SHUFFLES) {
        total = warp_scan(level);
        if (cell % 32 == 31) warp_totals[cell / 32] = total;
        __syncthreads();
        if (cell < 32) {
            float scanned = warp_scan(warp_totals[cell % (CELLS / 32)]);
            __syncwarp();
            if (cell < CELLS / 32) warp_totals[cell] = scanned;
        }
        __syncthreads();
        totals[cell] = cell < 32 ? total : total + warp_totals[cell / 32 - 1];
        __syncthreads();
    } else {
        totals[cell] = total;
        __syncthreads();
        for (int step = 1; step < CELLS; step *= 2) {
            if (cell >= step) total += totals[cell - step];
            __syncthreads();
            totals[cell] = total;
            __syncthreads();
        }
    }
    auto up_to = [&](int offset) { return totals[min(max(cell + offset, 0), CELLS - 1)]; };
    float clutter = (up_to(WINDOW) - up_to(GUARD) + (up_to(-GUARD - 1) - up_to(-WINDOW - 1))) / 32;
    margins[index] = 10 * (FAST ? __log10f(__fdividef(level, clutter)) : log10f(level / clutter));
}
