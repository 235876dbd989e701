"""MobileNetV2 classifies a batch of images."""

import torch
import torchvision
from support import measure, with_variant

model = torchvision.models.mobilenet_v2().cuda().half().eval()
images = torch.randn(256, 3, 224, 224, device="cuda", dtype=torch.half)
model = with_variant(model, "InvertedResidual")

with torch.no_grad():
    measure(lambda: model(images))
