import torch
from common import GOOD, llama, measure
from transformers.models.llama.modeling_llama import LlamaRMSNorm

if GOOD:
    LlamaRMSNorm.forward = lambda m, x: torch.nn.functional.rms_norm(
        x, m.weight.shape, m.weight, m.variance_epsilon
    )
model = llama().train()
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=GOOD or None)
ids = torch.randint(0, 32000, (4, 2048), device="cuda")


def step() -> None:
    loss = model(input_ids=ids, labels=ids, use_cache=False).loss
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    optimizer.zero_grad()


measure(step, 6)
