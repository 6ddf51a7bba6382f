"""Trains a small GPT to continue sequences that count upwards. Its flags are there to be ablated."""

import argparse

import torch
from torch import nn
from torch.nn import functional as F

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--amp", action="store_true", help="autocast to BF16")
parser.add_argument("--sdpa", action="store_true", help="PyTorch's fused attention")
parser.add_argument("--fused-adam", action="store_true")
parser.add_argument("--title", default="GPT", help="only names the run in the last line")
parser.add_argument("--steps", type=int, default=30)
options = parser.parse_args()

DEVICE, WIDTH, TOKENS = ("cuda", 1024, 1024) if torch.cuda.is_available() else ("cpu", 64, 16)
BATCH, HEADS, LAYERS, VOCABULARY = 8, 16, 4, 8192


def attention(query, key, value):
    if options.sdpa:
        return F.scaled_dot_product_attention(query, key, value, is_causal=True)
    scores = query @ key.mT / key.shape[-1] ** 0.5
    future = torch.ones(TOKENS, TOKENS, dtype=torch.bool, device=DEVICE).triu(1)
    return scores.masked_fill(future, -torch.inf).softmax(-1) @ value


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.out = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x):
        heads = self.qkv(x).view(BATCH, TOKENS, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        x = x + self.out(attention(*heads).transpose(1, 2).flatten(2))
        return x + self.mlp(x)


torch.manual_seed(0)
with torch.device(DEVICE):
    blocks = [Block() for _ in range(LAYERS)]
    model = nn.Sequential(nn.Embedding(VOCABULARY, WIDTH), *blocks, nn.Linear(WIDTH, VOCABULARY))
optimizer = torch.optim.AdamW(model.parameters(), 3e-4, fused=options.fused_adam or None)
for _ in range(options.steps):
    first = torch.randint(VOCABULARY, (BATCH, 1), device=DEVICE)
    tokens = (first + torch.arange(TOKENS + 1, device=DEVICE)) % VOCABULARY
    with torch.autocast(DEVICE, torch.bfloat16, enabled=options.amp):
        loss = F.cross_entropy(model(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(f"{options.title}: loss {loss.item():.3f} after {options.steps} steps")
