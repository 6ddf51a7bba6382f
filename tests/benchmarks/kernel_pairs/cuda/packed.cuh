// Neighbouring elements that move in one instruction.
#pragma once
#include <cuda_fp16.h>

template <class Element, int COUNT>
struct alignas(sizeof(Element) * COUNT) Packed {
    Element at[COUNT];
};

template <int COUNT, class Element>
__device__ Packed<Element, COUNT> load_packed(const Element* from, int index) {
    return reinterpret_cast<const Packed<Element, COUNT>*>(from)[index];
}

template <int COUNT, class Element>
__device__ void store_packed(Element* to, int index, Packed<Element, COUNT> values) {
    reinterpret_cast<Packed<Element, COUNT>*>(to)[index] = values;
}

__device__ inline int thread_in_grid() { return blockIdx.x * blockDim.x + threadIdx.x; }
