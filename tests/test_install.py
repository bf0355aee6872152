"""Building, packing and installing, as a user would, away from the checkout."""

import os
import re
import shutil
import tarfile
from pathlib import Path

import pytest

from support import ROOT, ising, run, summary

# What an enclosing make or test run has chosen must not reach these builds.
SETTINGS = ("MAKE", "MFLAGS", "ISING", "CHECKED", "SANITIZE", "STATIC", "WERROR", "PROBE", "OMP_")
ENVIRONMENT = {name: text for name, text in os.environ.items() if not name.startswith(SETTINGS)}


def make(folder, *arguments, **options):
    return run("make", "-C", folder, "CUDA=0", *arguments, env=ENVIRONMENT, **options)


def unpack_archive():
    make(ROOT, "dist", f"DIST_FOLDER={Path.cwd()}")
    (archive,) = Path().glob("ising-*.tar.gz")
    run("tar", "xf", archive)
    return Path(archive.name.removesuffix(".tar.gz"))


def require_git():
    if not (ROOT / ".git").exists() or not shutil.which("git"):
        pytest.skip("this is not a git checkout")


def clone():
    require_git()
    run("git", "clone", "--quiet", ROOT, "clone")
    return Path("clone")


def test_the_archive_holds_every_tracked_file():
    require_git()
    source = unpack_archive()
    with tarfile.open(f"{source}.tar.gz") as archive:
        packed = {name.removeprefix(f"{source}/") for name in archive.getnames()}
    tracked = run("git", "-C", ROOT, "ls-files").stdout.splitlines()
    assert [name for name in tracked if (ROOT / name).exists() and name not in packed] == []
    assert [name for name in packed if re.match(r"build|\.venv|\.git/|data/[^/]*\.h5", name)] == []


def test_plain_make_names_a_missing_package():
    """Without the system's include folders, the compiler finds what a bare machine would."""
    failure = make(unpack_archive(), "CC=cc -nostdinc", expect=2)
    assert re.search(r"Missing packages:.* libgsl-dev", failure.stderr)


def test_the_build_name_follows_the_sources_outside_git():
    source = unpack_archive()

    def build_name():
        make(source, "build/cpu/version.h")
        return (source / "build/cpu/version.h").read_text()

    first = build_name()
    (source / "kernels/batch.h").touch()
    assert build_name() == first
    with (source / "kernels/batch.h").open("a") as header:
        header.write("\n")
    assert build_name() != first


def test_the_man_page_names_every_command_and_option():
    page = (ROOT / "docs/ising.1").read_text().replace("\\-", "-")
    usage = ising("--help").stdout
    words = set(re.findall(r"--[a-z-]+", usage) + re.findall(r"^\W*ising ([a-z]+) ", usage, re.M))
    assert {"summary", "--overwrite"} <= words
    assert [word for word in words if word not in page] == []


@pytest.mark.slow
@pytest.mark.parametrize(("fetch", "static"), [(unpack_archive, 1), (clone, 0)])
def test_the_installed_program_runs_the_main_job_without_its_sources(fetch, static, tmp_path):
    source, prefix = fetch(), tmp_path / "my prefix"
    make(source, "install", f"PREFIX={prefix}", f"STATIC={static}")
    shutil.move(source, "moved")
    program, config = prefix / "bin/ising", prefix / "share/ising/configs/L128.ini"
    if static:
        needed = set(re.findall(r"(lib\w+)\.so", run("ldd", program).stdout))
        assert {"libc"} <= needed <= {"libc", "libm", "libdl", "libpthread", "librt"}

    run(program, config, env=ENVIRONMENT)
    assert {row["status"] for row in summary("data/L128.h5")} == {"ok"}
    run(prefix / "bin/ising-sweep", config, "--set", "lattice.L=8", "-o", "s.h5", env=ENVIRONMENT)
    assert list(Path().glob("s_shard0of*.h5"))
    assert (prefix / "share/man/man1/ising.1").is_file()

    make("moved", "uninstall", f"PREFIX={prefix}")
    assert [path for path in prefix.rglob("*") if path.is_file()] == []
