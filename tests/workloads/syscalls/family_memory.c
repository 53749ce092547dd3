#include <sys/mman.h>

#include "expect.h"

static void make_calls(void)
{
	long at = expect(
		CALL(mmap, 0L, 8192L, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L),
		"mmap(addr: 0x0, len: 8192, prot: READ|WRITE, flags: PRIVATE|ANONYMOUS, "
		"fd: -1, off: 0x0)");

	expect(CALL(mprotect, at, 4096L, PROT_NONE), "mprotect(start: %#lx, len: 4096, prot: NONE)",
	       at);
	expect(CALL(madvise, at, 4096L, MADV_DONTNEED),
	       "madvise(start: %#lx, len_in: 4096, behavior: DONTNEED)", at);
	expect(CALL(madvise, at, 4096L, 999), "madvise(start: %#lx, len_in: 4096, behavior: 999)",
	       at);
	expect(CALL(msync, at, 4096L, MS_SYNC), "msync(start: %#lx, len: 4096, flags: SYNC)", at);
	expect(CALL(mremap, at, 4096L, 65536L, MREMAP_MAYMOVE, 0L),
	       "mremap(addr: %#lx, old_len: 4096, new_len: 65536, flags: MAYMOVE, new_addr: 0x0)",
	       at);
	expect(CALL(munmap, 1L, 1L), "munmap(addr: 0x1, len: 1)");
	expect(CALL(mlockall, MCL_ONFAULT), "mlockall(flags: ONFAULT)");
	expect(CALL(brk, 0L), "brk(brk: 0x0)");
	expect(CALL(memfd_create, "pool", MFD_ALLOW_SEALING),
	       "memfd_create(uname: pool, flags: ALLOW_SEALING)");
	expect(CALL(fcntl, 3, F_ADD_SEALS, F_SEAL_GROW),
	       "fcntl(fd: 3</memfd:pool>, cmd: ADD_SEALS, arg: GROW)");
	expect(CALL(mmap, 0L, 0L, PROT_EXEC, MAP_SHARED, 3, 4096L),
	       "mmap(addr: 0x0, len: 0, prot: EXEC, flags: SHARED, fd: 3</memfd:pool>, off: "
	       "0x1000)");
}
