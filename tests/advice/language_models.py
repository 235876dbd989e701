"""Advice for models of Hugging Face's transformers."""

import torch
from support import advice, main
from training import sgd, training
from transformers import AutoModelForCausalLM, LlamaConfig


def llama(words=4096, **options):
    config = LlamaConfig(
        vocab_size=words,
        hidden_size=512,
        intermediate_size=1024,
        num_hidden_layers=2,
        num_attention_heads=8,
    )
    return AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16, **options).cuda()


def trained(model, batch, length):
    ids = torch.randint(4096, (batch, length), device="cuda")
    return training(sgd(model), lambda: model(input_ids=ids, labels=ids, use_cache=False).loss)


@advice()
def library_attention(applied):
    return trained(llama(attn_implementation="sdpa" if applied else "eager"), 8, 2048)


@advice()
def library_loss(applied):
    model = llama(words=65536)
    if applied:
        model.loss_function = torch.compile(model.loss_function)
    return trained(model, 8, 2048)


# Rounding picks other tokens from random weights, so only their number is compared.
@advice(steps=3)
def static_cache(applied):
    model, prompt = llama().eval(), torch.randint(4096, (1, 32), device="cuda")
    options = {"cache_implementation": "static"} if applied else {}
    return lambda: (
        model.generate(prompt, min_new_tokens=24, max_new_tokens=24, pad_token_id=0, **options) >= 0
    ).sum()


if __name__ == "__main__":
    main()
