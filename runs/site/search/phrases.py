"""Turns everyday phrasing into the words and named sizes that a query is made of."""

import re
from collections.abc import Callable
from typing import NamedTuple

# What each kind of size goes by, in questions and in sources' own names and labels.
SIZE_NAMES = {
    "kv_heads": "(?:kv|key value) heads?|kvh|hkv|n ?kv",
    "head_dim": "head (?:dim(?:ension)?|size)|d head|hd|h ?dim",
    "heads": "(?:(?:q|query|attention) )?heads?",
    "inter": "(?:(?:moe|expert) )?(?:inter(?:mediate)?|ffn)(?: hidden| local)?|d ff",
    "hidden": "hidden|(?:d|dim) model|model dim(?:ension)?",
    "vocab": "vocab(?:ulary)?",
    "batch": "batch|bsz?|concurrency|(?:concurrent )?(?:requests|sequences|seqs|users)",
    "seq": "(?:(?:input|prompt|kv|max) )?seq(?:uence)?|isl|(?:tokens? (?:of )?)?(?:context|ctx|prompts?)|"
    "input(?: tokens)?(?! features)|"
    "(?:kv(?: cache)?|cache|input) len(?:gth)?|cached tokens|length|tokens (?:in|of) (?:the )?(?:kv )?cache",
    "tokens": "(?:total )?tokens?|b ?[x*] ?t",
    "output": "osl|(?:output|new|generated) tokens|tokens out|out(?:put)?(?! features)",
    "experts": "(?:routed )?experts",
    "topk": "top k|top|active(?: experts)?",
    "tp": "tp|tensor parallel(?:ism)?",
    "ep": "ep|expert parallel(?:ism)?",
    "gpus": "gpus|cards|world size",
    "rows": "rows",
    "width": "width|col(?:umn)?s",
    "channels": "channels",
    "in_features": "in(?:put)? features",
    "out_features": "out(?:put)? features",
    "window": "(?:sliding )?window",
    "elements": "elements?|elems|numel",
}
_NAMES = {
    name: re.compile(
        f"(?:(?:num(?:ber of)?|n) )?(?:{way})(?: (?:size|len(?:gth)?|dim(?:ension)?|degree|count))?".replace(
            " ", "[ _-]?"
        ),
        re.IGNORECASE,
    )
    for name, way in SIZE_NAMES.items()
}
_NAME = "|".join(pattern.pattern for pattern in _NAMES.values())
_NUMBER = r"[0-9]+(?:,[0-9]{3})*k?"
_PART = re.compile(
    rf"(?<![\w=<>.:#\[])(?:(?P<name>{_NAME}|[bchkmntv](?= {_NUMBER}))(?![a-z_=<>])"
    rf"|(?<![a-z]-)(?P<number>{_NUMBER})(?![\w×*]|[.-]+[0-9]| ?x ?[0-9]))"
    rf"|(?<=[a-z-])(?P<glued>{_NUMBER})(?![\w.])",
    re.IGNORECASE,
)
_BETWEEN = re.compile(r"(?:[ :~-]|\b(?:of|is|at|to|way|about|around)\b)*", re.IGNORECASE)
GEFORCE_NUMBER = re.compile("[345]0[6-9]0")  # in `4090 hidden 2048`, 4090 is a GPU and not a size

_GPU = "(?:[abhl]|gb|mi)[0-9]{2,3}[sx]?"
_OWN_UNIT = "tflop(?:s|/s)?|[gt]b/s|tok(?:en)?s?(?:/s(?:ec)?| per second| a second)|tps|[mµμu]s|%|x(?= slower| faster)"
_NOT = "without|w/o|excluding|except|other than|apart from|besides|not|no|non|"
_NOT += "(?:(?:any|every)thing|any kernel|all) but|(?:that|which) (?:(?:is|are)n['’]?t|(?:does|do)(?:n['’]?t| not) use)"
_PERCENTILE = "(?:50|9[059]) (?:latency|ttft|tpot|itl|inter|time|e2e)"
_BLOCKS = "block.?(?:wise|scale[ds]?|scaling)"
_BYTES = {"k": 2**10, "m": 2**20, "g": 2**30}
_COUNTS = {"two": "2", "four": "4", "eight": "8"}


def _message_size(size: re.Match[str]) -> str:
    """Return a size in bytes as a named one, in a question about an all-reduce. Elsewhere `kb` is KernelBench."""
    return f"bytes={int(size[1]) * _BYTES[size[2].lower()]}" if "allreduce" in size.string.lower() else size[0]


def _without_own_figure(figure: re.Match[str]) -> str:
    """Drop a time or a rate that the asker measured. Keep its number if that belongs to the word before it."""
    before = figure.string[: figure.start()].rstrip(" =")
    is_named = bool(re.search(rf"(?i)\b(?:{_NAME}|rtx|pro)$", " ".join(before.split()[-4:])))
    if is_named and any(size.end == len(before) for size in named_sizes(before)):
        is_named = False  # that name has its number already, as in `4k context 120 tok/s`
    return figure[1] if is_named or GEFORCE_NUMBER.fullmatch(figure[1]) else ""


def _millions(size: re.Match[str]) -> str:
    return f"{int(size[1]) * 1024}k"


_REWRITES: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"\ball.reduce\b": "allreduce",
    r"\b(?:[2-9]|two|four|multi(?:ple)?).nodes?\b(?: of [0-9]+)?": "multinode",
    r"\bw8a8\b": lambda name: "" if re.search("(?i)(int|fp)8", name.string) else "int8",
    r"\b([0-9]+k?) tokens ?[x×] ?(?=[0-9])": r"\1x",
    r"\bd(64|128|256)\b(?![_-])": r"head_dim=\1",
    r"\bllama\.cpp\b": "llamacpp",
    r"(?<![\w.-])(?![48]0 ?g)([0-9]{1,4}) ?([kmg])i?b\b(?!/)": _message_size,
    r"(?<![\w.-])([0-9]{1,2})m(?=.(?:tokens?|context|ctx|elements|seq))": _millions,
    r"(?:(?<=context )|(?<=ctx ))([0-9]{1,2})m\b": _millions,
    r"\bkb\b": "kernelbench",
    r"\b(?:level|lvl)[ _-]?([1-4])\b|\bl([1-3])\b(?![ -]?(?:norm|loss|cache|flush))": r"level:\1\2",
    r"(level:[1-4])[/-]([0-9]{1,3})(?![0-9])_?": r"\1 problem\2 ",
    r"(?<![\w.-])([0-9]{1,3})_([a-z]\w*)(?:\.py)?": r"problem\1 \2",
    rf"(?:\b(?:problem|task|prob)\.? ?(?:number |no\.? ?)?#?|(?<!\S)#|\bp(?!{_PERCENTILE}))([0-9]+)\b": r"problem\1",
    r"\b(?:forward|fwd)(?: pass)? ?(?:\+|/|&|and|plus) ?(?:backward|bwd)s?\b": "full",
    r"\bno[ _-]grad(?:[ _-]forward)?\b": "no-grad-forward",
    r"\brotary(?: position(?:al)?)?(?: embeddings?)?\b": "rope",
    r"\bjensen.shannon(?: div(?:ergence)?)?\b": "jsd",
    r"\btotal variation(?: distance)?\b": "tvd",
    r"\bflce\b": "fused linear cross entropy",
    r"\bflash.?decod(?:e|ing)\b": "decode attention",
    r"\bmatrix.multipl(?:ies|ications)\b": "matmul",
    r"\binter.token\b": "itl",
    r"\bce\b": "cross entropy",
    r"\bmixture.of.experts\b": "moe",
    r"\b(?:multi.head )?latent attention\b": "mla",
    rf"\b(?:{_BLOCKS}|block).fp8\b|\bfp8.(?:with )?(?:{_BLOCKS}|block)\b": "fp8_block",
    rf"\bfp8\b(?! kv)(.*?)\b{_BLOCKS}\b|\b{_BLOCKS}\b(.*?)\bfp8\b(?! kv)": r"fp8_block\1\2",
    r"\bfp8 (?:kv(?:.cache)?)\b(?!.heads)|\bkv.cache (?:in |is |dtype )?fp8\b": "cache=fp8",
    r"\b(?:bf16|bfloat16) (?:kv.)?cache\b": "cache=bf16",
    r"\b(?:without|w/o|no|not) (?:fp8|quanti[sz]ation|quanti[sz]ed)\b(?![_ ](?:block|cache))": "bf16",
    r"\bunquanti[sz]ed\b": "bf16",
    r"\b([0-9]+) prompts of ([0-9]+k?)(?: tokens)?\b": r"batch \1, prompt \2",
    r"\b([0-9]+) (?:sequences|seqs|requests) of ([0-9]+k?)(?: tokens)?\b": r"batch \1, seq \2",
    r"\bcontext(?=.(?:attention|attn|mla|phase)\b)": "prefill",
    r"\b(?:(?:a )?single|one).(?:request|sequence|user|stream|token(?! decode))\b": "batch 1",
    r"\b([0-9]+) ?[/:] ?([0-9]+) heads\b|\b([0-9]+) ?q(?:uery)? ?[/,] ?([0-9]+) ?kv(?: heads)?\b": (
        r"\1\3 heads, \2\4 kv heads,"
    ),
    r"\bgqa ([0-9]+)/([248]|16)\b": r"attention \1 heads, \2 kv heads,",
    r"\(?m ?[,x×/] ?n ?[,x×/] ?k\)?[ =:]*\(?([0-9]+)[ ,x×/]+([0-9]+)[ ,x×/]+([0-9]+)\)?": r"m=\1 n=\2 k=\3",
    r"\b([mnk]) ?: ?(?=[0-9])": r"\1=",
    r"\bheads \(([0-9]+) kv\)": r"heads, \1 kv heads",
    r"\bm([0-9]+)[ ,x_]*n([0-9]+)[ ,x_]*k([0-9]+)\b": r"m=\1 n=\2 k=\3",
    r"\b([a-z])=([a-z])=([a-z])=([0-9]+k?)\b": r"\1=\4 \2=\4 \3=\4",
    r"\b([a-z])=([a-z])=([0-9]+k?)\b": r"\1=\3 \2=\3",
    r"(?<![0-9])([48]0) ?gb?\b": r"\1GB",
    rf"\b([0-9]{{2,3}}) ?gb ({_GPU})\b": r"\2 \1GB",
    rf"\b({_GPU} [0-9]{{2,3}}) gb\b": r"\1GB",
    rf"\b(?:a )?(?:single|one)(?= (?:nvidia )?{_GPU}\b| gpu\b)": "gpus=1",
    **{rf"\b{word}(?= {_GPU}s?\b| gpus\b)": f"gpus={digit}" for word, digit in _COUNTS.items()},
    rf"(?<![\w.=-])([1248]|16)(?: ?[x×*] ?| (?=\S+s\b)| (?<=\bon . ))(?={_GPU}s?\b)": r"gpus=\1 ",
    rf"\b({_GPU}) ?[x×] ?([1248]|16)\b": r"\1 gpus=\2",
    rf"\b(?=[a-z]+ )({_NAME})=(?=[0-9]+k?\b(?!\.\.|[.-][0-9]))": r"\1 ",
    rf"~?\b([0-9][0-9.,]*k?) ?(?:{_OWN_UNIT})(?![\w/])": _without_own_figure,
    r"\b(?:tflop|[gt]b|tok(?:en)?)s?/s(?:ec(?:ond)?)?\b": "throughput",
    r"\bfa-?([234])\b|\bflash.?att(?:entio)?n.?v?([234])\b": r"attention flashattention\1\2",
    r"\bflash.att(?:entio)?n\b": "flashattention",
    r"\bsilu.?and.?mul\b": "siluandmul",
    rf"\b(?:{_NOT})[ -](?!grad)(?:(?:using|with|for|an?|the|from) )?(?=[a-z])": "not:",
    r"(?<=\w)['’](?:s|re|ve|m|d|ll)\b|n['’]t\b": "",
}

# A filter's value, a setting's, and a slug are names already: `op:kernelbench-l2-77` has no level in it to reword.
_EXACT = re.compile(
    r"""((?<!\S)(?:(?!level:|shape:|pass:|problem:)[a-z]+:(?:"[^"]*"|[^\s0-9]\S*)|(?:op|impl):\S+"""
    r"|\w+=[a-z][\w.-]*(?!\S)|kernelbench-l[0-9]-[0-9]+-\S+|[\w-]+--\S+))"
)


_ASKS_MEMORY = re.compile(r"(?i)\b(?:(?:peak|much|less|more) memory|memory (?:us[ae]|footprint|saving|consum|vs)|vram)")
_ASKS_PRICE = re.compile(r"(?i)\b(?:costs? per (?!layer|step|call|token)|pric(?:es?|ing)\b|dollars?\b)|\$")


class NamedSize(NamedTuple):
    start: int
    end: int
    name: str  # one of `SIZE_NAMES`, or a letter
    number: str


def size_kind(name: str) -> str | None:
    """Return the key of `SIZE_NAMES` that a name stands for, such as `seq` for “sequence length”, or None."""
    return next((kind for kind, pattern in _NAMES.items() if pattern.fullmatch(name)), None)


def reworded(query: str) -> str:
    """Return the query with known phrases in their standard form. Filters' values and slugs are left alone."""
    parts = _EXACT.split(query)
    for pattern, plain in _REWRITES.items():
        parts[::2] = [re.sub(pattern, plain, part, flags=re.IGNORECASE) for part in parts[::2]]
    return "".join(parts)


def other_measure(query: str, *, has_memory: bool) -> str:
    """Return a sentence if the query asks for something other than speed, which its answer does not give."""
    if _ASKS_PRICE.search(query):
        return "This site has no prices."
    return "This goes by time, and not by memory." if _ASKS_MEMORY.search(query) and not has_memory else ""


def pieces_of(word: str) -> str:
    """Put spaces between the pieces of a word: `LigerRMSNorm` has three, and `A100-80GB` two."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z][a-z]|[A-Z]{3}|[123][dD]\b)|(?<=[A-Z]{2})(?=[A-Z][a-z])", " ", word)


def named_sizes(query: str) -> list[NamedSize]:
    """Return the sizes that are written as a name and a number, such as `hidden size 4096` or `32 heads`.

    Where names and numbers alternate in a chain, its ends decide which number goes with which name.
    """
    chains: list[list[re.Match[str]]] = []
    for part in _PART.finditer(_EXACT.sub(lambda exact: "=" * len(exact[0]), query)):
        last = chains[-1][-1] if chains else None
        follows = (
            last and bool(last["name"]) != bool(part["name"]) and _BETWEEN.fullmatch(query, last.end(), part.start())
        )
        if follows:
            chains[-1].append(part)
        elif not part["glued"] and not GEFORCE_NUMBER.fullmatch(part[0]):
            chains.append([part])
    found = []
    for chain in chains:
        paired = chain[1:] if len(chain) % 2 and not chain[0]["name"] else chain
        for first, second in zip(paired[::2], paired[1::2], strict=False):
            name, number = (first, second) if first["name"] else (second, first)
            found.append(NamedSize(first.start(), second.end(), size_kind(name[0]) or name[0], number[0].lower()))
    return found
