"""`ising export`, read back as ParaView reads it: with VTK's XDMF reader."""

from pathlib import Path

import h5py
import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline
from vtkmodules.vtkIOXdmf2 import vtkXdmfReader

from support import ising, simulate


def read_frames(path):
    """The lattices by time, each indexed (z, y, x)."""
    reader = vtkXdmfReader()
    reader.SetFileName(str(path))
    reader.UpdateInformation()
    frames = {}
    for time in reader.GetOutputInformation(0).Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS()):
        reader.UpdateTimeStep(time)
        image = reader.GetOutputDataObject(0)
        spins = vtk_to_numpy(image.GetPointData().GetArray("spin"))
        frames[time] = spins.reshape(image.GetDimensions()[::-1]).copy()
    return frames


def test_vtk_reads_every_snapshot_and_the_final_lattice():
    output = simulate("a <&> \"b\" 'ü'.h5", L=9, T=[4, 5], snapshot_every=40)
    assert len(ising("export", output).stdout.splitlines()) == 2
    with h5py.File(output) as file:
        for chain in range(2):
            frames = read_frames(f"{output.stem}_paraview/chain{chain}.xdmf")
            assert list(frames) == [50, 90, 110]
            expected = [*file["spins"][chain], file["final_spins"][chain]]
            assert np.array_equal(list(frames.values()), expected)


def test_one_chain_of_a_lattice_in_several_chunks_replaces_an_earlier_export():
    ising("export", simulate("small.h5", replicas=2), "--chain", "1", "-o", "views/run")
    output = simulate(
        "a.h5", L=131, replicas=2, start="hot", thermalize=0, sweeps=1, snapshot_every=1
    )
    ising("export", output, "--chain", "1", "-o", "views/run")
    assert {path.name for path in Path("views/run").iterdir()} == {
        "chain1.xdmf",
        "chain1_frames.h5",
    }
    frames = read_frames("views/run/chain1.xdmf")
    assert list(frames) == [1]
    with h5py.File(output) as file:
        assert np.array_equal(frames[1], file["final_spins"][1])


def test_bad_requests_write_nothing():
    output = simulate("a.h5")
    assert "--chain" in ising("export", output, "--chain", "1", expect=2).stderr
    assert "a.ini" in ising("export", output, "-o", "a.ini", expect=2).stderr
    assert "a.ini" in ising("export", "a.ini", expect=2).stderr
    assert sorted(path.name for path in Path().iterdir()) == ["a.h5", "a.ini"]
