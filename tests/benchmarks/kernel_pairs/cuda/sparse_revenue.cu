// SUM(price * discount) over the rows in ranges of date, discount and quantity. A thread takes four rows.
#include "packed.cuh"

extern "C" __global__ void revenue(const FIELD* table, float* total, int rows, int year) {
    Packed<FIELD, 4> fields[4];
    for (int column = 0; column < 4; ++column)
        if (ROW_STORE)
            for (int i = 0; i < 4; ++i)
                fields[column].at[i] = table[(blockIdx.x * 1024 + i * 256 + threadIdx.x) * 8 + column];
        else fields[column] = load_packed<4>(table + column * rows, thread_in_grid());
    float sum = 0;
    for (int i = 0; i < 4; ++i) {
        int day = fields[0].at[i], discount = fields[1].at[i], quantity = fields[2].at[i], price = fields[3].at[i];
        bool in_year = DIVIDE ? day / year == 2 : (day >= 2 * year) & (day < 3 * year);
        sum += float(in_year & (discount > 500) & (quantity < 1200)) * price * discount;
    }
    for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
    if (PER_WARP) {
        if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
        return;
    }
    __shared__ float of_warps[8];
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int warp = 1; warp < 8; ++warp) sum += of_warps[warp];
        atomicAdd(total, sum);
    }
}
