"""The models beyond the plain ferromagnet, as changes to a run of it."""

from dataclasses import replace

from machine import Work


def uniform_field(plain: Work) -> Work:
    return plain.setting("model.h=0.01")


def heat_bath(plain: Work) -> Work:
    return plain.setting("run.update=heatbath")


def random_field(plain: Work) -> Work:
    return plain.setting("model.random_field=1")


def tempered_random_field(plain: Work) -> Work:
    """Each chain gets its own temperature, close enough to the next for swaps to be accepted."""
    step = 3 / plain.side**1.5
    ladder = f"model.T=4.2:{4.2 + step * (plain.chains - 1):.6f}:{plain.chains}"
    work = replace(plain, replicas=1, temperatures=plain.chains)
    return work.setting(ladder, "model.random_field=1", "run.exchange_every=10")


def spin_glass(plain: Work) -> Work:
    return spin_glass_with_overlaps(plain).setting("run.observables=none")


def spin_glass_with_overlaps(plain: Work) -> Work:
    return plain.setting("model.T=1.1", "model.negative_bonds=0.5")


NAMES = {
    uniform_field: "uniform field",
    heat_bath: "heat bath",
    random_field: "random field",
    tempered_random_field: "random field, a ladder with swaps every 10 sweeps",
    spin_glass: "±J at T = 1.1",
    spin_glass_with_overlaps: "±J at T = 1.1, measuring overlaps",
}
