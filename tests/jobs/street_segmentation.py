"""Scores a MobileNetV3 segmentation model on street scenes by mean intersection over union.

Usage: street_segmentation.py bad | good | FIX[,FIX...]. Prints the time of one validation batch.
"""

import os
import sys
import time

import numpy as np
import torch
from torchvision.models.segmentation import lraspp_mobilenet_v3_large

FIXES = {
    "device_metric": "accumulate the confusion matrix on the GPU instead of in NumPy",
    "pin": "pinned batches and non-blocking copies",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
BATCH, HEIGHT, WIDTH = (4, 512, 1024) if GPU else (1, 64, 64)
CLASSES, IGNORE = 19, 255
WARMUP, STEPS = (3, 20) if GPU else (1, 1)


def make_batch():
    images = torch.randint(256, (BATCH, 3, HEIGHT, WIDTH), dtype=torch.uint8)
    regions = torch.randint(CLASSES + 2, (BATCH, HEIGHT // 16, WIDTH // 16), dtype=torch.uint8)
    regions[regions >= CLASSES] = IGNORE
    return images, regions.repeat_interleave(16, 1).repeat_interleave(16, 2)


def confusion_numpy(predicted, labels):
    valid = labels != IGNORE
    counts = np.bincount(CLASSES * labels[valid].astype(int) + predicted[valid], None, CLASSES**2)
    return counts.reshape(CLASSES, CLASSES)


def confusion_torch(predicted, labels):
    cells = torch.where(labels != IGNORE, CLASSES * labels.long() + predicted, CLASSES**2)
    counts = torch.bincount(cells.flatten(), minlength=CLASSES**2 + 1)
    return counts[:-1].view(CLASSES, CLASSES)


def mean_iou(confusion):
    hits = confusion.diagonal()
    return float((hits / (confusion.sum(0) + confusion.sum(1) - hits).clip(min=1)).mean())


def build(fixes):
    torch.manual_seed(0)
    model = lraspp_mobilenet_v3_large(weights=None, weights_backbone=None, num_classes=CLASSES)
    dtype = torch.float16 if GPU else torch.float32
    model = model.to(DEVICE, dtype).eval()
    pin = "pin" in fixes and GPU
    batches = [[t.pin_memory() if pin else t for t in make_batch()] for _ in range(4)]
    scores = []

    @torch.inference_mode()
    def evaluate(steps):
        confusion = 0
        for step in range(steps):
            images, labels = batches[step % 4]
            images = images.to(DEVICE, non_blocking=pin).to(dtype) / 127.5 - 1
            predicted = model(images)["out"].argmax(1)
            if "device_metric" in fixes:
                confusion += confusion_torch(predicted, labels.to(DEVICE, non_blocking=pin))
            else:
                confusion += confusion_numpy(predicted.cpu().numpy(), labels.numpy())
        scores.append(mean_iou(confusion))
        if GPU:
            torch.cuda.synchronize()

    evaluate(WARMUP)

    def measure():
        start = time.perf_counter()
        evaluate(STEPS)
        return (time.perf_counter() - start) * 1000 / STEPS

    return measure


if __name__ == "__main__":
    chosen = {"bad": [], "good": FIXES}.get(sys.argv[1], sys.argv[1].split(","))
    print(f"ms={build(set(chosen))():.3f}")
