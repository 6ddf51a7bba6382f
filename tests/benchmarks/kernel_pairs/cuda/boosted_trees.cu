// Scores samples with 64 complete trees of depth 5. A tree is a heap of 32 splits, the first unused.
constexpr int TREES = 64, DEPTH = 5, NODES = 1 << DEPTH, FEATURES = 32, THREADS = 128;

struct alignas(8) Split { int feature; float threshold; };
__constant__ Split constant_splits[TREES * NODES];

extern "C" __global__ void boosted_trees(const float* __restrict__ features, const Split* __restrict__ splits,
                                         const float* __restrict__ leaves, float* out, int samples) {
    __shared__ float staged[FEATURES][THREADS];
    int sample = blockIdx.x * THREADS + threadIdx.x;
    if (STAGED)
#pragma unroll
        for (int f = 0; f < FEATURES; ++f) staged[f][threadIdx.x] = features[f * samples + sample];
    float score = 0;
#pragma unroll 4
    for (int tree = 0; tree < TREES; ++tree) {
        int node = 1;
#pragma unroll
        for (int level = 0; level < DEPTH; ++level) {
            Split split = CONSTANT ? constant_splits[tree * NODES + node] : splits[tree * NODES + node];
            float value = STAGED ? staged[split.feature][threadIdx.x] : features[split.feature * samples + sample];
            node = 2 * node + (value > split.threshold);
        }
        score += leaves[tree * NODES + node - NODES];
    }
    out[sample] = score;
}
