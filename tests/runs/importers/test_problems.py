import json
import os
import subprocess

import pytest
from django.core.management import CommandError, call_command

from runs.importers.kernelbench.evaluator import Unsupported
from runs.importers.kernelbench.families import family_of
from runs.importers.kernelbench.index import INDEX_FILE, Index, shipped_index
from runs.importers.kernelbench.problem_code import TensorInput, read_problem
from runs.site.sources.curated.kernelbench import KernelBench
from tests.support.catalogue import Read, stats, timing_file


def code(constants="n = 4", inputs="return [torch.rand(n)]", arguments="[]", parameters=""):
    return (
        f"import torch\nclass Model:\n    def __init__(self, {parameters}): pass\n{constants}\n"
        f"def get_inputs():\n    {inputs}\ndef get_init_inputs():\n    return {arguments}\n"
    ).encode()


@pytest.mark.parametrize(
    ("constants", "inputs", "expected"),
    [
        (
            "M = 2 * 8; H = W = 3",
            "A = torch.randn(M, H, W + 1); return [A]",
            [("a", (16, 3, 4), ("m", "h", None), "fp32")],
        ),
        ("b, s = 2, (5, 6)", "return [torch.rand(b, *s)]", [("input_1", (2, 5, 6), ("b", None, None), "fp32")]),
        ("s = [2] * 2", "return [torch.rand(s)]", [("input_1", (2, 2), (None, None), "fp32")]),
        ("n = 2", "return [torch.randint(0, 2, (n,)).float() * 2 - 1]", [("input_1", (2,), ("n",), "fp32")]),
        (
            "n = 2",
            "k = torch.rand(()); return [(torch.rand(n) * k).softmax(dim=-1)]",
            [("input_2", (2,), ("n",), "fp32")],
        ),
        (
            "n = 2",
            "A = torch.triu(torch.rand(n, n)); A = (A + A.T) / 2; return [A]",
            [("a", (2, 2), ("n", "n"), "fp32")],
        ),
        (
            "n = 2",
            "x = torch.rand(n); m = torch.randint(0, 2, x.shape).bool(); return [m, 3.14]",
            [("m", (2,), (None,), "bool")],
        ),
        ("n = 2; unused = open('x')", "return [torch.randint(9, (n,))]", [("input_1", (2,), ("n",), "int64")]),
    ],
)
def test_inputs_are_read_without_running_anything(constants, inputs, expected):
    tensors = read_problem(code(constants, inputs)).tensors
    assert [(tensor.name, tensor.shape, tensor.axes, tensor.dtype) for tensor in tensors] == expected


@pytest.mark.parametrize(
    ("constants", "inputs", "reason"),
    [
        ("n = int(input())", "return [torch.rand(n)]", r"line 4: `int\(input\(\)\)` cannot be worked out"),
        ("n = 2\nif True: n = 3", "return [torch.rand(n)]", "line 5"),
        ("n = 2\nn += 1", "return [torch.rand(n)]", "line 5"),
        ("s = [2]\ns.append(3)", "return [torch.rand(*s)]", "line 5"),
        ("s = [2]\ns[0] = 3", "return [torch.rand(*s)]", "line 5"),
        ("n = 9 ** 9 ** 9", "return [torch.rand(n)]", "too large"),
        ("s = [1] * 10**12", "return [torch.rand(*s)]", "too large"),
        ("n = 1 // 0", "return [torch.rand(n)]", "has no value"),
        ("n = 5 / 2", "return [torch.rand(n)]", "not a whole number"),
        ("n = 2", "return [torch.rand(n, dtype=torch.half)]", "cannot be worked out"),
        ("n = 2", "return [torch.rand(n).view(1, n)]", "cannot be worked out"),
        ("n = 2", "return [torch.rand(n, 1) + torch.rand(1, n)]", "may change the shape"),
        ("n = 2", "return [torch.randint(0, 2, (n,)) / 2]", "may change the dtype"),
        ("n, N = 2, 3", "return [torch.rand(n, N)]", "two different sizes are named n"),
        ("n = (", "return []", "not valid Python"),
    ],
)
def test_code_that_cannot_be_followed_is_refused_with_its_reason(constants, inputs, reason):
    with pytest.raises(Unsupported, match=reason):
        read_problem(code(constants, inputs))


def test_arguments_are_named_after_the_parameters_that_receive_them():
    problem = read_problem(
        code(
            "n = 4; K = (3, 5); scale = 2.0; bias = True",
            arguments="[n, K, scale, bias, 7]",
            parameters="a, b, c, d, e, f=1",
        )
    )
    assert [(item.name, item.value, item.is_default) for item in problem.arguments] == [
        ("a", 4, False),
        ("b", [3, 5], False),
        ("c", 2.0, False),
        ("d", True, False),
        ("e", 7, False),
        ("f", 1, True),
    ]
    assert problem.scalars == {"scale": 2.0}


@pytest.mark.parametrize(
    ("level", "name", "family"),
    [
        (3, "ResNet18", "model"),
        (1, "LayerNorm", "layernorm"),
        (1, "L2Norm_", "normalization"),
        (2, "BMM_InstanceNorm_Sum", "gemm"),
        (1, "Max_Pooling_1D", "reduction"),
        (1, "KLDivLoss", "kl-divergence"),
        (1, "masked_cumsum", "scan"),
        (1, "MinGPTNewGelu", "activation"),
        (1, "Summary", "other"),
    ],
)
def test_the_first_word_that_matches_decides_the_family(level, name, family):
    assert family_of(level, name) == family


def test_the_shipped_index_equals_the_answer_key(shared):
    key = json.loads((shared / "data/kernelbench/problem-facts.json").read_bytes())
    found = {
        name: {
            "sha256": problem.digest.removeprefix("sha256:"),
            "sizeBytes": problem.size_bytes,
            "inputs": [
                {"shape": list(item.shape), "dtype": item.dtype}
                if isinstance(item, TensorInput)
                else {"scalar": item.value}
                for item in problem.inputs
            ],
            "initArguments": [item.value for item in problem.arguments if not item.is_default],
        }
        for name, problem in shipped_index().problems.items()
    }
    assert len(found) == 250
    assert found == {name: {field: facts[field] for field in found[name]} for name, facts in key.items()}


def test_the_shipped_index_is_as_its_writer_leaves_it():
    assert shipped_index().as_text().encode() == INDEX_FILE.read_bytes()
    assert shipped_index().commit == KernelBench.pinned_version


def commit(root, day):
    moment = f"{day}T23:30:00-08:00"
    environment = os.environ | {
        "GIT_AUTHOR_DATE": moment,
        "GIT_COMMITTER_DATE": moment,
        "GIT_CONFIG_GLOBAL": os.devnull,
    }
    git = ["git", "-C", str(root), "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Change"]):
        subprocess.run([*git, *command], check=True, env=environment)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


@pytest.fixture
def checkout(tmp_path):
    root = tmp_path / "KernelBench"
    (root / "KernelBench/level1").mkdir(parents=True)
    (root / "KernelBench/level1/1_Tiny_ReLU.py").write_bytes(code())
    commit(root, "2025-01-01")
    timing_file(root / "results/timing/box", {"1_Tiny_ReLU.py": stats()})
    commit(root, "2025-02-01")
    return root


def test_the_index_is_generated_from_a_checkouts_code_and_history(checkout, tmp_path):
    output = tmp_path / "index.json"
    call_command("index_kernelbench", checkout, output=output)
    index = Index.model_validate_json(output.read_bytes())
    assert index.committed_at == "2025-02-02T07:30:00.000Z"
    assert str(index.problems["level1/1_Tiny_ReLU.py"].changed_on) == "2025-01-02"
    call_command("index_kernelbench", checkout, output=output, check=True)

    (checkout / "KernelBench/level1/1_Tiny_ReLU.py").write_bytes(code("n = 5"))
    with pytest.raises(CommandError, match="no local edits"):
        call_command("index_kernelbench", checkout, output=output)
    commit(checkout, "2025-03-01")
    with pytest.raises(CommandError, match="differs"):
        call_command("index_kernelbench", checkout, output=output, check=True)


def test_a_checkouts_problem_keeps_its_operation_until_its_file_changes(checkout):
    def subject():
        [item] = Read(checkout).entries
        assert item.facts.machine == "box"
        return item.subject

    first = subject()
    (checkout / "README.md").write_text("Later.")
    commit(checkout, "2025-03-01")
    assert subject().definition.digest == first.definition.digest

    (checkout / "KernelBench/level1/1_Tiny_ReLU.py").write_bytes(code("n = 5"))
    edited = subject()
    assert (edited.slug, edited.workload.spec.axes) == (first.slug, {"n": 5})
    assert edited.definition.spec.reference.artifact.uri.startswith("urn:sha256:")
    assert commit(checkout, "2025-04-01") in subject().definition.spec.reference.artifact.uri
