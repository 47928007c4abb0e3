"""Compares umiak with real Paddle: the op, layer and optimizer tables, signatures and aliases."""

import argparse
import os
import pickle
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

import umiak
from tests.parity.exchange import exchange_findings
from tests.parity.signatures import resolve
from tests.processes import PATH_TO_TESTS, ROOT
from umiak._paths.lookup import Absent

PAGE = ROOT / "docs" / "compatibility.md"
FIGURES = re.compile(r"(?<=<!-- scripts/compare -->\n).*(?=<!-- end -->)", re.S)
# Paddle keeps many a constant in float32, whatever the dtype.
TOLERANCE = {"float32": 5e-5, "complex64": 5e-5, "float64": 1e-6, "complex128": 1e-6}
# Keywords that every umiak function takes without listing them.
GENERAL = {"out", "device", "requires_grad", "pin_memory"}
# Arguments of which umiak refuses every value but the default.
REFUSED = {"backend", "pivot", "use_lowprecision_moment"}
REFUSED |= {"qv", "q_descale", "k_descale", "v_descale", "return_seed_offset"}
# Arguments that only some paths refuse, or with which Paddle on a CPU fails or is random.
REFUSED_IN = {
    r"incubate\.nn": "nranks ring_id need_weights key value",
    r"sparse\.nn": "data_format groups padding_mode return_mask",
    r"sparse\.nn.*[sS]ubm": "stride",
    r"static\.ctr_metric_bundle": "ins_tag_weight",
    r"static\.nn\.sequence_conv": "filter_stride padding",
    r"static\.nn\.nce": "sampler custom_dist",
    "as_tensor": "pin_memory",
}
# Paddle has no CPU kernel for these, so only their rows' references hold them.
ONLY_ON_GPU = re.compile(
    r"functional\.(flash|moe_|margin_cross_entropy|rms_norm|sparse_attention)"
    r"|incubate\.(softmax_mask_fuse_upper|nn\.functional\.(fast_|fused_|variable_))"
)
# Names whose parameters differ, with the words that explain it on the page.
OTHER_SIGNATURES = {
    path: words
    for words, paths in {
        "`dump_backward_graph_path`": "grad autograd.grad autograd.backward Tensor.backward",
        "`distop_context`": "static.append_backward",
        "`out` is given by keyword": """
            norm linalg.norm Tensor.norm bitwise_left_shift bitwise_right_shift
            bitwise_left_shift_ bitwise_right_shift_ Tensor.bitwise_left_shift
            Tensor.bitwise_right_shift Tensor.bitwise_left_shift_ Tensor.bitwise_right_shift_
        """,
        "other keywords for `x`": """
            permute softmax trunc trunc_ Tensor.permute Tensor.softmax argwhere ravel true_divide
            Tensor.true_divide view_as_complex view_as_real Tensor.repeat Tensor.new_empty
            Tensor.new_full Tensor.new_ones Tensor.new_zeros
        """,
        "A `TranslatedLayer` comes only from `jit.load`": "jit.TranslatedLayer",
        "`mode` of `median`": "median Tensor.median",
    }.items()
    for path in paths.split()
}


def observe_both(paddle_python, pattern):
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "PYTHONPATH": PATH_TO_TESTS}
    with tempfile.TemporaryDirectory() as folder:
        runs = {}
        for python, library in ((sys.executable, "umiak"), (paddle_python, "paddle")):
            command = [
                python,
                "-W",
                "ignore",
                "-m",
                "tests.parity.observe",
                library,
                pattern,
                library,
            ]
            command.append(sysconfig.get_path("platlib"))
            with Path(folder, f"{library}.log").open("w") as log:
                runs[library] = subprocess.Popen(
                    command, cwd=folder, env=environment, stdout=log, stderr=log
                )
        for library, status in {library: run.wait() for library, run in runs.items()}.items():
            if status != 0:
                sys.exit(Path(folder, f"{library}.log").read_text()[-3000:])
        return [pickle.loads(Path(folder, library).read_bytes()) for library in runs]


def distribution_gap(ours, theirs):
    """Holds two samples to the Kolmogorov-Smirnov bound for a chance of one in a million."""
    ours, theirs = np.sort(ours), np.sort(theirs)
    points = np.concatenate([ours, theirs])
    shares = [np.searchsorted(sample, points, "right") / len(sample) for sample in (ours, theirs)]
    if np.abs(shares[0] - shares[1]).max() > 2.7 * np.sqrt(1 / len(ours) + 1 / len(theirs)):
        return " against ".join(f"{s.mean():.3g} ± {s.std():.3g}" for s in (ours, theirs))
    return None


def gap(label, ours, theirs, case):
    """Says how two observations differ, if they do."""
    if label.startswith("initial"):
        return distribution_gap(ours, theirs)
    if not isinstance(ours, np.ndarray) or not isinstance(theirs, np.ndarray):
        ours, theirs = (x.tolist() if isinstance(x, np.ndarray) else x for x in (ours, theirs))
        return None if ours == theirs else f"{ours} against {theirs}"
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return f"{ours.dtype}{list(ours.shape)} against {theirs.dtype}{list(theirs.shape)}"
    tolerance = TOLERANCE.get(ours.dtype.name, 0) * case.get("slack", 1)
    wrong = ~np.isclose(ours, theirs, tolerance, tolerance, equal_nan=True)
    if wrong.any() and not case.get("random"):
        return f"{ours[wrong][:3]} against {theirs[wrong][:3]}"
    return None


def case_gaps(ours, theirs):
    if "error" in ours:
        yield f"umiak raises {ours['error']}"
        return
    for label, value in theirs.get("seen", {}).items():
        if label in ours["seen"]:
            if found := gap(label, ours["seen"][label], value, ours):
                yield f"{label}: {found}"
        elif not ours.get("only_common"):
            yield f"umiak has no {label}"


def value_findings(ours, theirs, page):
    explained = set()
    for label, case in ours.items():
        gaps = list(case_gaps(case, theirs[label]))
        words = "" if "error" in case else case.get("unlike") or ""
        # A difference in gradients does not excuse one in results.
        scope = "gradient" if words.startswith("gradient") else ""
        excused = [found for found in gaps if words and scope in found]
        yield from [f"{label}: {found}" for found in gaps if found not in excused][:2]
        if excused or (words and "error" in theirs[label]):
            explained.add(words)
    for words in {case.get("unlike") for case in ours.values()} - {None}:
        if words not in page:
            yield f"the page does not say {words!r}"
        if words not in explained:
            yield f"no case marked {words!r} differs"


def loose_findings(cases):
    """Each loose form with which Paddle gives its plain result, and umiak does not."""
    for label, (ours, theirs) in cases.items():
        for form, outcome in theirs.get("seen", {}).items():
            own = ours.get("seen", {}).get(form, "same")
            if outcome == "same" and own != "same":
                yield f"{label}: {form}: {own}"


def signature_gap(ours, theirs):
    if any(name == "*" for name, *_ in ours + theirs):
        return None
    own = {name: default for name, default, _ in ours}
    theirs = [p for p in theirs if p[0] in own or p[0] not in GENERAL]
    for name, default, _ in theirs:
        if name not in own:
            return f"lacks {name}"
        if default not in (own[name], "required") and "object" not in (default, own[name]):
            return f"{name} defaults to {own[name]!r}, not {default!r}"
    orders = [[name for name, _, positional in p if positional] for p in (ours, theirs)]
    return None if orders[0][: len(orders[1])] == orders[1] else f"{orders[0]} for {orders[1]}"


def by_path(signatures):
    return {
        f"{module}.{name}".lstrip("."): signature
        for module, names in signatures.items()
        for name, signature in names.items()
    }


def signature_findings(ours, theirs, pattern, page):
    for path, signature in ours.items():
        if signature is None or not theirs.get(path) or not re.search(pattern, path):
            continue
        skipped = path.startswith("Tensor.")  # What a method calls its tensor is its own affair.
        found = signature_gap(signature[skipped:], theirs[path][skipped:])
        if found and OTHER_SIGNATURES.get(path, "\0") not in page:
            yield f"{path}: {found}"


def unexercised_findings(ours, theirs, signatures, their_signatures):
    given = {}
    for case in ours.values():
        given.setdefault(case["path"], set()).update(case.get("given", ()))
    for path, names in given.items():
        own, wanted = (
            {name for key in (path, f"{path}.forward") for name, *_ in known.get(key) or ()}
            for known in (signatures, their_signatures)
        )
        for pattern, refused in REFUSED_IN.items():
            if re.match(pattern, path):
                names.update(refused.split())
        missing = {
            n
            for n in (own & wanted) - names - REFUSED
            if n not in ("name", "*") and "_attr" not in n
        }
        if missing:
            yield f"{path}: no sample gives {', '.join(sorted(missing))}"
        if (
            all("error" in theirs[label] for label in ours if ours[label]["path"] == path)
            and wanted
            and not ONLY_ON_GPU.search(path)
        ):
            yield f"{path}: Paddle runs none of its samples"


def is_implemented(path):
    """Whether umiak has the name, and not only so that its import succeeds."""
    home, _, name = path.rpartition(".")
    found = getattr(resolve(umiak, home), name, Absent)
    return not (isinstance(found, type) and issubclass(found, Absent))


def coverage(their_signatures):
    lines = [
        "| Module | Public names in Paddle | In umiak | The rest |",
        "| --- | ---: | ---: | --- |",
    ]
    public = present = 0
    for module, names in their_signatures.items():
        names = sorted(name for name in names if "." not in name)
        rest = [f"`{name}`" for name in names if not is_implemented(f"{module}.{name}")]
        title = f"paddle.{module}".rstrip(".")
        lines.append(f"| `{title}` | {len(names)} | {len(names) - len(rest)} | {', '.join(rest)} |")
        public, present = public + len(names), present + len(names) - len(rest)
    return [*lines, f"| all | {public} | {present} | |"]


def figures(ours, theirs, their_signatures, loose):
    lines = coverage(their_signatures)
    alias_cases = sum(case["path"] == "aliases" for case in ours.values())
    ours = {label: case for label, case in ours.items() if case["path"] != "aliases"}
    theirs = {label: theirs[label] for label in ours}
    marked = sum(bool(case.get("unlike")) for case in ours.values())
    refused = sum("error" in case and not case.get("unlike") for case in theirs.values())
    forms = [outcome for _, case in loose.values() for outcome in case.get("seen", {}).values()]
    paths = len({case["path"] for case in ours.values()})
    return "\n".join(lines) + (
        f"\n\nThe tables have {len(ours)} cases of {paths} functions, layers and optimizers. Paddle"
        f" agrees on {len(ours) - refused - marked}\nand refuses {refused}, which umiak accepts."
        f" The other {marked} fall under the differences on this page.\n"
        f"A further {alias_cases} calls compare only identity and memory. Of {len(forms)} calls"
        " with an argument in a loose form,\n"
        f"Paddle takes {forms.count('same')}, and so does umiak.\n"
    )


def main():
    parser = argparse.ArgumentParser(prog="scripts/compare", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="matches rows and names")
    parser.add_argument("--paddle-python", metavar="PATH", required=True)
    parser.add_argument(
        "--refusals", action="store_true", help="list the cases that Paddle refuses"
    )
    parser.add_argument("--write", action="store_true", help="update the page's figures")
    args = parser.parse_args()
    if args.write and args.pattern:
        parser.error("the figures need a whole run")
    (ours, signatures), (theirs, their_signatures) = observe_both(args.paddle_python, args.pattern)
    # Either library has methods that the other lacks.
    ours = {label: case for label, case in ours.items() if label in theirs}
    theirs = {label: theirs[label] for label in ours}
    loose = {label for label, case in ours.items() if case["path"] == "loose"}
    loose = {label: (ours.pop(label), theirs.pop(label)) for label in sorted(loose)}
    page = PAGE.read_text("utf-8")
    words = " ".join(page.split())
    paths = by_path(signatures), by_path(their_signatures)
    findings = [
        *signature_findings(*paths, args.pattern, words),
        *value_findings(ours, theirs, words),
        *unexercised_findings(ours, theirs, *paths),
        *loose_findings(loose),
    ]
    if re.search(args.pattern, "checkpoints"):
        findings += exchange_findings({"umiak": sys.executable, "paddle": args.paddle_python})
    if not args.pattern:
        current = FIGURES.sub(figures(ours, theirs, their_signatures, loose), page)
        if args.write:
            PAGE.write_text(current, "utf-8")
        elif current != page:
            findings.append("the page's figures are out of date; run with --write")
    refusals = [f"{label}: Paddle: {c['error']}" for label, c in theirs.items() if "error" in c]
    print(*(refusals if args.refusals else ()), *findings, sep="\n")
    print(f"{len(ours)} cases, {len(refusals)} refused by Paddle, {len(findings)} findings")
    sys.exit(bool(findings))


if __name__ == "__main__":
    main()
