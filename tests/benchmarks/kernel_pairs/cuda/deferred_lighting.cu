// Diffuse and specular light of a G-buffer 512 pixels wide. A thread makes one lobe of one pixel of a row.
constexpr int WIDTH = 512;

__device__ float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

template <class Lobe>
__device__ float gather_light(const float4* lights, int2 span, float3 point, float3 normal, float reach, Lobe lobe) {
    float sum = 0, falloff = 1 / (reach * reach);
#pragma unroll 4
    for (int i = span.x; i < span.y; ++i) {
        float4 light = lights[i];
        float3 to = {light.x - point.x, light.y - point.y, light.z - point.z};
        float squared = dot(to, to), inverse = rsqrtf(squared), window = __saturatef(1 - squared * falloff);
        float facing = __saturatef(dot(normal, to) * inverse);
        sum += light.w * window * window * facing * lobe(facing, to.z * inverse);
    }
    return sum;
}

extern "C" __global__ void __launch_bounds__(1024) deferred_lighting(
    const float4* surfaces, const float4* lights, const int2* spans, float* out, int height, float reach) {
    int x = LOBE_PER_WARP ? threadIdx.x % WIDTH : threadIdx.x / 2;
    int is_specular = LOBE_PER_WARP ? threadIdx.x / WIDTH : threadIdx.x % 2, rows = height / gridDim.x;
    for (int turn = 0; turn < rows; ++turn) {
        int y = INTERLEAVED ? turn * gridDim.x + blockIdx.x : blockIdx.x * rows + turn;
        float4 surface = surfaces[y * WIDTH + x];
        float3 point = {float(x) / WIDTH, float(y) / height, 0}, normal = {surface.x, surface.y, surface.z};
        float roughness = surface.w, sum = 0;  // the sky's roughness is 0
        if (roughness > 0 && is_specular)
            sum = gather_light(lights, spans[y], point, normal, reach, [&](float facing, float to_eye) {
                float half_squared = __fdividef((facing + normal.z) * (facing + normal.z), 2 + 2 * to_eye);
                float spread = __saturatef(half_squared) * (roughness - 1) + 1;
                return __fdividef(roughness, spread * spread);
            });
        else if (roughness > 0)
            sum = gather_light(lights, spans[y], point, normal, reach, [&](float facing, float to_eye) {
                float retro = roughness * (1 + to_eye) - 0.5f, grazing = 1 - facing, squared = grazing * grazing;
                return (1 + retro * squared * squared * grazing) * (1 + retro * (1 - normal.z));
            });
        out[(y * 2 + is_specular) * WIDTH + x] = sum;
    }
}
