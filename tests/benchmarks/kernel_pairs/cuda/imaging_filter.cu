// A 7 x 7 filter with clamped borders. Blocks are 32 x 8, and a thread makes ROWS pixels of a column.
constexpr int TAPS = 7, RADIUS = 3, TILE_WIDTH = 32 + TAPS - 1, TILE_HEIGHT = 8 * ROWS + TAPS - 1;
__constant__ float constant_weights[TAPS * TAPS];

extern "C" __global__ void filter(const float* image, const float* weights, float* out, int width, int height) {
    int left = blockIdx.x * 32, top = blockIdx.y * 8 * ROWS, x = threadIdx.x, y = threadIdx.y * ROWS;
    auto pixel = [&](int row, int column) {
        return image[min(max(top + row - RADIUS, 0), height - 1) * width +
                     min(max(left + column - RADIUS, 0), width - 1)];
    };
    __shared__ float tile[TILE_HEIGHT][TILE_WIDTH];
    if (TILED) {
#pragma unroll
        for (int first = 0; first < TILE_HEIGHT * TILE_WIDTH; first += 256) {
            int i = first + threadIdx.y * 32 + x, row = i / TILE_WIDTH, column = i % TILE_WIDTH;
            if (row < TILE_HEIGHT) tile[row][column] = pixel(row, column);
        }
        __syncthreads();
    }
    float sums[ROWS] = {};
#pragma unroll
    for (int dy = 0; dy < TAPS; ++dy)
#pragma unroll
        for (int dx = 0; dx < TAPS; ++dx) {
            float weight = (CONSTANT ? constant_weights : weights)[dy * TAPS + dx];
#pragma unroll
            for (int row = 0; row < ROWS; ++row)
                sums[row] += weight * (TILED ? tile[y + row + dy][x + dx] : pixel(y + row + dy, x + dx));
        }
    for (int row = 0; row < ROWS; ++row) out[(top + y + row) * width + left + x] = sums[row];
}
