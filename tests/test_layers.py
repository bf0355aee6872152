"""Who may include whom, and who may talk to the user."""

import re
from graphlib import TopologicalSorter

from support import ROOT

# Each folder may include itself, those listed, and whatever they may.
MAY_INCLUDE = {
    "include": [],
    "kernels": ["include"],
    "src": [],
    "src/store": ["src"],
    "src/config": ["src", "kernels"],
    "src/run/protocols": ["src/config"],
    "src/output": ["src/store", "src/run/protocols"],
    "src/run": ["src/output"],
    "src/compare": ["src/output"],
    "src/stats": ["src/output"],
    "src/cli": ["src/run", "src/compare", "src/stats"],
}
# These know no physics.
FOR_ANYONE = {"kernels/integers.h", "kernels/cpu/host_limits.h"}

FILES = {
    str(path.relative_to(ROOT)): path.read_text()
    for folder in ("include", "kernels", "src")
    for path in (ROOT / folder).rglob("*")
    if path.suffix in (".c", ".h", ".cu", ".cuh")
}


def code_of(name):
    return re.sub(
        r'/\*.*?\*/|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])\'', "", FILES[name], flags=re.S
    )


def includes_of(name):
    found = re.findall(r'^#include "(.*)"', FILES[name], re.M)
    paths = (f"{top}/{path}" for path in found for top in ("include", "kernels", "src"))
    return {path for path in paths if path in FILES}


def folder_of(name):
    return max((folder for folder in MAY_INCLUDE if name.startswith(f"{folder}/")), key=len)


def reach(folder):
    return {folder}.union(*map(reach, MAY_INCLUDE[folder]))


def test_a_folder_includes_only_those_below_it():
    assert [
        f"{name} includes {included}"
        for name in FILES
        for included in includes_of(name) - FOR_ANYONE
        if folder_of(included) not in reach(folder_of(name))
    ] == []


def test_no_includes_run_in_a_circle():
    TopologicalSorter({name: includes_of(name) for name in FILES}).prepare()


def test_no_calls_between_files_run_in_a_circle():
    code = {name: code_of(name) for name in FILES if name.endswith((".c", ".cu"))}
    definition = re.compile(r"^(?!static|__|\s|#)[^\n(=]*?(\w+)\([^;{]*\)\n\{", re.M)
    homes = {function: name for name in code for function in definition.findall(code[name])}
    assert homes["loop_run"] == "src/run/loop.c"
    callees = {}
    for name, text in code.items():
        own = set(re.findall(r"^\S[^\n(=]*?(\w+)\([^;{]*\)\n\{", text, re.M))
        called = set(re.findall(r"(?<![\w.>])\w+(?=\()", text)) - own
        callees[name] = {homes[function] for function in called & homes.keys()} - {name}
    TopologicalSorter(callees).prepare()


def test_only_the_commands_read_arguments_print_catch_signals_or_exit():
    printing = r"stdout|stderr|STD\w+_FILENO|v?printf|puts|putchar|perror"
    words = rf"{printing}|argv|getopt\w*|_?[eE]xit|sigaction|signal"
    assert {
        name: sorted(found)
        for name in FILES
        if folder_of(name) != "src/cli"
        and (found := set(re.findall(rf"(?<!format\()\b(?:{words})\b", code_of(name))))
    } == {}
