"""A wheel's tables and serving runs, from which a whole model can be estimated."""

from itertools import product

from tests.support.wheels import ATTENTION, EXPERTS, row

SPEEDS = {"SGLang": 1, "TRTLLM": 1.1, "VLLM": 2}
HEADER = "id,silicon_data_source,backend,backend_version,model_path,system,mode,isl,osl,gemm_quant_mode,batch_size,"
HEADER += "tp_size,pp_size,attention_dp_size,moe_ep_size,silicon_ttft_ms,silicon_tpot_ms\n"


def tables():
    """A GEMM takes n × k / 2²⁰ + m / 8 µs in SGLang, and half that in fp8. Decode attention takes 400 µs."""
    found = {"gemm": [], "generation_attention": [], "context_attention": [], "custom_allreduce": []}
    for name, speed in SPEEDS.items():
        for m, n, k, dtype in product((64, 8192), (4096, 6144, 32768), (4096, 16384), ("bfloat16", "fp8")):
            us = (n * k / 2**20 + m / 8) * speed * (1 if dtype == "bfloat16" else 0.5)
            found["gemm"].append(row(name, us * (1 if m == 64 else 12), {"gemm_dtype": dtype, "m": m, "n": n, "k": k}))
        for heads, step, cache in product((32, 16), (2047, 4095), ("bfloat16", "fp8")):
            us = 400 * speed * heads / 32 * (step + 1) / 4096
            us *= 1 if cache == "bfloat16" else {"TRTLLM": 0.4}.get(name, 0.9)
            sizes = {"num_heads": heads, "num_key_value_heads": heads // 4, "step": step, "kv_cache_dtype": cache}
            found["generation_attention"].append(row(name, us, ATTENTION | sizes))
        prompts = {"batch_size": 4, "isl": 2048, "step": 0}
        found["context_attention"].append(row(name, 1000 * speed, ATTENTION | prompts))
    message = {"allreduce_dtype": "bfloat16", "num_gpus": 2, "message_size": 262144, "backend": "any"}
    found["custom_allreduce"] = [
        row("SGLang", 10, message, kernel_source="custom_graph"),
        row("VLLM", 5, message, kernel_source="custom_eager") | {"framework": "vLLM"},
    ]
    experts = EXPERTS | {"moe_ep_size": 2}
    return found | {"moe": [row("SGLang", 1000, EXPERTS), row("SGLang", 600, experts, kernel_source="other")]}


def serving_runs(factor=1.25):
    """Forty runs of one set-up, which are `factor` times as slow as their estimate, and two odd ones."""
    line = "a,/home/someone/runs.csv,sglang,0.8,acme/Heron-8B-Instruct,h100_sxm,agg,{},,{},1,1,{},,{},{}\n"
    lines = [line.format("2048,4096", 64, "", 100, 25.96 * factor)] * 40
    lines += [line.format("8192,8", 2, 4, 9000, 50), line.format("2048,0", 64, 0, 100, 20)]
    return {"systems/silicon_sample.csv": HEADER + "".join(lines)}
