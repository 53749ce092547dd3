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
