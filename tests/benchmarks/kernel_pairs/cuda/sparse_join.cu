// Probes a hash table. A bucket has four keys and four payloads, side by side or in two arrays.
extern "C" __global__ void probe(const int* __restrict__ probes, const int* __restrict__ table, int* out,
                                 int buckets) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, key = probes[i], bucket = key & buckets - 1;
    const int* keys = table + bucket * (TOGETHER ? 8 : 4);
    int4 held = PACKED ? *reinterpret_cast<const int4*>(keys) : make_int4(keys[0], keys[1], keys[2], keys[3]);
    int found = (held.x == key) | (held.y == key) << 1 | (held.z == key) << 2 | (held.w == key) << 3;
    out[i] = found ? keys[(TOGETHER ? 4 : 4 * buckets) + __ffs(found) - 1] : 0;
}
