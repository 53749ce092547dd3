#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <ttop/base/units.h>

struct unit {
	const char *suffix;
	uint64_t factor;
};

static uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

int64_t monotonic_offset_ns;

uint64_t monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC) - monotonic_offset_ns;
}

uint64_t thread_cpu_time_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return (uint64_t)used.tv_sec * NS_PER_S + used.tv_nsec;
}

uint64_t wall_ns(void)
{
	return clock_ns(CLOCK_REALTIME);
}

/* Reads decimal digits at *@text and moves past them. */
static bool take_digits(const char **text, uint64_t *out)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	errno = 0;
	*out = strtoull(*text, &end, 10);
	*text = end;
	return !errno;
}

int parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *out, struct error *err)
{
	const char *at = text;

	if (!take_digits(&at, out) || *at || *out < min || *out > max)
		return error_usage(err,
				   "'%s' is not a whole number from %" PRIu64 " to %" PRIu64 ".",
				   text, min, max);
	return 0;
}

/* Not strtod(), which follows the locale and accepts "nan" and hexadecimal. */
static bool parse_scaled(const char *text, const struct unit *units, size_t count, uint64_t *out)
{
	uint64_t whole = 0;
	double fraction = 0, place = 1;

	if (!(text[0] == '.' && isdigit((unsigned char)text[1])) && !take_digits(&text, &whole))
		return false;
	if (*text == '.')
		while (isdigit((unsigned char)*++text))
			fraction += (*text - '0') / (place *= 10);
	text += *text == ' ';
	for (size_t i = 0; i < count; i++) {
		if (strcasecmp(text, units[i].suffix))
			continue;
		if (whole >= INT64_MAX / units[i].factor)
			return false;
		*out = whole * units[i].factor +
		       (uint64_t)(fraction * (double)units[i].factor + 0.5);
		return true;
	}
	return false;
}

int parse_duration(const char *text, uint64_t default_unit_ns, uint64_t *ns, struct error *err)
{
	const struct unit units[] = {
		{ "", default_unit_ns },  { "ns", 1 },
		{ "us", NS_PER_US },	  { "ms", NS_PER_MS },
		{ "s", NS_PER_S },	  { "m", 60 * NS_PER_S },
		{ "min", 60 * NS_PER_S }, { "h", 3600 * NS_PER_S },
	};

	if (!parse_scaled(text, units, ARRAY_SIZE(units), ns))
		return error_usage(err, "'%s' is not a time. Write it like 2s, 500ms or 10m.",
				   text);
	return 0;
}

int parse_size(const char *text, size_t *bytes, struct error *err)
{
	static const struct unit units[] = {
		{ "", 1 },	    { "B", 1 },		 { "K", KIB },	       { "KB", KIB },
		{ "KiB", KIB },	    { "M", MIB },	 { "MB", MIB },	       { "MiB", MIB },
		{ "G", KIB * MIB }, { "GB", KIB * MIB }, { "GiB", KIB * MIB },
	};
	uint64_t size;

	if (!parse_scaled(text, units, ARRAY_SIZE(units), &size))
		return error_usage(err, "'%s' is not a size. Write it like 512K, 8M or 1G.", text);
	*bytes = size;
	return 0;
}

int parse_ranges(const char *text, int max, struct id_list *out, struct error *err)
{
	const char *at = text;

	do {
		uint64_t first, last;

		if (!take_digits(&at, &first))
			break;
		last = first;
		if (*at == '-' && (at++, !take_digits(&at, &last)))
			break;
		if (last < first || last > (uint64_t)max)
			break;
		while (first <= last)
			id_list_add(out, (int)first++);
		if (!*at || !strcmp(at, "\n"))
			return 0;
	} while (*at++ == ',');
	return error_usage(err, "'%s' is not a list of numbers up to %d. Write it like 0,2-3.",
			   text, max);
}

/* @value, below 1000, with three significant digits. */
static void add_three_digits(struct buffer *out, double value)
{
	int decimals = value < 9.995 ? 2 : value < 99.95 ? 1 : 0;

	buffer_printf(out, "%.*f", decimals, value);
}

void format_duration(struct buffer *out, uint64_t ns)
{
	if (ns < NS_PER_US) {
		buffer_printf(out, "%" PRIu64 " ns", ns);
	} else if (ns < 999500) {
		buffer_printf(out, "%.*f us", ns < 9950, (double)ns / 1e3);
	} else if (ns < 999500 * NS_PER_US) {
		add_three_digits(out, (double)ns / 1e6);
		buffer_add_text(out, " ms");
	} else {
		add_three_digits(out, (double)ns / 1e9);
		buffer_add_text(out, " s");
	}
}

void format_count(struct buffer *out, double count)
{
	const char *suffix = "kMGTPE";

	if (count < 9999.5) {
		buffer_printf(out, "%.0f", count);
		return;
	}
	for (count /= 1000; count >= 999.5 && suffix[1]; count /= 1000)
		suffix++;
	add_three_digits(out, count);
	buffer_add_char(out, *suffix);
}

void format_size(struct buffer *out, uint64_t bytes)
{
	const char *prefix = "KMGTPE";
	double size = (double)bytes / 1024;

	if (bytes < 1024) {
		buffer_printf(out, "%" PRIu64 " B", bytes);
		return;
	}
	for (; size >= 1024; size /= 1024)
		prefix++;
	buffer_printf(out, "%.1f %ciB", size, *prefix);
}

void format_float(struct buffer *out, uint64_t bits, size_t size)
{
	char text[40];
	double number;
	float single;

	memcpy(&number, &bits, sizeof(number));
	memcpy(&single, &bits, sizeof(single));
	if (size == sizeof(single))
		number = single;
	for (int digits = size == sizeof(single) ? 6 : 15; digits <= 17; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, number);
		if (size == sizeof(single) ? strtof(text, NULL) == single :
					     strtod(text, NULL) == number)
			break;
	}
	buffer_add_text(out, text);
}
