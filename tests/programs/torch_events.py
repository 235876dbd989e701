"""Right: the events are recorded on the stream that runs the work, and the last is waited for."""

import torch

RUNS = 50

inputs = torch.ones(1 << 26, device="cuda")
outputs = torch.empty_like(inputs)
start = torch.cuda.Event(enable_timing=True)
end = torch.cuda.Event(enable_timing=True)

for _ in range(3):
    torch.neg(inputs, out=outputs)

start.record()
for _ in range(RUNS):
    torch.neg(inputs, out=outputs)
end.record()
end.synchronize()

ms = start.elapsed_time(end) / RUNS
print(f"latency_ms={ms:.4f} bandwidth={2 * inputs.nbytes / ms / 1e6:.0f} GB/s")
