"""KernelBench run folders with invented figures, and sets made of them."""

import io
import json
import zipfile

from attestations.models import SetProposal
from attestations.sets.drafts import SetDraft
from attestations.sets.proposing import propose
from runs.importers.kernelbench.index import level_problems
from tests.support import cast
from tests.support.catalogue import stats

GPU = "NVIDIA L40S"
CONFIGURATION = """level: 1
model_name: /home/SECRET/checkpoints/{model}
precision: {precision}
runs_dir: /home/SECRET/runs
api_key: sk-SECRET
subset: !!python/tuple
- null
"""


def sample(ms, number=0):
    """None is a wrong kernel."""
    outcome = {"compiled": True, "correctness": bool(ms), "runtime": ms or -1.0, "runtime_stats": {}}
    return outcome | {"sample_id": number, "metadata": {"hardware": GPU, "correctness_issue": "" if ms else "x"}}


def kernel(model, problem, number=0):
    return f"class ModelNew:  # <b>{model}</b> for problem {problem}, try {number}\n    pass\n"


def run_folder(times, model="heron", precision="fp32", baseline_ms=100.0):
    """`times` has each problem's time in ms, or a list of its samples'. By path."""
    tried = {problem: ms if isinstance(ms, list) else [ms] for problem, ms in times.items()}
    results = {problem: [sample(ms, number) for number, ms in enumerate(own)] for problem, own in tried.items()}
    files = {"eval_results.json": json.dumps(results), "pass_at_k_results.json": '{"averages": {}}'}
    files["generation_config.yaml"] = CONFIGURATION.format(model=model, precision=precision)
    for problem, own in tried.items():
        for number in range(len(own)):
            files[f"level_1_problem_{problem}_sample_{number}_kernel.py"] = kernel(model, problem, number)
    files = {f"runs/{model}/{name}": text for name, text in files.items()}
    if baseline_ms:
        timed = {level_problems(1)[problem][7:]: stats(baseline_ms, hardware=GPU) for problem in times}
        files["baseline_time_torch.json"] = json.dumps({"level1": timed})
    return files


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def upload_run(author, times, machine="box", **options):
    return cast.upload(author, zipped(run_folder(times, **options)), "run.zip", machine=machine)


def proposed(owner, **fields):
    return propose(owner, SetDraft(**{"title": "Heron on KernelBench", "authors": ["A. Heron"]} | fields))


def published_set(owner, moderator, times, title="Heron on KernelBench", **options):
    """With one decision. Returns the version."""
    upload = upload_run(owner, times, **options)
    proposal = proposed(owner, title=title, uploads=[upload.uuid])
    cast.approve_upload(moderator, upload)
    return SetProposal.objects.get(pk=proposal.pk).version
