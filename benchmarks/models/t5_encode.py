"""Four layers of T5's encoder, in bf16."""

import torch
from support import measure, with_variant
from transformers import T5Config, T5EncoderModel

with torch.device("cuda"):
    config = T5Config(num_layers=4, d_model=1024, d_ff=2816, num_heads=16)
    model = T5EncoderModel(config).to(torch.bfloat16).eval()
    tokens = torch.randint(0, 32000, (256, 128))
model = with_variant(model, "T5Attention")

with torch.no_grad():
    measure(lambda: model(tokens).last_hidden_state)
