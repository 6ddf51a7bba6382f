// Each neuron's input: the summed firing rates of 128 neurons of its own cortical column.
#include "packed.cuh"

constexpr int COLUMN = 8192, THREADS = 1024, SYNAPSES = 128;
constexpr int PER_PACK = 16 / sizeof(INDEX), PACKS = SYNAPSES / PER_PACK;

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    synaptic_drive(const float* rates, const unsigned INDEX* sources, float* drives, int neurons) {
    int neuron = thread_in_grid();
    const float* column = rates + blockIdx.x / (COLUMN / THREADS) * COLUMN;
#if STAGED
    __shared__ float staged[COLUMN];
#pragma unroll
    for (int first = 0; first < COLUMN; first += THREADS)
        staged[first + threadIdx.x] = column[first + threadIdx.x];
    __syncthreads();
    column = staged;
#endif
    float drive = 0;
#pragma unroll 4
    for (int pack = 0; pack < PACKS; ++pack) {
        int index = INTERLEAVED ? pack * neurons + neuron : neuron * PACKS + pack;
        auto from = load_packed<PER_PACK>(sources, index);
#pragma unroll
        for (int i = 0; i < PER_PACK; ++i) drive += column[from.at[i]];
    }
    drives[neuron] = drive;
}
