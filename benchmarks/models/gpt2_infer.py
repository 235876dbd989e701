"""Four layers of GPT-2 read a batch of prompts."""

import torch
from support import measure, with_variant
from transformers import GPT2Config, GPT2Model

with torch.device("cuda"):
    model = GPT2Model(GPT2Config(n_layer=4, n_embd=1024, n_head=16)).half().eval()
    tokens = torch.randint(0, 50000, (32, 1024))
model = with_variant(model, "NewGELUActivation")

with torch.no_grad():
    measure(lambda: model(tokens, use_cache=False).last_hidden_state)
