// How many neighbours two vertices share. A warp searches one sorted list for the members of the other.
extern "C" __global__ void common_neighbours(const int2* __restrict__ links, const int* __restrict__ starts,
                                             const int* __restrict__ neighbours, int* out, int count) {
    int lane = threadIdx.x % 32, warp = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    int warps = gridDim.x * blockDim.x / 32, share = (count + warps - 1) / warps;
    for (int turn = 0; turn < share; ++turn) {
        int link = DEALT ? turn * warps + warp : warp * share + turn;
        if (link >= count) return;
        int2 ends = links[link];
        int2 one = {starts[ends.x], starts[ends.x + 1]}, other = {starts[ends.y], starts[ends.y + 1]};
        bool is_swapped = WALK_SHORTER && other.y - other.x < one.y - one.x;
        int2 walked = is_swapped ? other : one, searched = is_swapped ? one : other;
        int found = 0;
        for (int i = walked.x + lane; i < walked.y; i += 32) {
            int wanted = neighbours[i], at = searched.x;
            for (int span = searched.y - at; span > 1; span -= span / 2)
                if (neighbours[at + span / 2] <= wanted) at += span / 2;
            found += neighbours[at] == wanted;
        }
        found = __reduce_add_sync(~0u, found);
        if (lane == 0) out[link] = found;
    }
}
