"""Compiles one Triton kernel for the parameters of a saved launch, without running its file."""

import argparse
import ast
import importlib
import sys
import tokenize
import traceback
import types
from pathlib import Path
from typing import Any

OPTIONS = ("num_warps", "num_stages", "maxnreg")
ELEMENTS = {"f16": "fp16", "f32": "fp32", "f64": "fp64", "f8E5M2": "fp8e5", "f8E4M3FN": "fp8e4nv"}


class Refusal(Exception):
    pass


def names_bound_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
    if isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test):
        return set()
    if isinstance(statement, ast.If | ast.Try):
        inner = [node for node in ast.walk(statement) if isinstance(node, ast.stmt)][1:]
        return {name for one in inner for name in names_bound_by(one)}
    if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        return {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return set()


def names_read_by(statement: ast.stmt) -> set[str]:
    names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
    read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
    if not isinstance(statement, ast.FunctionDef):
        return read
    own = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return read - own - {argument.arg for argument in statement.args.args}


def load(path: Path, entry: str, saved: str) -> Any:
    """Runs only the statements that the kernel needs, since the rest may be the whole program."""
    with tokenize.open(path) as file:
        statements = ast.parse(file.read(), path).body
    kernels = {
        one.name: one
        for one in statements
        if isinstance(one, ast.FunctionDef)
        and any("jit" in ast.unparse(decorator) for decorator in one.decorator_list)
    }
    name = entry or (next(iter(kernels)) if len(kernels) == 1 else saved)
    if name not in kernels:
        raise Refusal(f"it has no kernel named {name}; --entry takes one of {sorted(kernels)}")
    # The tuning decorators only choose constants, which the command line gives.
    kernel = kernels[name]
    kernel.decorator_list = [one for one in kernel.decorator_list if "jit" in ast.unparse(one)][-1:]
    wanted = {name, "*"}
    needed: list[ast.stmt] = []
    while needed != (found := [one for one in statements if names_bound_by(one) & wanted]):
        needed = found
        wanted.update(*map(names_read_by, needed))

    module = sys.modules["bwprobe_edit"] = types.ModuleType("bwprobe_edit")
    module.__file__ = str(path)
    sys.path.insert(0, str(path.parent))
    exec(compile(ast.Module(needed, []), path, "exec"), vars(module))
    return getattr(module, name)


def value_of(text: str) -> Any:
    language = importlib.import_module("triton.language")
    if text.startswith("tl."):
        return getattr(language, text.removeprefix("tl."))
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def source_of(kernel: Any, args: argparse.Namespace, defines: dict[str, Any]) -> Any:
    given_types = dict(one.split("=") for one in args.type)
    saved = {}
    for place, text in enumerate(args.parameter, 1):
        name, kind, divisor = text.split(":")
        element = given_types.get(str(place), kind.lstrip("*"))
        kind = "*" * kind.startswith("*") + ELEMENTS.get(element, element)
        saved[name] = (kind, "" if place in args.changed else divisor)
    # An older Triton does not keep the names, and an edit may have changed them.
    variables = [one.name for one in kernel.params if not one.is_constexpr]
    if len(variables) == len(saved):
        saved = dict(zip(variables, saved.values(), strict=True))
    elif not saved.keys() <= set(variables):
        raise Refusal(f"its parameters are not the saved ones: {', '.join(saved)}")

    signature, constants, attributes, missing = {}, {}, {}, []
    for place, one in enumerate(kernel.params):
        signature[one.name], divisor = saved.get(one.name, ("constexpr", ""))
        if divisor:
            attributes[place,] = [["tt.divisibility", int(divisor)]]
        if one.name in saved:
            continue
        if one.name in defines:
            constants[one.name] = defines.pop(one.name)
        elif not one.is_constexpr:
            constants[one.name] = 1  # Triton makes a constant of an argument that is 1.
        elif one.has_default:
            constants[one.name] = one.default
        else:
            missing.append(f"-D {one.name}=VALUE")
    if missing:
        raise Refusal(f"its constants are not in the snapshot; give {' '.join(missing)}")
    compiler = importlib.import_module("triton.compiler")
    return compiler.ASTSource(kernel, signature, constants, attributes)


def compile_kernel(args: argparse.Namespace) -> None:
    triton = importlib.import_module("triton")
    backends = importlib.import_module("triton.backends.compiler")
    defines = {name: value_of(text) for name, text in (one.split("=", 1) for one in args.define)}
    source = source_of(load(args.file, args.entry, args.saved), args, defines)
    if unknown := defines.keys() - set(OPTIONS):
        raise Refusal(f"-D {min(unknown)} is none of its constants, nor of {', '.join(OPTIONS)}")
    compiled = triton.compile(
        source,
        target=backends.GPUTarget("cuda", args.capability, 32),
        options={"num_warps": args.warps, **defines},
    )
    about = compiled.metadata
    if getattr(about, "global_scratch_size", 0):
        raise Refusal("it needs scratch memory, which the saved launch does not have")
    args.cubin.write_bytes(compiled.asm["cubin"])
    launch = f"{32 * about.num_warps} {about.shared} {about.name}"
    args.cubin.with_suffix(".launch").write_text(launch, encoding="utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cubin", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("--saved")
    parser.add_argument("--entry")
    parser.add_argument("--capability", type=int)
    parser.add_argument("--warps", type=int)
    parser.add_argument("--changed", type=int, action="append", default=[])
    for flag in ("--parameter", "--define", "--type"):
        parser.add_argument(flag, action="append", default=[])
    sys.dont_write_bytecode = True
    try:
        compile_kernel(parser.parse_args())
    except Exception as error:
        if not isinstance(error, Refusal):
            traceback.print_exception(error, limit=0)
        last_line = (str(error).strip() or repr(error)).splitlines()[-1]
        print(f"error: {last_line}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
