import torch
from common import llama, measure

model = llama().eval()
ids = torch.randint(3, 32000, (1, 128), device="cuda")
measure(
    lambda: model.generate(
        ids,
        attention_mask=torch.ones_like(ids),
        max_new_tokens=32,
        min_new_tokens=32,
        do_sample=False,
        pad_token_id=0,
    ),
    1,
    per=32,
)
