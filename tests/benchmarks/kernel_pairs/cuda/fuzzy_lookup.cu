// The edit distance from a query of 24 letters to each name. Names are stored letter by letter.
constexpr int LETTERS = 24, UNROLL = UNROLLED ? LETTERS : 2;
__constant__ int query[LETTERS];

extern "C" __global__ void __launch_bounds__(1024, 1)
    fuzzy_lookup(const unsigned char* __restrict__ names, const int* __restrict__ lengths,
                 const int* __restrict__ ids, int* out, int count) {
    for (int name = blockIdx.x * blockDim.x + threadIdx.x; name < count; name += gridDim.x * blockDim.x) {
        int row[LETTERS], length = lengths[name];
#pragma unroll
        for (int j = 0; j < LETTERS; ++j) row[j] = j + 1;
#pragma unroll 1
        for (int i = 0; i < length; ++i) {
            int letter = names[i * count + name], diagonal = i, left = i + 1;
#pragma unroll UNROLL
            for (int j = 0; j < LETTERS; ++j) {
                left = min(min(left, row[j]) + 1, diagonal + (letter != query[j]));
                diagonal = row[j];
                row[j] = left;
            }
        }
        out[ids[name]] = row[LETTERS - 1];
    }
}
