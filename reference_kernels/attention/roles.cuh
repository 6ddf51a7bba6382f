// A block as one producer and two consumer warpgroups, which meet only at the rings' barriers.
#pragma once
#include "ring.cuh"
#include "warpgroup_products.cuh"

constexpr int CONSUMER_WARPS = QUERIES / 16;

struct Shared {
  Ring<QUERIES, 2> queries;
  Ring<KEYS, 2, CLUSTER> keys, values;
};

// How many tiles have passed through the rings. Producer and consumers each keep their own count.
struct Progress {
  u32 queries = 0, keys = 0;
};

DEVICE void produce(Shared& shared, Progress& at, const Rows& rows, const TensorMap& q, const TensorMap& k,
                    const TensorMap& v) {
  shared.queries.request_when_free(at.queries++, q, rows.head, rows.first);
  for (int tile = 0; tile < rows.key_tiles(); ++tile, ++at.keys) {
    shared.keys.request_when_free(at.keys, k, rows.key_head(), tile * KEYS);
    shared.values.request_when_free(at.keys, v, rows.key_head(), tile * KEYS);
  }
}

// The producer needs one thread and few registers, so its warpgroup hands most of them to the consumers.
template <class Producer, class Consumer>
DEVICE void play_roles(Shared& shared, Producer producer, Consumer consumer) {
  if (threadIdx.x == 0) shared.queries.init(), shared.keys.init(), shared.values.init();
  CLUSTER > 1 ? cluster_sync() : __syncthreads();
  const int warp = warp_index();
  if (warp >= CONSUMER_WARPS) {
    shrink_registers<40>();
    if (threadIdx.x == CONSUMER_WARPS * WARP) producer();
  } else {
    grow_registers<232>();
    consumer(warp * 16);
  }
  if (CLUSTER > 1) cluster_sync();  // the other block may still be releasing tiles into this one
}
