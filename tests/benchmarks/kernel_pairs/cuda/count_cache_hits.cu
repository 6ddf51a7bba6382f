// Counts the keys that a direct-mapped hash table holds.
extern "C" __global__ void count_cache_hits(const unsigned* keys, const unsigned* table, int* hits,
                                            unsigned multiplier, int shift) {
    unsigned key = keys[blockIdx.x * blockDim.x + threadIdx.x];
    bool is_held = table[key * multiplier >> shift] == key;
    int count = PER_BLOCK ? __syncthreads_count(is_held) : __popc(__ballot_sync(~0u, is_held));
    if ((PER_BLOCK ? threadIdx.x : threadIdx.x % 32) == 0) atomicAdd(hits, count);
}
