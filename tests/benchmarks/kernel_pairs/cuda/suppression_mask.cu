// Non-maximum suppression: a bit for each pair of boxes that overlap too much. Only later boxes' bits are used.
extern "C" __global__ void suppression_mask(const float4* __restrict__ boxes, unsigned* out, int count,
                                            float threshold) {
    if (UPPER_ONLY && blockIdx.x < blockIdx.y) return;
    __shared__ struct alignas(16) Box { REAL left, top, right, bottom, area; } others[128];
    auto box_at = [&](int i) {
        float4 box = boxes[i];
        return Box{box.x, box.y, box.z, box.w, (box.z - box.x) * (box.w - box.y)};
    };
    int index = blockIdx.y * 128 + threadIdx.x;
    Box mine = box_at(index);
    others[threadIdx.x] = box_at(blockIdx.x * 128 + threadIdx.x);
    __syncthreads();
#pragma unroll 1
    for (int word = 0; word < 4; ++word) {
        unsigned bits = 0;
#pragma unroll
        for (int bit = 0; bit < 32; ++bit) {
            Box other = others[32 * word + bit];
            REAL width = max(min(mine.right, other.right) - max(mine.left, other.left), REAL(0));
            REAL height = max(min(mine.bottom, other.bottom) - max(mine.top, other.top), REAL(0));
            REAL both = width * height, either = mine.area + other.area - both;
            if (DIVIDE ? both / either > threshold : both > threshold * either) bits |= 1u << bit;
        }
        out[(4 * blockIdx.x + word) * count + index] = bits;
    }
}
