#include "namespaces.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <ttop/base/file.h>
#include <unistd.h>

int namespace_enter(pid_t member, const char *kind)
{
	struct stat ours, theirs;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/ns/%s", kind);

	int own = open(path, O_RDONLY | O_CLOEXEC);

	snprintf(path, sizeof(path), "/proc/%d/ns/%s", member, kind);

	int other = open(path, O_RDONLY | O_CLOEXEC);

	if (own < 0 || other < 0 || fstat(own, &ours) || fstat(other, &theirs) ||
	    (ours.st_ino != theirs.st_ino && setns(other, 0)))
		file_close(&own);
	file_close(&other);
	return own;
}

void namespace_leave(int own)
{
	setns(own, 0);
	close(own);
}

void namespace_read(struct buffer *out, pid_t member, const char *kind, const char *name)
{
	int own = namespace_enter(member, kind);

	buffer_clear(out);
	if (own >= 0) {
		file_read(out, 16 * MIB, "/proc/%s", name);
		namespace_leave(own);
	}
	buffer_text(out);
}

long namespace_sysctl(pid_t member, const char *kind, const char *name, int index)
{
	struct buffer text = { 0 };
	long number = -1;
	char path[96];

	snprintf(path, sizeof(path), "sys/%s", name);
	namespace_read(&text, member, kind, path);
	for (char *at = text.data, *end; index-- >= 0; at = end) {
		number = strtol(at, &end, 10);
		number = end == at ? -1 : number;
	}
	buffer_free(&text);
	return number;
}
