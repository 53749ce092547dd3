AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(srcdir)/include -I$(builddir)/generated \
	-iquote $(srcdir) $(LIBRARY_CFLAGS) $(COMPAT)
AM_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(TUNING) $(SANITIZERS)
# musl, which alone lacks malloc_trim(), gives a thread 128 KiB of stack unless the program asks.
THREAD_STACKS = -Wl,-z,stack-size=8388608
AM_LDFLAGS = -Wl,--as-needed $(if $(findstring LACKS_MALLOC_TRIM,$(COMPAT)),$(THREAD_STACKS))

bin_PROGRAMS = ttop
ttop_SOURCES = src/main.c
ttop_LDADD = libttop.a $(REQUIRED_LIBS) $(OPTIONAL_LIBS) -ldl -lm

# Each folder's files.am adds its sources, tests and manual pages to these.
noinst_LIBRARIES = libttop.a
libttop_a_SOURCES =
check_PROGRAMS =
BUILT_SOURCES =
CLEANFILES = $(BUILT_SOURCES)
dist_man_MANS =
nodist_man_MANS =
EXTRA_DIST = README.md bootstrap build-aux/compat build-aux/package-names build-aux/packages \
	docs include man tests

include src/base/files.am
include src/arch/files.am
include src/kernel/files.am
include src/debuginfo/files.am
include src/callchain/files.am
include src/process/files.am
include src/event/files.am
include src/aggregate/files.am
include src/engine/files.am
include src/engine/stacks/files.am
include src/bpf/files.am
include src/explain/files.am
include src/sources/files.am
include src/formats/files.am
include src/cli/files.am
include ui/files.am
include tests/files.am
include build-aux/fuzz.am
include build-aux/package.am

# src/DIR/NAME.bpf.c becomes generated/src/DIR/NAME.skel.h, with the program embedded.
generated/%.skel.h: %.bpf.c
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	$(CLANG) -target bpf -mcpu=v3 -O2 -g -Wall -Werror -D__TARGET_ARCH_$(BPF_ARCH) \
		-I$(srcdir)/include -iquote $(srcdir) $(BPF_CFLAGS) \
		-idirafter /usr/include/$(host_cpu)-linux-gnu -MMD -MP -MT $@ -MF $@.d -c $< -o $@.o && \
	$(SKELETON_TOOL) gen object $@.bpf $@.o && \
	{ echo '#pragma GCC system_header'; $(SKELETON_TOOL) gen skeleton $@.bpf name $(*F)_bpf; } >$@.new && \
	mv $@.new $@
-include $(wildcard $(BUILT_SOURCES:=.d))

clean-local:
	rm -rf generated $(WORKLOADS)

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +
