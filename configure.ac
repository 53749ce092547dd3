AC_PREREQ([2.69])
AC_INIT([ttop], [0.1.0])
AC_CONFIG_SRCDIR([src/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_CANONICAL_HOST

AC_PROG_CC
AM_CONDITIONAL([NATIVE_BUILD], [test "$cross_compiling" = no])
AC_PROG_RANLIB
AC_PROG_AWK
AC_CHECK_TOOL([AR], [ar])
AC_SUBST([ARFLAGS], [cr])
PKG_PROG_PKG_CONFIG

AS_CASE([$host_cpu],
	[x86_64], [BPF_ARCH=x86],
	[aarch64], [BPF_ARCH=arm64],
	[AC_MSG_ERROR([ttop runs on x86-64 and arm64, not on $host_cpu])])
AC_SUBST([BPF_ARCH])

PKG_CHECK_MODULES([REQUIRED], [ncursesw libtracefs libtraceevent libdw libelf])
PKG_CHECK_MODULES([UNWIND], [libunwind-generic], [], [AC_MSG_WARN([no libunwind: make check will not build])])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_WARN([no cmocka: make check will not build])])

dnl TTOP_OPTIONAL(NAME, VARIABLE, TEST THAT SETS found, WHAT IS LOST WITHOUT IT)
AC_DEFUN([TTOP_OPTIONAL], [
	AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [$4])], [], [with_$1=auto])
	found=no
	AS_IF([test "$with_$1" != no], [$3])
	AS_IF([test "$with_$1" = yes && test $found = no],
		[AC_MSG_ERROR([--with-$1 was given, but what it needs is not installed])])
	AS_IF([test $found = yes],
		[AC_DEFINE([HAVE_$2], [1], [Build with $1.])
		 OPTIONAL_CFLAGS="$OPTIONAL_CFLAGS $$2_CFLAGS"
		 OPTIONAL_LIBS="$OPTIONAL_LIBS $$2_LIBS"
		 summary="$summary
  $1: yes"],
		[summary="$summary
  $1: no, so $4"])
	AM_CONDITIONAL([HAVE_$2], [test $found = yes])
])
AC_SUBST([OPTIONAL_CFLAGS])
AC_SUBST([OPTIONAL_LIBS])

AC_PATH_PROG([CLANG], [clang])
dnl Ubuntu's bpftool is a wrapper that fails without the running kernel's tools. Any kernel's will do.
AC_ARG_VAR([BPFTOOL], [the bpftool that makes BPF skeletons])
AC_MSG_CHECKING([for a bpftool that runs])
for tool in "$BPFTOOL" bpftool /usr/sbin/bpftool /sbin/bpftool /usr/lib/linux-tools*/bpftool \
	/usr/lib/linux-tools/*/bpftool ""; do
	"$tool" version >/dev/null 2>&1 && break
done
bpftool=$tool
AC_MSG_RESULT([${bpftool:-no}])
AC_SUBST([SKELETON_TOOL], [$bpftool])
TTOP_OPTIONAL([bpf], [BPF],
	[AS_IF([test -n "$CLANG" && test -n "$bpftool"],
		[PKG_CHECK_MODULES([BPF], [libbpf >= 1.0], [found=yes], [:])])],
	[syscalls are traced through perf events, which costs more and shows less])
TTOP_OPTIONAL([iberty], [IBERTY],
	[AC_CHECK_HEADER([libiberty/demangle.h], [header=yes],
		[AC_CHECK_HEADER([demangle.h], [header=yes IBERTY_CFLAGS=-DLACKS_LIBIBERTY_DIRECTORY],
			[header=no], [#define HAVE_DECL_BASENAME 1])],
		[#define HAVE_DECL_BASENAME 1])
	 AS_IF([test $header = yes],
		[AC_CHECK_LIB([iberty], [cplus_demangle], [found=yes IBERTY_LIBS=-liberty])])],
	[C++ and Rust names stay mangled])
TTOP_OPTIONAL([capstone], [CAPSTONE],
	[PKG_CHECK_MODULES([CAPSTONE], [capstone], [found=yes], [:])],
	[faulting instructions are shown as bytes])
TTOP_OPTIONAL([lzma], [LZMA],
	[PKG_CHECK_MODULES([LZMA], [liblzma], [found=yes], [:])],
	[MiniDebugInfo gives no names])
TTOP_OPTIONAL([zlib], [ZLIB],
	[PKG_CHECK_MODULES([ZLIB], [zlib], [found=yes], [:])],
	[pprof profiles are not compressed])
TTOP_OPTIONAL([zstd], [ZSTD],
	[PKG_CHECK_MODULES([ZSTD], [libzstd], [found=yes], [:])],
	[what perf record -z wrote cannot be opened])

dnl TTOP_COMPAT(NAME, HEADER): build-aux/compat/compat.h stands in for what the header lacks.
AC_DEFUN([TTOP_COMPAT], [
	AC_CHECK_DECL([$1], [], [COMPAT="$COMPAT -DLACKS_[]m4_toupper([$1])"], [
#define _GNU_SOURCE
#include <$2>])
])
TTOP_COMPAT([statx], [sys/stat.h])
TTOP_COMPAT([renameat2], [stdio.h])
TTOP_COMPAT([malloc_trim], [malloc.h])
TTOP_COMPAT([strerrorname_np], [string.h])
TTOP_COMPAT([PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP], [pthread.h])
TTOP_COMPAT([PERF_FORMAT_LOST], [linux/perf_event.h])
TTOP_COMPAT([FUTEX_LOCK_PI2], [linux/futex.h])
TTOP_COMPAT([TEP_FIELD_IS_RELATIVE], [traceevent/event-parse.h])
TTOP_COMPAT([tep_parse_printk_formats], [traceevent/event-parse.h])
TTOP_COMPAT([SYS_landlock_restrict_self], [sys/syscall.h])
PKG_CHECK_EXISTS([libtracefs >= 1.6], [], [COMPAT="$COMPAT -DLACKS_TRACEFS_SQL"
	summary="$summary
  libtracefs 1.6: no, so ttop probe has no --sql"])
AS_IF([test -n "$COMPAT"], [COMPAT="$COMPAT -include \$(top_srcdir)/build-aux/compat/compat.h"])
AC_SUBST([COMPAT])

dnl The libraries' headers are not ours to warn about.
LIBRARY_CFLAGS=`echo "$REQUIRED_CFLAGS $OPTIONAL_CFLAGS" | sed 's/\(^\| \)-I/ -isystem /g'`
AC_SUBST([LIBRARY_CFLAGS])

WARNINGS="-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2 -Wvla -Wundef"
WARNINGS="$WARNINGS -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings -Wpointer-arith"
WARNINGS="$WARNINGS -Wno-unused-parameter -Wno-missing-field-initializers"
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

# On x86, gcc clears and copies structures with `rep`, whose start costs more than a call of the library.
given_cflags=$CFLAGS
CFLAGS="$CFLAGS -Werror -mstringop-strategy=libcall"
AC_COMPILE_IFELSE([AC_LANG_SOURCE([int unused;])], [TUNING=-mstringop-strategy=libcall])
CFLAGS=$given_cflags
AC_SUBST([TUNING])

AC_ARG_ENABLE([sanitizers],
	[AS_HELP_STRING([--enable-sanitizers=LIST], [build with -fsanitize=LIST (address,undefined)])])
AS_CASE([$enable_sanitizers], [yes], [enable_sanitizers=address,undefined])
AS_CASE([$enable_sanitizers], [""|no], [],
	[SANITIZERS="-fsanitize=$enable_sanitizers -fno-sanitize-recover=all -DSANITIZED"])
AC_SUBST([SANITIZERS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AC_MSG_NOTICE([optional parts:$summary])
