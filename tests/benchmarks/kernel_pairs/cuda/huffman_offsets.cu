// The bit at which each four symbols' Huffman codes end, within a frame of 2048 symbols.
constexpr int THREADS = 512;
__constant__ int constant_lengths[256];

__device__ ushort4 look_up(uchar4 symbols, const int* lengths) {
    auto of = [&](int symbol) { return CONSTANT ? constant_lengths[symbol] : __ldg(lengths + symbol); };
    return make_ushort4(of(symbols.x), of(symbols.y), of(symbols.z), of(symbols.w));
}

__device__ int scan_warp(int sum) {
#pragma unroll
    for (int reach = 1; reach < 32; reach *= 2) {
        int earlier = __shfl_up_sync(~0u, sum, reach);
        if (threadIdx.x % 32 >= reach) sum += earlier;
    }
    return sum;
}

__device__ int scan_block(int sum) {
    __shared__ int sums[THREADS];
    if (SHUFFLES) {
        int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
        sum = scan_warp(sum);
        if (lane == 31) sums[warp] = sum;
        __syncthreads();
        return sum + __reduce_add_sync(~0u, lane < warp ? sums[lane] : 0);
    }
#pragma unroll
    for (int reach = 1; reach < THREADS; reach *= 2) {
        sums[threadIdx.x] = sum;
        __syncthreads();
        if (threadIdx.x >= reach) sum += sums[threadIdx.x - reach];
        __syncthreads();
    }
    return sum;
}

extern "C" __global__ void code_lengths(const uchar4* symbols, const int* lengths, ushort4* sizes) {
    int i = blockIdx.x * THREADS + threadIdx.x;
    sizes[i] = look_up(symbols[i], lengths);
}

extern "C" __global__ void huffman_offsets(const uchar4* symbols, const int* lengths, const ushort4* sizes,
                                           short* out) {
    int i = blockIdx.x * THREADS + threadIdx.x;
    ushort4 four = FUSED ? look_up(symbols[i], lengths) : sizes[i];
    out[i] = scan_block(four.x + four.y + four.z + four.w);
}
