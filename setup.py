"""Adds one step to the build: Numba's compiling, which would otherwise make the first run wait half a minute.

The code is for this machine's processor and versions. Anywhere else, or with DSE_PRECOMPILE=0, the first run compiles.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildAndCompile(build_py):
    def finalize_options(self):
        # The folders of an earlier install would be taken for packages, and then missed once they are replaced.
        self.distribution.packages = [name for name in self.distribution.packages if "precompiled" not in name]
        super().finalize_options()

    def run(self):
        super().run()
        if os.environ.get("DSE_PRECOMPILE") == "0":
            return
        target = Path("." if self.editable_mode else self.build_lib, "dse", "precompiled")
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copytree("dse", f"{scratch}/dse")
            shutil.copytree("arch_catalog", f"{scratch}/dse/arch_catalog")
            command = [sys.executable, "-m", "dse.engine.precompile"]
            if not subprocess.run(command, cwd=scratch, env=os.environ | {"DSE_CACHE": f"{scratch}/cache"}).returncode:
                shutil.rmtree(target, ignore_errors=True)
                shutil.move(f"{scratch}/cache/numba", target)


setup(cmdclass={"build_py": BuildAndCompile})
