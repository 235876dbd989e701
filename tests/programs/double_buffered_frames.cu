// Right: a frame's time runs from one completion to the next. The following frame is always in
// flight when the clock is read, which is the purpose of the pipeline.
#include <chrono>
#include <cstdio>
#include <cstring>

constexpr int kFrameQuads = 1 << 14, kVolumeQuads = 1 << 25, kFrames = 12;
constexpr size_t kFrameBytes = kFrameQuads * sizeof(float4);

__global__ void back_project(float4* volume, const float4* frame) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 v = volume[i], f = frame[i % kFrameQuads];
  volume[i] = make_float4(v.x + f.x, v.y + f.y, v.z + f.z, v.w + f.w);
}

struct Slot {
  float4 *host, *device;
  cudaEvent_t uploaded, finished;
};

int main() {
  cudaStream_t copy, compute;
  cudaStreamCreateWithFlags(&copy, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&compute, cudaStreamNonBlocking);
  float4* volume;
  cudaMalloc(&volume, kVolumeQuads * sizeof(float4));
  cudaMemsetAsync(volume, 0, kVolumeQuads * sizeof(float4), compute);
  Slot slots[2];
  for (Slot& slot : slots) {
    if (cudaMallocHost(&slot.host, kFrameBytes) != cudaSuccess) return 1;
    cudaMalloc(&slot.device, kFrameBytes);
    cudaEventCreateWithFlags(&slot.uploaded, cudaEventDisableTiming);
    cudaEventCreateWithFlags(&slot.finished, cudaEventDisableTiming);
  }
  const auto submit = [&](int frame) {
    Slot& slot = slots[frame % 2];
    std::memset(slot.host, 0x30 + frame, kFrameBytes);
    cudaMemcpyAsync(slot.device, slot.host, kFrameBytes, cudaMemcpyHostToDevice, copy);
    cudaEventRecord(slot.uploaded, copy);
    cudaStreamWaitEvent(compute, slot.uploaded);
    back_project<<<kVolumeQuads / 256, 256, 0, compute>>>(volume, slot.device);
    cudaEventRecord(slot.finished, compute);
  };

  std::chrono::steady_clock::time_point finished_at[kFrames];
  submit(0);
  for (int frame = 0; frame < kFrames; ++frame) {
    if (frame + 1 < kFrames) submit(frame + 1);
    cudaEventSynchronize(slots[frame % 2].finished);
    finished_at[frame] = std::chrono::steady_clock::now();
  }
  for (int frame = 2; frame < kFrames; ++frame) {
    const std::chrono::duration<double> gap = finished_at[frame] - finished_at[frame - 1];
    std::printf("frame %2d  %.3f ms  %.0f fps\n", frame, 1e3 * gap.count(), 1 / gap.count());
  }
  return cudaGetLastError() != cudaSuccess;
}
