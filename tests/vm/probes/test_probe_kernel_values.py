"""The kernel's arguments as they are meant, globs of its functions, and its variables."""
import re

import pytest

from support import ttop
from support.probes import CALLS, args_of, texts_of


def test_typed_arguments_filters_and_globs():
    trace = ttop.trace(
        "probe", "-e", "do_filp_open%return if ret < 0",
        "-e", "named=do_filp_open%return if ret == -ENOENT",
        "-e", "vfs_read file->f_op:symbol reader=file->f_op->read_iter if count > 600",
        "-e", "do_sys_openat2 if how->flags & O_NOFOLLOW",
        "-e", "alloc_fd*,security_file_alloc%return",
        "-e", "e:o raw_syscalls/sys_enter nr=$id if id == 257",
        "-e", "security_prepare_creds gfp", "-e", "timer:hrtimer_start if mode == REL",
        "busybox", "sh", "-c", f"{CALLS} open 1; busybox sleep 0.001")
    assert texts_of(trace, "probe/do_filp_open__return")[-1] == {"ret": "-ENOENT"}
    assert (args_of(trace, "probe/named") == args_of(trace, "probe/do_filp_open__return")
            and args_of(trace, "probe/named")[0] == {"ret": "0xfffffffffffffffe"})
    assert all(a["count"] > 600 for a in args_of(trace, "probe/vfs_read"))
    names = texts_of(trace, "probe/vfs_read")[0]
    assert re.match(r"v9fs_\w*file_operations", names["f_op"]) and "read_iter" in names["reader"]
    assert "|NOFOLLOW" in trace.one(name="probe/do_sys_openat2")["text"]["flags"]
    assert trace.where(name="probe/alloc_fd__return")
    assert trace.where(name="probe/security_file_alloc__return")
    assert {str(a) for a in args_of(trace, "probe/o")} == {"{'nr': '0x101'}"} or ttop.ON_ARM64
    assert texts_of(trace, "probe/security_prepare_creds")[0]["gfp"].startswith("GFP_KERNEL")
    assert {"function": "hrtimer_wakeup", "mode": "REL"} in texts_of(trace, "timer/hrtimer_start")


@pytest.mark.kernel("6.12")
def test_arguments_at_a_return_and_a_watched_kernel_variable():
    trace = ttop.trace("probe", "-e", "vfs_read%return $retval count if count == 777",
                       "-e", "mem:vm_swappiness", "busybox", "sh", "-c",
                       "dd if=/dev/zero of=/dev/null bs=777 count=1; cd /proc/sys/vm; "
                       "read was <swappiness; echo $was >swappiness")
    assert args_of(trace, "probe/vfs_read__return") == [{"ret": 777, "count": 777}]
    assert "proc_sys_call_handler" in ttop.symbols(trace.one(name="probe/vm_swappiness"))
