#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <ttop/base/file.h>
#include <ttop/base/units.h>
#include <ttop/kernel/machine.h>
#include <unistd.h>

/* The kernel gives its first PID namespace this fixed inode. */
#define INITIAL_PID_NAMESPACE 0xeffffffcu

static void read_cpus(const char *which, struct id_list *cpus)
{
	struct buffer text = { 0 };
	struct error ignored;

	cpus->count = 0;
	if (file_read(&text, 64 * KIB, "/sys/devices/system/cpu/%s", which) ||
	    parse_ranges(text.data, MAX_CPU_NUMBER, cpus, &ignored))
		for (long cpu = 0, count = sysconf(_SC_NPROCESSORS_ONLN); cpu < count; cpu++)
			id_list_add(cpus, (int)cpu);
	buffer_free(&text);
}

void machine_online_cpus(struct id_list *cpus)
{
	read_cpus("online", cpus);
}

/* The kernel makes this directory anew each time, and gives it the next inode number. */
uint64_t machine_cpu_generation(int cpu)
{
	struct stat status;
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/topology", cpu);
	return stat(path, &status) ? 1 : status.st_ino;
}

int machine_cpu_limit(void)
{
	struct id_list cpus = { 0 };
	int limit = 1;

	read_cpus("possible", &cpus);
	vector_for_each(cpu, &cpus)
		limit = MAX(limit, *cpu + 1);
	vector_free(&cpus);
	return limit;
}

bool machine_has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return !syscall(SYS_capget, &header, sets) &&
	       sets[capability / 32].effective >> capability % 32 & 1;
}

const char *machine_lockdown(void)
{
	struct buffer text = { 0 };
	const char *mode = NULL;

	file_read(&text, 128, "/sys/kernel/security/lockdown");
	if (strstr(text.data, "[integrity]"))
		mode = "integrity";
	else if (strstr(text.data, "[confidentiality]"))
		mode = "confidentiality";
	buffer_free(&text);
	return mode;
}

bool machine_in_pid_namespace(void)
{
	struct stat status;

	return !stat("/proc/self/ns/pid", &status) && status.st_ino != INITIAL_PID_NAMESPACE;
}

int64_t machine_monotonic_offset_ns(void)
{
	struct stat own, childrens;
	struct buffer text = { 0 };
	int64_t offset_ns = 0;
	char *rest;

	/* The file describes the namespace of ttop's children. It begins "monotonic SEC NSEC". */
	if (!stat("/proc/self/ns/time", &own) &&
	    !stat("/proc/self/ns/time_for_children", &childrens) &&
	    own.st_ino == childrens.st_ino && !file_read(&text, KIB, "/proc/self/timens_offsets")) {
		offset_ns =
			strtoll(text.data + strcspn(text.data, " "), &rest, 10) * (int64_t)NS_PER_S;
		offset_ns += strtoll(rest, NULL, 10);
	}
	buffer_free(&text);
	return offset_ns;
}

bool machine_has_foreign_proc(void)
{
	char number[16] = { 0 };

	return readlink("/proc/self", number, sizeof(number) - 1) < 0 ||
	       strtol(number, NULL, 10) != getpid();
}

bool machine_ftrace_is_off(void)
{
	long enabled;

	return !file_read_number("/proc/sys/kernel/ftrace_enabled", &enabled) && !enabled;
}

int machine_list_ids(struct id_list *ids, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list args;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);

	DIR *directory = opendir(path);

	if (!directory)
		return -1;
	for (struct dirent *entry; (entry = readdir(directory));)
		if (isdigit((unsigned char)entry->d_name[0]))
			vector_push(ids, (int)strtol(entry->d_name, NULL, 10));
	closedir(directory);
	return 0;
}
