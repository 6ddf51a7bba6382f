// The Lion optimizer: each weight decays, and moves by the sign of a blend of its momentum and its gradient.
#include "packed.cuh"

extern "C" __global__ void lion_step(__half* weights, MOMENT* momenta, const __half* gradients, float rate,
                                     float decay) {
    int group = thread_in_grid();
    auto weight = load_packed<WIDTH>(weights, group), gradient = load_packed<WIDTH>(gradients, group);
    auto momentum = load_packed<WIDTH>(momenta, group);
#pragma unroll
    for (int i = 0; i < WIDTH; ++i) {
        float w = weight.at[i], m = momentum.at[i], g = gradient.at[i];
        float sign = copysignf(1, 0.9f * m + 0.1f * g);
        weight.at[i] = DECAY_FIRST ? w * (1 - rate * decay) - rate * sign : w - rate * (sign + decay * w);
        momentum.at[i] = 0.99f * m + 0.01f * g;
    }
    store_packed(weights, group, weight);
    store_packed(momenta, group, momentum);
}
