#include <stdio.h>
#include <sys/utsname.h>
#include <time.h>
#include <ttop/base/units.h>
#include <ttop/event/trace_info.h>

#define SECONDS_PER_DAY 86400

void trace_info_init(struct trace_info *info)
{
	struct utsname system = { 0 };
	struct tm local = { 0 };

	*info = (struct trace_info){ .version = PACKAGE_VERSION };
	info->start_ns = monotonic_ns();
	info->start_wall_ns = wall_ns();
	localtime_r(&(time_t){ (time_t)(info->start_wall_ns / NS_PER_S) }, &local);
	info->utc_offset_s = (int32_t)local.tm_gmtoff;
	uname(&system);
	snprintf(info->host, sizeof(info->host), "%s", system.nodename);
	snprintf(info->kernel, sizeof(info->kernel), "%s", system.release);
	snprintf(info->machine, sizeof(info->machine), "%s", system.machine);
}

/* In the traced machine's time zone, wherever this runs. */
static uint64_t local_ns(const struct trace_info *info, uint64_t time_ns)
{
	return info->start_wall_ns + (time_ns - info->start_ns) + info->utc_offset_s * NS_PER_S;
}

void trace_format_time(struct buffer *out, const struct trace_info *info, uint64_t time_ns,
		       enum clock_style fallback)
{
	enum clock_style style = info->clock ? info->clock : fallback;

	if (style == CLOCK_STYLE_WALL) {
		uint64_t local = local_ns(info, time_ns);
		unsigned int second = (unsigned int)(local / NS_PER_S % SECONDS_PER_DAY);

		buffer_printf(out, "%02u:%02u:%02u.%06u", second / 3600, second / 60 % 60,
			      second % 60, (unsigned int)(local % NS_PER_S / NS_PER_US));
	} else if (style == CLOCK_STYLE_MONO) {
		buffer_add_fixed(out, time_ns / NS_PER_US, 6, 12);
	} else {
		buffer_add_fixed(out, (time_ns - MIN(time_ns, info->start_ns)) / NS_PER_US, 3, 10);
	}
}

void trace_format_date(struct buffer *out, const struct trace_info *info, uint64_t time_ns)
{
	long minutes = labs((long)info->utc_offset_s) / 60;
	struct tm local = { 0 };

	gmtime_r(&(time_t){ (time_t)(local_ns(info, time_ns) / NS_PER_S) }, &local);
	out->length += strftime(buffer_reserve(out, 32), 32, "%F %T", &local);
	buffer_printf(out, " %c%02ld%02ld", info->utc_offset_s < 0 ? '-' : '+', minutes / 60,
		      minutes % 60);
}
