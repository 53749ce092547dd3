#include "loading.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <ttop/base/file.h>
#include <ttop/base/text.h>
#include <ttop/kernel/proc.h>
#include <ttop/process/target_file.h>

#define EXEC_STOP (SIGTRAP | PTRACE_EVENT_EXEC << 8)
#define SYSCALL_STOP (SIGTRAP | 0x80)

int loading_attach(pid_t pid)
{
	return (int)ptrace(PTRACE_SEIZE, pid, 0L,
			   (long)(PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD));
}

/* Signals that come meanwhile are passed on. */
static bool await_stop(pid_t pid, int wanted)
{
	for (;;) {
		siginfo_t info = { 0 };
		int status;

		if (waitid(P_PID, (id_t)pid, &info, WEXITED | WSTOPPED | WNOWAIT) && errno == EINTR)
			continue;
		if ((info.si_code != CLD_TRAPPED && info.si_code != CLD_STOPPED) ||
		    waitpid(pid, &status, 0) != pid)
			return false;
		if (status >> 8 == wanted)
			return true;
		ptrace(wanted == EXEC_STOP ? PTRACE_CONT : PTRACE_SYSCALL, pid, 0L,
		       (long)(status >> 16 ? 0 : WSTOPSIG(status)));
	}
}

bool loading_await_exec(pid_t pid)
{
	return await_stop(pid, EXEC_STOP);
}

/* The line that /proc has for a stopped thread's call ends with its program counter. */
static bool is_in_dynamic_linker(pid_t pid)
{
	struct buffer text = { 0 };
	struct mapping_record record;
	uint64_t counter = 0;
	bool found = false;
	char *rest;

	if (!file_read(&text, KIB, "/proc/%d/syscall", pid) && strrchr(buffer_text(&text), ' '))
		counter = strtoull(strrchr(text.data, ' '), NULL, 0);
	rest = file_read(&text, PROC_MAPS_LIMIT, "/proc/%d/maps", pid) ? NULL : text.data;
	while (mapping_record_next(&rest, &record))
		if (counter - record.start < record.length)
			found = starts_with(path_basename(record.path), "ld-");
	buffer_free(&text);
	return found;
}

bool loading_run_until(pid_t pid, bool (*is_loaded)(void *context, pid_t pid), void *context)
{
	while (!is_loaded(context, pid) && is_in_dynamic_linker(pid))
		if (ptrace(PTRACE_SYSCALL, pid, 0L, 0L) || !await_stop(pid, SYSCALL_STOP))
			return false;
	return true;
}

void loading_detach(pid_t pid)
{
	ptrace(PTRACE_DETACH, pid, 0L, 0L);
}
