"""Probes and callchains in each Go version that is installed.

TTOP_GO_ROOTS is a pattern for further GOROOTs, such as '/opt/go/*/go' after
`micromamba create -p /opt/go/1.26 -c conda-forge go=1.26`.
"""
import glob
import os

import pytest

from support import go

ROOTS = sorted(glob.glob("/usr/lib/go-*") + glob.glob(os.environ.get("TTOP_GO_ROOTS", "")))
BUILDS = {"whole": [], "stripped": [go.STRIPPED], "pie": [go.STRIPPED, go.PIE]}


@pytest.mark.parametrize("kind", BUILDS)
@pytest.mark.parametrize("cgo", [False, True], ids=["pure", "cgo"])
@pytest.mark.parametrize("root", ROOTS)
def test_go(tmp_path, root, cgo, kind):
    version = go.minor_version(f"{root}/bin/go")
    if kind == "pie" and not cgo and version < 15:
        pytest.skip("this version links a PIE only with cgo")
    program = go.build(tmp_path / "probed", *BUILDS[kind], cgo=cgo, go=f"{root}/bin/go",
                       GOROOT=root)
    go.check_entry_probe(program)
    go.check_callchain(program, inlines=version >= 12)
    go.check_returns(program, timing=version >= 18)
