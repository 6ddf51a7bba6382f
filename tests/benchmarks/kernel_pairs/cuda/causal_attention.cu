// A thread for each query, with an online softmax over tiles of keys.
constexpr int THREADS = 128, QUADS = 8, KEYS = 32;

extern "C" __global__ void causal_attention(const float4* __restrict__ q, const float4* __restrict__ k,
                                            const float4* __restrict__ v, float4* __restrict__ out, int tokens) {
    __shared__ float4 keys[KEYS * QUADS], values[KEYS * QUADS];
    int head = blockIdx.x * tokens * QUADS, first = (gridDim.y - 1 - blockIdx.y) * THREADS, token = first + threadIdx.x;
    float4 query[QUADS], sum[QUADS] = {};
#pragma unroll
    for (int d = 0; d < QUADS; ++d) query[d] = q[head + token * QUADS + d];
    float highest = -1e30f, total = 0;
    for (int start = 0; start < (SKIP_MASKED ? first + THREADS : tokens); start += KEYS) {
        const float4 *tile_keys = k + head + start * QUADS, *tile_values = v + head + start * QUADS;
        if (STAGED) {
            __syncthreads();
#pragma unroll
            for (int pass = 0; pass < KEYS * QUADS / THREADS; ++pass) {
                int i = pass * THREADS + threadIdx.x;
                keys[i] = tile_keys[i], values[i] = tile_values[i];
            }
            __syncthreads();
            tile_keys = keys, tile_values = values;
        }
#pragma unroll 1
        for (int j = 0; j < KEYS; ++j) {
            float4 dot = {};
#pragma unroll
            for (int d = 0; d < QUADS; ++d) {
                float4 key = tile_keys[j * QUADS + d];
                dot.x += query[d].x * key.x, dot.y += query[d].y * key.y;
                dot.z += query[d].z * key.z, dot.w += query[d].w * key.w;
            }
            float score = (dot.x + dot.y + dot.z + dot.w) * 0.17677670f + (start + j > token ? -1e30f : 0.f);
            float raised = fmaxf(highest, score), decay = __expf(highest - raised), weight = __expf(score - raised);
            highest = raised, total = total * decay + weight;
#pragma unroll
            for (int d = 0; d < QUADS; ++d) {
                float4 value = tile_values[j * QUADS + d];
                sum[d].x = sum[d].x * decay + weight * value.x, sum[d].y = sum[d].y * decay + weight * value.y;
                sum[d].z = sum[d].z * decay + weight * value.z, sum[d].w = sum[d].w * decay + weight * value.w;
            }
        }
    }
    float scale = 1 / total;
#pragma unroll
    for (int d = 0; d < QUADS; ++d)
        out[head + token * QUADS + d] = make_float4(sum[d].x * scale, sum[d].y * scale, sum[d].z * scale, sum[d].w * scale);
}
