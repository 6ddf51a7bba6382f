// An epilogue as a pass of its own over a product's result, a run for each thread.
#include "epilogues.cuh"

extern "C" __global__ void layer_pointwise(const bf16* product, int m, int n, const EPILOGUE epilogue) {
  const u32 first = (blockIdx.x * blockDim.x + threadIdx.x) * RUN, row = first / n, col = first % n;
  if (row >= m) return;
  Run run, fetched;
  load(run, product + first);
  epilogue.fetch(fetched, row, col, n);
  epilogue.apply(run, fetched, row, col, n);
}
