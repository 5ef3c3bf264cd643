"""What a build gets for `nvcc`: the real one, made to keep readable PTX for the cards that are captured.

It runs once for each file of a build, so it imports nothing of dse.
"""

import os
import re
import subprocess
import sys

# Each takes a value, after `=` or as the next word.
_REPLACED = re.compile(r"--?(arch|gpu-architecture|code|gpu-code|gencode|generate-code|cudart|compress-mode)(=.*)?")
_DROPPED = re.compile(r"--?(G|device-debug|dlto|dlink-time-opt|lto|m64|no-compress|lineinfo|generate-line-info)")
_FORWARDS = re.compile(r"-X\w+|--\w+-options")
_NAMES_TARGET = re.compile(r"(?:sm|compute)_(\d+)([af])\b")
_OUR_LIBRARIES = re.compile(rb"nvlink warning : Skipping incompatible .*/toolkits/.*\n")  # they are linker scripts
# A failure that says this is tried again with those flags.
_MENDS = {
    rb"texture is not a template": ["-DDSE_TEXTURE_REFERENCES", "-diag-suppress=20091,20094,20093"],
    rb'identifier "__(shfl|ballot|any|all)\w*" is undefined': ["-DDSE_OLD_SHUFFLES"],
    rb"requires at least C\+\+ ?17": ["-std=c++17"],
}


def rewritten(words: list[str], ccs: list[str]) -> list[str]:
    kept, suffixes, remaining = [], dict[str, str](), iter(words)
    for word in remaining:
        if flag := _REPLACED.fullmatch(word):
            suffixes.update(_NAMES_TARGET.findall(flag[2] or next(remaining, "")))
        elif _FORWARDS.fullmatch(word):
            value = next(remaining, "")
            kept += [] if "compress" in value else [word, value]
        elif not (_DROPPED.fullmatch(word) or re.match(r"(-Xfatbin|--fatbin-options)=.*compress", word)):
            kept.append(word)
    targets = [cc + suffixes.get(cc, "") for cc in ccs]
    if {"-ptx", "--ptx", "-cubin", "--cubin"}.intersection(kept):
        return [*kept, f"-arch=sm_{targets[0]}"]
    # CMake learns the default architecture from what ptxas is told.
    is_probe = any(word.endswith("CMakeCUDACompilerId.cu") for word in kept)
    codes = [f"-gencode=arch=compute_{one},code={'sm' if is_probe else 'compute'}_{one}" for one in targets]
    return [*kept, *codes, "--no-compress", "-lineinfo", "-Wno-deprecated-gpu-targets"]


def main(real: str) -> int:
    words = rewritten(sys.argv[1:], os.environ.get("DSE_CAPTURE_CCS", "75").split())
    if log := os.environ.get("DSE_CAPTURE_LOG"):
        with open(log, "a") as file:  # noqa: PTH123
            print("debug" if {"-G", "--device-debug"}.intersection(sys.argv) else "built", file=file)
    mends = dict(_MENDS)
    while True:
        done = subprocess.run([real, *words], stderr=subprocess.PIPE)
        symptom = next((symptom for symptom in mends if re.search(symptom, done.stderr)), None)
        if not (done.returncode and symptom):
            sys.stderr.buffer.write(_OUR_LIBRARIES.sub(b"", done.stderr))
            return done.returncode
        flags = mends.pop(symptom)
        words += flags
