"""`kernelindex diff`. No test here may touch the database."""

import json
import re

import pytest

from runs.cli.errors import CommandFailed
from tests.support.commands import call_toolkit
from tests.support.samples import OPTIONS, SAMPLES

SIZES = range(1, 21)


def table(changes=None, heading="time (ms)", head="implementation,n", name="mine,"):
    figures = {n: n * (1 + n % 3 / 200) for n in SIZES} | (changes or {})
    return f"{head},{heading}\n" + "".join(f"{name}{n},{figure}\n" for n, figure in figures.items())


@pytest.fixture
def diff(tmp_path, capsys):
    def run(old, new, *options):
        (tmp_path / "old.csv").write_text(old)
        (tmp_path / "new.csv").write_text(new)
        status = 0
        try:
            call_toolkit("diff", tmp_path / "old.csv", tmp_path / "new.csv", *options)
        except CommandFailed as error:
            if (status := error.status) == 1:
                raise
        printed = capsys.readouterr().out
        return status, json.loads(printed) if "--json" in options else printed

    return run


def test_it_names_the_workload_and_exits_with_3(diff):
    status, found = diff(table(), table({3: 6, 6: 3, 7: "OOM", 40: 40}), "--json")
    [slower], [faster], [failed] = found["slower"], found["faster"], found["failed"]
    assert (status, slower["workload"], slower["ratio"], faster["ratio"]) == (3, "n = 3", 2, 0.5)
    assert (failed["workload"], found["unchanged"], found["added"], found["removed"]) == ("n = 7", 17, 1, 1)
    assert diff(table(), table({3: 6}), "--threshold", "150%")[0] == 0


def test_a_lower_throughput_is_slower(diff):
    status, found = diff(table(heading="TFLOP/s"), table({3: 1.5}, heading="TFLOP/s"), "--json")
    assert (status, found["slower"][0]["ratio"]) == (3, 2)


def test_another_unit_of_time_is_no_change(diff):
    assert diff(table(), table({n: 1000 * n for n in SIZES}, "time (us)"))[0] == 0


def test_the_markdown_keeps_a_name_as_text_and_needs_no_names(diff):
    assert r"| a\|b\<i\> | n = 3" in diff(table(name="a|b<i>,"), table({3: 6}, name="a|b<i>,"))[1]
    assert diff(table(head="n", name=""), table({3: 6}, head="n", name=""))[1].startswith("**Slower.** 1 slower, 0")


def test_files_with_nothing_in_common_do_not_pass_for_unchanged(diff):
    with pytest.raises(CommandFailed, match=r"Nothing was timed alike.*mine.*yours"):
        diff(table(), table(name="yours,"))
    with pytest.raises(CommandFailed, match=r"Both have .*, but as two workloads: its unit"):
        diff(table(), table(heading="TFLOP/s"))
    with pytest.raises(CommandFailed, match="the file is empty"):
        diff(table(), "")


@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_is_as_fast_as_itself(tmp_path, name, capsys):
    for file, content in SAMPLES[name]:
        (tmp_path / file).write_bytes(content if isinstance(content, bytes) else content.encode())
    path = tmp_path if len(SAMPLES[name]) > 1 else tmp_path / SAMPLES[name][0][0]
    call_toolkit("diff", path, path, "--json", **OPTIONS)
    found = json.loads(capsys.readouterr().out)
    assert found["slower"] == []
    assert found["added"] == 0
    assert found["unchanged"] > 0


def test_a_cells_rounding_is_not_taken_for_its_noise(diff):
    head = "impl,n,time_ms\notter,1024,{}\notter,2048,{}\n"
    status, printed = diff(head.format("1.000", "2.000"), head.format("1.030", "1.990"))
    assert (status, printed.startswith("**No slowdown.**")) == (0, True)


def test_workloads_that_now_fail_are_named_and_exit_with_3(diff):
    head = "impl,n,time_ms,status\notter,1024,{0}\notter,2048,{0}\n"
    status, printed = diff(head.format("1.00,ok"), head.format(",failed"), "--allow-missing")
    assert (status, printed.startswith("**2 now failing.**")) == (3, True)
    assert [f"| otter | n = {n}" in printed for n in (1024, 2048)] == [True, True]


def test_workloads_that_are_gone_are_named_and_exit_with_3_unless_allowed(diff):
    fewer = "".join(table().splitlines(keepends=True)[:5])
    status, found = diff(table(), fewer, "--json")
    assert (status, [one["workload"] for one in found["missing"]]) == (3, [f"n = {n}" for n in range(5, 21)])
    status, printed = diff(table(), fewer, "--allow-missing")
    assert (status, "| Missing, as allowed |" in printed) == (0, True)


def test_two_statistics_are_named(diff):
    with pytest.raises(CommandFailed, match=r"OLD has the mean.* NEW the median"):
        diff("impl,n,mean_ms\notter,1024,1.30\n", "impl,n,median_ms\notter,1024,1.00\n")


def test_letter_case_unpairs_nothing(diff):
    status, found = diff("impl,n,time_ms\notter,1024,1.00\n", "IMPL,N,TIME_MS\nOtter,1024,1.00\n", "--json")
    assert (status, found["unchanged"], found["added"]) == (0, 1, 0)


def test_where_it_cannot_tell_it_says_what_it_could_see(diff):
    head = "impl,n,median_ms,p20_ms,p80_ms\notter,1024,{}\n"
    status, printed = diff(head.format("1.0,0.8,1.2"), head.format("1.3,1.0,1.6"))
    assert (status, printed.startswith("**No clear slowdown.**")) == (0, True)
    assert re.search(r"cannot tell for 1 that took over 20% longer.* would take about \d+%", printed)
