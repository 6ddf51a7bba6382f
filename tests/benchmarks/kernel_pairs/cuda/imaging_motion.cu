// A block matches one 16 x 16 macroblock, and a thread sums the absolute differences at one displacement.
// The reference frame is 16 pixels wider and taller.
extern "C" __global__ void motion_costs(const float* frame, const float* reference, float* costs, int width) {
    __shared__ float macroblock[16][16], window[32][PITCH];
    int x = threadIdx.x, y = threadIdx.y, wider = width + 16;
    frame += 16 * (blockIdx.y * width + blockIdx.x);
    reference += 16 * (blockIdx.y * wider + blockIdx.x);
    if (TILED) {
        macroblock[y][x] = frame[y * width + x];
        for (int down = 0; down < 32; down += 16)
            for (int right = 0; right < 32; right += 16)
                window[y + down][x + right] = reference[(y + down) * wider + x + right];
        __syncthreads();
    }
    float cost = 0;
#pragma unroll 2
    for (int row = 0; row < 16; ++row)
#pragma unroll
        for (int column = 0; column < 16; ++column)
            cost += fabsf(TILED ? macroblock[row][column] - window[y + row][x + column]
                                : frame[row * width + column] - reference[(y + row) * wider + x + column]);
    costs[(blockIdx.y * gridDim.x + blockIdx.x) * 256 + y * 16 + x] = cost;
}
