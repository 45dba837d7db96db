"""The family of a problem, from its file name."""

import re

MODEL_LEVEL = 3

# Tried in this order on each word. The family is inside the operation's digest, so the rules must not change.
_RULES = (
    *((name, name) for name in ("attention", "layernorm", "rmsnorm", "groupnorm", "batchnorm", "instancenorm")),
    ("norm", "normalization"),
    ("matmul|matrix|gemm|linear|^b?mm$", "gemm"),
    ("conv", "conv"),
    ("softmax", "softmax"),
    ("pool", "pooling"),
    ("crossentropy", "cross-entropy"),
    ("^kl", "kl-divergence"),
    ("cosine", "cosine-similarity-loss"),
    ("loss|mse|hinge|huber|triplet", "loss"),
    ("cumsum|cumprod|scan|exclusive", "scan"),
    ("^(sum|mean|max|min|argmax|argmin|product|reduction)$", "reduction"),
    ("elu|sigmoid|tanh|swish|softplus|softsign|mish", "activation"),
)


def family_of(level: int, name: str) -> str:
    if level == MODEL_LEVEL:
        return "model"
    words = re.findall(r"[a-z0-9]+", name.lower())
    return next((family for word in words for pattern, family in _RULES if re.search(pattern, word)), "other")
