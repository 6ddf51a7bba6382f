// One pulling step of PageRank. A block owns the vertices between two cuts, and eight lanes share a vertex.
extern "C" __global__ void pagerank(const int* cuts, const int* starts, const int* sources, const float* ranks,
                                    const float* degrees, const float* shares, float* out) {
    int lane = threadIdx.x % 8, last = cuts[blockIdx.x + 1];
    for (int first = cuts[blockIdx.x]; first < last; first += blockDim.x / 8) {
        int vertex = first + threadIdx.x / 8;
        float sum = 0;
        if (vertex < last)
            for (int edge = starts[vertex] + lane, end = starts[vertex + 1]; edge < end; edge += 8) {
                int source = sources[edge];
                sum += SHARES ? shares[source] : __fdividef(ranks[source], degrees[source]);
            }
        for (int step = 4; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
        if (vertex < last && lane == 0) out[vertex] = 0.15f + 0.85f * sum;
    }
}
