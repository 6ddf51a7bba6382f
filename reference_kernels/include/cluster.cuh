// Clusters: blocks that run at once on neighbouring SMs and can reach each other's shared memory (sm_90).
#pragma once
#include "common.cuh"

DEVICE u32 cluster_rank() {
  u32 rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

// For every thread of the cluster. No block may be reached before it starts or after it exits.
DEVICE void cluster_sync() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

// The same without its GPU-wide fence, which is slow. Between blocks it orders only what was fenced by
// other means, such as new mbarriers.
DEVICE void cluster_sync_relaxed() {
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
  __syncthreads();
}

// Where block `rank` of the cluster has this block's shared variable.
DEVICE u32 cluster_address(const void* shared, u32 rank) {
  u32 address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(shared)), "r"(rank));
  return address;
}

DEVICE void store_in(u32 rank, float4* shared, const float (&values)[4]) {
  asm volatile("st.shared::cluster.v4.f32 [%0], {%1, %2, %3, %4};" ::"r"(cluster_address(shared, rank)),
               "f"(values[0]), "f"(values[1]), "f"(values[2]), "f"(values[3])
               : "memory");
}
