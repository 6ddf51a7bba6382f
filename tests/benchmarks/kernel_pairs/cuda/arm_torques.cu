// The torques with which a seven-joint arm holds a force at its tip, from Denavit-Hartenberg links.
#include "packed.cuh"

constexpr int JOINTS = 7, UNROLL = UNROLLED ? JOINTS : 1;
__constant__ float4 links[JOINTS];  // length, offset, and the cosine and sine of the twist

__device__ float3 blend(float a, float3 u, float b, float3 v) {
    return {a * u.x + b * v.x, a * u.y + b * v.y, a * u.z + b * v.z};
}

extern "C" __global__ void angles_by_joint(const float* angles, float* by_joint, int poses) {
    int pose = thread_in_grid();
    float of_pose[JOINTS];
    for (int joint = 0; joint < JOINTS; ++joint) of_pose[joint] = angles[pose * JOINTS + joint];
    for (int joint = 0; joint < JOINTS; ++joint) by_joint[joint * poses + pose] = of_pose[joint];
}

extern "C" __global__ void arm_torques(
    const float* angles, float* torques, int poses, float push_x, float push_y, float push_z) {
    int pose = thread_in_grid();
    float3 x = {1, 0, 0}, y = {0, 1, 0}, z = {0, 0, 1}, tip = {}, axes[JOINTS], origins[JOINTS];
#pragma unroll UNROLL
    for (int joint = 0; joint < JOINTS; ++joint) {
        axes[joint] = z;
        origins[joint] = tip;
        float sine, cosine;
        __sincosf(angles[BY_JOINT ? joint * poses + pose : pose * JOINTS + joint], &sine, &cosine);
        float4 link = links[joint];
        float3 turned = blend(-sine, x, cosine, y);
        x = blend(cosine, x, sine, y);
        tip = blend(1, blend(1, tip, link.x, x), link.y, z);
        y = blend(link.z, turned, link.w, z);
        z = blend(-link.w, turned, link.z, z);
    }
#pragma unroll UNROLL
    for (int joint = 0; joint < JOINTS; ++joint) {
        float3 lever = blend(1, tip, -1, origins[joint]), axis = axes[joint];
        torques[joint * poses + pose] = axis.x * (lever.y * push_z - lever.z * push_y) +
                                        axis.y * (lever.z * push_x - lever.x * push_z) +
                                        axis.z * (lever.x * push_y - lever.y * push_x);
    }
}
