// The cost of each noisy control sequence of a path-integral controller, on a bicycle model.
#include "packed.cuh"

constexpr int HORIZON = 64;
constexpr float TICK = 0.05f, WHEELBASE = 2.7f;

extern "C" __global__ void rollout_costs(const STORED* noise, float* costs, int rollouts) {
    int rollout = thread_in_grid();
    float x = 0, y = 0, heading = 0, speed = 8, cost = 0;
#pragma unroll 8
    for (int t = 0; t < HORIZON; ++t) {
        auto control = load_packed<2>(noise, TIME_MAJOR ? t * rollouts + rollout : rollout * HORIZON + t);
        float steering = 0.15f * float(control.at[0]), throttle = control.at[1], sine, cosine;
        FAST ? __sincosf(heading, &sine, &cosine) : sincosf(heading, &sine, &cosine);
        x += TICK * speed * cosine;
        y += TICK * speed * sine;
        heading += TICK / WHEELBASE * speed * (FAST ? __tanf(steering) : tanf(steering));
        speed += TICK * throttle;
        float nearness = -0.1f * ((x - 15) * (x - 15) + (y - 1) * (y - 1));
        cost += y * y + throttle * throttle + 20 * (FAST ? __expf(nearness) : expf(nearness));
    }
    costs[rollout] = cost;
}
