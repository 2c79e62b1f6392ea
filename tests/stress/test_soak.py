"""Short runs of the soak and of the memory caps. `make soak` runs them for longer."""

from support.process import run_stress


def test_callers_forks_and_interrupts_neither_hang_nor_leak():
    assert "growth" in run_stress("soak", "--seconds", 1.5)


def test_running_out_of_memory_is_a_memory_error():
    assert run_stress("memory_cap").endswith("all recovered")
