#include <stddef.h>
#include <ttop/base/optional.h>

#define LACKING(part, packages) \
	"this ttop was built without " part ". Rebuild it with " packages "."

static const char *const reasons[OPTIONAL_PART_COUNT] = {
#ifndef HAVE_BPF
	[OPTIONAL_BPF] = LACKING("BPF", "libbpf, clang and bpftool"),
#endif
#ifndef HAVE_CAPSTONE
	[OPTIONAL_DISASSEMBLER] = LACKING("a disassembler", "capstone"),
#endif
#ifndef HAVE_IBERTY
	[OPTIONAL_DEMANGLER] = LACKING("a demangler", "libiberty"),
#endif
#ifndef HAVE_LZMA
	[OPTIONAL_LZMA] = LACKING("xz", "liblzma"),
#endif
#ifdef LACKS_TRACEFS_SQL
	[OPTIONAL_SQL] = LACKING("queries", "libtracefs 1.6 or later"),
#endif
};

const char *optional_part_lacking(enum optional_part part)
{
	return reasons[part];
}
