"""Any repaired wheel computes and passes `check`, and a second repair changes nothing."""

import pytest

from support.judges import needs_of
from support.proof import assert_settled, exit_code_of, run
from support.python import computes, output_of
from support.random_graphs import random_any_case, random_case


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.wine
def test_random_graph(native, tmp_path, seed):
    wheel, options, code, value = random_case(tmp_path, seed)
    repaired = native.repair(wheel, *options)
    assert set(native.check(repaired.wheel).problems) <= {"unanalysed-dll"} & set(repaired.problems)
    again = native.repair(repaired.wheel, *options, into="again")
    assert again.wheel.read_bytes() == repaired.wheel.read_bytes()

    present = {name.rpartition("/")[2].lower() for name in repaired.members}
    for member in repaired.added.values():
        assert {dll.lower() for dll in needs_of(repaired.members[member])} <= {
            *present,
            "kernel32.dll",
        }

    assert computes(code, repaired.wheel) == value


def repair_any_case(native, tmp_path, seed):
    wheel, options, *rest = random_any_case(tmp_path, seed)
    repaired = native.repair(wheel, *options)
    assert set(repaired.problems) <= {"broad-tags", "program-cannot-start", "unanalysed-dll"}
    assert_settled(native, repaired, *options)
    return repaired.wheel, *rest


@pytest.mark.parametrize("seed", range(15, 50))
def test_any_kind_of_binary_is_settled(native, tmp_path, seed):
    repair_any_case(native, tmp_path, seed)


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.wine
def test_any_kind_of_binary_runs(native, tmp_path, seed):
    wheel, code, value, program = repair_any_case(native, tmp_path, seed)
    assert output_of(run(code, wheel)) == value
    if program:
        assert exit_code_of(program[0], wheel) == program[1]
