// Inserts keys into a partitioned Bloom filter. A block sets the bits of its keys in one partition.
__device__ unsigned scramble(unsigned key, unsigned seed) {
    unsigned hash = key ^ seed * 0x9e3779b9;
    hash = (hash ^ hash >> 16) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    return hash ^ hash >> 16;
}

extern "C" __global__ void bloom_insert(const unsigned* __restrict__ keys, unsigned* filter, unsigned bits) {
    unsigned partition = BY_PARTITION ? blockIdx.y : blockIdx.x, block = BY_PARTITION ? blockIdx.x : blockIdx.y;
    unsigned hash = scramble(keys[block * blockDim.x + threadIdx.x], partition);
    unsigned bit = MASK ? hash & bits - 1 : hash % bits;
    atomicOr(&filter[partition * (bits / 32) + bit / 32], 1u << bit % 32);
}
